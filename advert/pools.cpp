#include "advert/pools.hpp"

#include <algorithm>
#include <array>

#include "advert/json_records.hpp"

namespace faust::store {
namespace {

using text = std::string;

constexpr std::array<std::string_view, 6> state_names{"wanted",  "submitting", "queued",
                                                      "running", "releasing",  "ended"};

allocation_record allocation_in(const json& a) {
  return {a["id"],
          a["pool"],
          enumerator_in<allocation_state>(a["state"], state_names),
          a["nodes"],
          a["walltime"],
          maybe_in<double>(a["idle"]),
          a["by_hand"],
          value_in<job_id>(a["only_job"]),
          value_in<text>(a["batch_id"]),
          value_in<text>(a["reason"]),
          value_in<text>(a["problem"]),
          value_in<double>(a["age"]),
          maybe_in<double>(a["running_for"]),
          maybe_in<double>(a["left"]),
          a["hosts"],
          a["joined"],
          value_in<double>(a["joined_ago"]),
          maybe_in<double>(a["worked_ago"]),
          value_in<bool>(a["is_used_up"]),
          value_in<bool>(a["is_busy"])};
}

amounts shape_in(const json& node) { return {node["cores"], node["memory"], node["gpus"], {}}; }

pool_record pool_in(row r) {
  const auto p = json::parse(r.view());
  pool_record pool{{p["name"], p["host"], value_in<text>(p["queue"]), p["system"], p["partition"],
                    p["arguments"], p["walltime"], maybe_in<int>(p["max_nodes"]),
                    p["nodes_per_allocation"], p["idle"], maybe_in<double>(p["budget"]),
                    maybe_in<int>(p["cores"]), maybe_in<std::int64_t>(p["memory"]),
                    maybe_in<int>(p["gpus"]), maybe_in<double>(p["survey_interval"])},
                   p["state"],
                   p["request"],
                   value_in<std::int64_t>(p["answered"]),
                   value_in<text>(p["refusal"]),
                   std::nullopt,
                   std::nullopt,
                   maybe_in<double>(p["wait"]),
                   p["spent"],
                   p["used"],
                   p["failures"],
                   value_in<text>(p["problem"]),
                   value_in<text>(p["silence"]),
                   {}};
  if (const auto& c = p["census"]; !c.is_null()) {
    pool.census = {c["total"],
                   c["busy"],
                   c["down"],
                   c["queued"],
                   shape_in(c),
                   maybe_in<double>(c["time_limit"]),
                   value_in<double>(p["census_age"])};
  }
  if (const auto& n = p["node"]; !n.is_null()) pool.node = {shape_in(n), n["facts"], n["lost"]};
  for (const auto& a : p["allocations"]) pool.allocations.push_back(allocation_in(a));
  return pool;
}

std::vector<allocation_record> find_allocations(client& store, parameter pool, parameter id) {
  return store.query({"select faust.read_allocations($1, $2)", {std::move(pool), std::move(id)}})
      .map([](row r) { return allocation_in(json::parse(r.view())); });
}

}  // namespace

double margin_of(double walltime) {
  return std::min(std::clamp(walltime / 20, 3.0, 120.0), walltime / 2);
}

std::string name_of(allocation_state state) {
  return text(state_names.at(static_cast<std::size_t>(state)));
}

int pool_record::nodes_in(allocation_state wanted) const {
  int nodes = 0;
  for (const auto& one : allocations) nodes += one.state == wanted ? one.nodes : 0;
  return nodes;
}

int pool_record::nodes_queued() const {
  return nodes_in(allocation_state::submitting) + nodes_in(allocation_state::queued);
}

const std::string& pool_record::trouble() const {
  return !refusal.empty() ? refusal : !problem.empty() ? problem : silence;
}

std::vector<pool_record> read_pools(client& store, const std::optional<std::string>& host) {
  return store.query({"select faust.read_pools($1)", {host}}).map(pool_in);
}

std::vector<allocation_record> read_allocations(client& store, const std::string& pool) {
  return find_allocations(store, pool, std::nullopt);
}

std::optional<allocation_record> read_allocation(client& store, std::int64_t id) {
  const auto found = find_allocations(store, std::nullopt, id);
  return found.empty() ? std::nullopt : std::optional(found[0]);
}

std::string put_pool(client& store, const pool_settings& settings, const std::string& stem) {
  const json fields{{"name", unless_empty(settings.name)},
                    {"host", settings.host},
                    {"queue", unless_empty(settings.queue)},
                    {"system", settings.system},
                    {"partition", settings.partition},
                    {"arguments", settings.arguments},
                    {"walltime", settings.walltime},
                    {"max_nodes", or_null(settings.max_nodes)},
                    {"nodes_per_allocation", settings.nodes_per_allocation},
                    {"idle", settings.idle},
                    {"budget", or_null(settings.budget)},
                    {"cores", or_null(settings.cores)},
                    {"memory", or_null(settings.memory)},
                    {"gpus", or_null(settings.gpus)},
                    {"survey_interval", or_null(settings.survey_interval)}};
  return store.query({"select faust.put_pool($1, $2)", {dump(fields), stem}})[0].text();
}

void resume_pool(client& store, const std::string& name) {
  store.query({"select faust.resume_pool($1)", {name}});
}

void remove_pool(client& store, const std::string& name) {
  store.query({"select faust.remove_pool($1)", {name}});
}

std::int64_t reserve(client& store, const std::string& pool, int nodes, double walltime,
                     std::optional<double> idle) {
  return store
      .query({"select faust.reserve($1, $2, $3, $4, $5)",
              {pool, nodes, walltime, idle, random_token()}})[0]
      .integer();
}

bool release_allocation(client& store, std::int64_t id, bool only_if_idle) {
  return store.query({"select faust.release_allocation($1, $2)", {id, only_if_idle}})[0].flag();
}

}  // namespace faust::store
