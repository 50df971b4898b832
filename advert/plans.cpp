#include "advert/plans.hpp"

#include "advert/json_records.hpp"

namespace faust::store {
namespace {

using text = std::string;

workload::job job_in(const json& j) {
  return {j[1],
          j[2],
          j[3],
          j[4],
          maybe_in<double>(j[5]),
          j[6],
          value_in<std::int64_t>(j[7]),
          value_in<int>(j[8]),
          value_in<double>(j[9]),
          value_in<text>(j[10]),
          value_in<std::int64_t>(j[11]),
          j[12],
          value_in<std::vector<text>>(j[13]),
          j[14],
          j[15]};
}

workload::span span_in(const json& s) {
  return {{s[0], s[1], s[2]},
          s[3],
          s[4],
          s[5],
          s[6],
          value_in<text>(s[7]),
          value_in<double>(s[8]),
          s[9],
          value_in<text>(s[10]),
          maybe_in<double>(s[11]),
          value_in<double>(s[12]),
          value_in<double>(s[13])};
}

edge edge_in(const json& e) {
  return {{e[0], e[1], e[2]},
          e[3],
          e[4] == "each"   ? edge_kind::each
          : e[4] != "done" ? edge_kind::any
                           : edge_kind::done,
          e[5],
          maybe_in<std::int64_t>(e[6])};
}

// The store's timestamps end in the year 294276.
double bounded(double seconds) { return std::min(seconds, 1e10); }

json encode(const direction& one, double late) {
  json row{{"job", one.tasks.job},
           {"lo", one.tasks.lo},
           {"hi", one.tasks.hi},
           {"start", bounded(one.start - late)},
           {"finish", bounded(one.finish - late)}};
  if (one.rank) row["rank"] = bounded(*one.rank);
  if (!one.lane.empty()) row["lane"] = one.lane;
  if (one.not_before) row["not_before"] = bounded(*one.not_before - late);
  if (!one.helpers.empty()) row["helpers"] = one.helpers;
  if (one.open_at) row["open_at"] = bounded(*one.open_at - late);
  if (!one.host.empty()) row["host"] = one.host;
  return row;
}

}  // namespace

workload read_workload(client& store, workload_scope scope) {
  const auto all = json::parse(
      store.query({"select faust.read_workload($1)", {scope == workload_scope::for_seating}})[0]
          .view());
  workload found;
  for (const auto& j : all["jobs"]) found.jobs.emplace(j[0], job_in(j));
  for (const auto& c : all["classes"]) found.classes.emplace(c[0], class_in(c));
  for (const auto& s : all["spans"]) {
    if (found.jobs.contains(s[0])) found.spans.push_back(span_in(s));
  }
  for (const auto& e : all["edges"]) found.edges.push_back(edge_in(e));
  for (const auto& s : all["stocks"])
    found.stocks.push_back({{s[0], s[1], s[2]}, s[3], s[4], s[5], s[6]});
  found.gangs = all["gangs"].get<std::vector<job_id>>();
  if (const auto& f = all["folder"]; !f.is_null())
    found.usual_folder = {bytes_in(f[0]), value_in<text>(f[1]), f[2]};
  if (const auto& plan = all["plan"]; !plan.is_null()) {
    found.basis = value_in<text>(plan[0]);
    found.plan_age = value_in<double>(plan[1]);
  }
  return found;
}

bool direct(client& store, const std::vector<direction>& directions) {
  constexpr std::size_t per_call = 256;
  const auto began = clock::now();
  std::int64_t missed = 0;
  for (std::size_t first = 0; first < directions.size(); first += per_call) {
    const double late = std::chrono::duration<double>(clock::now() - began).count();
    json rows = json::array();
    for (auto n = first; n < std::min(first + per_call, directions.size()); ++n)
      rows.push_back(encode(directions[n], late));
    missed += store.query({"select faust.direct($1)", {dump(rows)}})[0].integer();
  }
  return missed == 0;
}

void note_plan(client& store, const std::optional<std::string>& basis, double cost,
               bool from_application) {
  store.query({"select faust.note_plan($1, $2, $3)", {basis, cost, from_application}});
}

bool plan_is_awaited(client& store) {
  return store.query({"select faust.plan_is_awaited()", {}})[0].flag();
}

bool hold_planner(client& store, std::int64_t agent,
                  std::optional<std::chrono::duration<double>> term) {
  return store
      .query({"select faust.hold_planner($1, $2)",
              {agent, term ? parameter(term->count()) : std::nullopt}})[0]
      .flag();
}

void seat_gangs(client& store, const std::vector<seating>& seatings) {
  json rows = json::array();
  for (const auto& [gang, hosts, peers, start] : seatings) {
    rows.push_back({{"gang", gang}, {"start", bounded(start)}});
    if (!hosts.empty()) rows.back().update({{"hosts", hosts}, {"peers", peers}});
  }
  store.query({"select faust.seat_gangs($1)", {dump(rows)}});
}

}  // namespace faust::store
