#include "advert/deployments.hpp"

#include "advert/json_records.hpp"

namespace faust::store {

std::int64_t want_hosts(client& store, const std::vector<wanted_host>& hosts,
                        const std::vector<link_record>& links) {
  json host_rows = json::array();
  for (const auto& host : hosts) {
    host_rows.push_back({{"name", host.name},
                         {"site", unless_empty(host.site)},
                         {"keeper", host.keeper},
                         {"description", unless_empty(host.description)},
                         {"access", host.access},
                         {"wanted", host.wanted}});
  }
  json link_rows = json::array();
  for (const auto& link : links) {
    link_rows.push_back({{"source", link.source},
                         {"target", link.target},
                         {"bandwidth", or_null(link.bandwidth)},
                         {"latency", or_null(link.latency)}});
  }
  return store
      .query({"select faust.want_hosts($1, $2, $3)",
              {dump(host_rows), dump(link_rows), store.notifications().token()}})[0]
      .integer();
}

std::vector<deployment> read_deployments(client& store, clock::time_point deadline) {
  return store.query({"select * from faust.read_deployments()", {}}, deadline).map([](row r) {
    return deployment{
        r.text(),    r.text(),
        r.text(),    json::parse(r.view()),
        r.flag(),    r.integer(),
        r.integer(), {r.text(), r.text(), r.maybe(&row::text), r.maybe(&row::integer)}};
  });
}

std::string read_store_id(client& store) {
  return store.query({"select faust.store_id()", {}})[0].text();
}

std::string read_store_id(const std::string& uri, clock::time_point deadline) {
  return connection(uri).execute({"select faust.store_id()", {}}, deadline)[0].text();
}

void register_keeper(client& store, const std::string& keeper) {
  store.query({"select faust.register_keeper($1, $2)", {keeper, store.notifications().token()}});
}

void report_deployment(client& store, const deployment& asked, const deployment_outcome& outcome) {
  store.query({"select faust.report_deployment($1, $2, $3, $4, $5, $6, $7)",
               {asked.host, asked.keeper, asked.request, outcome.state,
                parameter::unless_empty(outcome.problem), outcome.route, outcome.copied}});
}

}  // namespace faust::store
