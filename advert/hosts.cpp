#include "advert/hosts.hpp"

#include <algorithm>

#include "advert/json_records.hpp"

namespace faust::store {

bool host_record::is_among(const std::vector<std::string>& names) const {
  if (pool.starts_with(batch_prefix)) return names == std::vector{pool};
  return names.empty() || std::ranges::any_of(names, [this](const std::string& one) {
           return one == name || one == site || one == pool;
         });
}

std::vector<host_record> read_hosts(client& store, whose_hosts which) {
  const call what{"select * from faust.read_hosts($1)", {which == whose_hosts::all_users}};
  return store.query(what).map([](row r) {
    return host_record{r.text(),
                       r.text(),
                       amounts_in(r),
                       r.text(),
                       r.text(),
                       r.text(),
                       json::parse(r.view()),
                       json::parse(r.view()),
                       r.text(),
                       r.text(),
                       r.integer(),
                       r.maybe(&row::real),
                       json::parse(r.view()),
                       json::parse(r.view())};
  });
}

std::vector<host_sample> read_samples(client& store, const std::string& host, int most) {
  return store.query({"select * from faust.read_samples($1, $2)", {host, most}}).map([](row r) {
    return host_sample{r.real(), json::parse(r.view())};
  });
}

std::vector<link_record> read_links(client& store) {
  return store.query({"select * from faust.read_links()", {}}).map([](row r) {
    return link_record{r.text(),           r.text(), r.text(), r.text(), r.maybe(&row::real),
                       r.maybe(&row::real)};
  });
}

void note_link(client& store, const link_record& measured) {
  const auto& [source, target, origin, route, bandwidth, latency] = measured;
  store.query({"select faust.note_link($1, $2, $3, $4, $5, $6)",
               {source, target, origin, route, bandwidth, latency}});
}

company read_company(client& store, const std::string& host) {
  const auto result = store.query({"select * from faust.read_company($1)", {host}});
  row r = result[0];
  company found{r.text(), r.flag(), {}};
  for (const auto& other : json::parse(r.view()))
    found.unprobed.emplace_back(other[0], value_in<std::string>(other[1]));
  return found;
}

void post_endpoint(client& store, const std::string& host, const std::string& endpoint) {
  store.query({"select faust.post_endpoint($1, $2)", {host, endpoint}});
}

void report_misfit(client& store, const std::string& host, const std::string& problem) {
  store.query({"select faust.report_misfit($1, $2)", {host, problem}});
}

host_burden drain_host(client& store, const std::string& host, bool wanted) {
  const auto result = store.query({"select * from faust.drain_host($1, $2)", {host, wanted}});
  row r = result[0];
  return {r.integer(), r.integer(), r.flag(), r.integer(), r.integer()};
}

std::int64_t remove_host(client& store, const std::string& host) {
  return store.query({"select faust.remove_host($1)", {host}})[0].integer();
}

}  // namespace faust::store
