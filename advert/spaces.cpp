#include "advert/spaces.hpp"

#include <fmt/core.h>

#include "advert/companion.hpp"
#include "advert/copies.hpp"
#include "advert/json_records.hpp"
#include "advert/process.hpp"

namespace faust::store {
namespace {

// A task's agent may be another user's, whose spaces are not meant.
std::optional<std::string> job_of_this_task() {
  return environment_variable(task_store_variable) ? environment_variable("FAUST_JOB_ID")
                                                   : std::nullopt;
}

std::optional<space_record> space_from(client& store, const call& what) {
  const auto result = store.query(what);
  if (result[0].next_is_null()) return std::nullopt;
  return space_in(json::parse(result[0].view()));
}

}  // namespace

space_record space_in(const json& row) {
  return {row["id"],
          row["name"],
          value_in<std::string>(row["object"]),
          value_in<job_id>(row["job"]),
          maybe_in<int>(row["generation"]),
          value_in<int>(row["shards"]),
          maybe_in<int>(row["replicas"]).value_or(1),
          value_in<std::int64_t>(row["memory"]),
          value_in<std::vector<std::string>>(row["hosts"]),
          value_in<bool>(row["is_pinned"]),
          value_in<std::string>(row["secret"])};
}

space_record open_space(client& store, space_record wanted) {
  json row{{"id", random_token()}, {"name", wanted.name}, {"object", unless_empty(wanted.object)}};
  row["task_of"] = or_null(job_of_this_task());
  if (wanted.job != 0) row["job"] = wanted.job;
  if (wanted.generation) row["generation"] = *wanted.generation;
  if (wanted.shards > 0) {
    row.update({{"shards", wanted.shards},
                {"replicas", wanted.replicas},
                {"memory", wanted.memory},
                {"is_pinned", wanted.is_pinned}});
    if (!wanted.hosts.empty()) row["hosts"] = std::move(wanted.hosts);
  }
  return *space_from(store, {"select faust.open_space($1, true)", {dump(row)}});
}

std::optional<space_record> find_space(client& store, const std::string& name) {
  return space_from(store, {"select faust.open_space($1, false)",
                            {dump({{"name", name}, {"task_of", or_null(job_of_this_task())}})}});
}

std::optional<space_record> find_space(client& store, space_id id) {
  return space_from(store, {"select faust.find_space($1)", {id}});
}

void drop_space(client& store, space_id id) { store.query({"select faust.drop_space($1)", {id}}); }

std::vector<space_summary> read_spaces(client& store, clock::time_point deadline) {
  return store.query({"select * from faust.read_spaces($1)", {job_of_this_task()}}, deadline)
      .map([](row r) {
        return space_summary{space_in(json::parse(r.view())), r.integer(), r.integer()};
      });
}

void keep_for_space(client& store, space_id space, const large_value& value) {
  store.query(
      {"select faust.keep_for_space($1, $2)", {space, dump(json::array({encode(value.listed)}))}});
  deposit(store, {&value.file});
}

std::int64_t open_tie(client& store, space_id space, const attempt_key& attempt,
                      const std::string& host) {
  const auto task =
      fmt::format("({},{},{},{},)", attempt.job, attempt.at, attempt.generation, attempt.number);
  return store.query({"select faust.open_tie($1, $2, $3)", {space, task, host}})[0].integer();
}

bool is_task_canceled(client& store, const attempt_key& attempt, clock::time_point deadline) {
  return store
      .query({"select faust.is_task_canceled($1, $2)", {attempt.job, attempt.at}}, deadline)[0]
      .flag();
}

}  // namespace faust::store
