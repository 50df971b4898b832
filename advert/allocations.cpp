#include "advert/allocations.hpp"

#include "advert/json_records.hpp"

namespace faust::store {

std::vector<waiting_tasks> read_backlog(client& store) {
  return store.query({"select faust.read_backlog()", {}}).map([](row r) {
    const auto w = json::parse(r.view());
    return waiting_tasks{class_in(w["class"]),
                         w["tasks"],
                         w["least_time"],
                         maybe_in<double>(w["seconds"]),
                         value_in<job_id>(w["job"]),
                         w["gang_size"],
                         maybe_in<double>(w["time_limit"]),
                         w["front"]};
  });
}

void answer_pool(client& store, const pool_record& asked, const std::string& system,
                 const std::string& refusal) {
  store.query({"select faust.answer_pool($1, $2, $3, $4)",
               {asked.name, asked.request, system, parameter::unless_empty(refusal)}});
}

void note_census(client& store, const std::string& pool, const std::optional<queue_census>& counts,
                 const std::string& why_not) {
  std::optional<std::string> fields;
  if (counts) {
    fields = dump({{"total", counts->total},
                   {"busy", counts->busy},
                   {"down", counts->down},
                   {"queued", counts->queued},
                   {"cores", counts->largest.cores},
                   {"memory", counts->largest.memory},
                   {"gpus", counts->largest.gpus},
                   {"time_limit", or_null(counts->time_limit)}});
  }
  store.query(
      {"select faust.note_census($1, $2, $3)", {pool, fields, parameter::unless_empty(why_not)}});
}

void note_silence(client& store, const std::string& pool, const std::string& why) {
  store.query({"select faust.note_silence($1, $2)", {pool, parameter::unless_empty(why)}});
}

void clear_failures(client& store, const std::string& pool) {
  store.query({"select faust.clear_failures($1)", {pool}});
}

std::optional<std::int64_t> open_allocation(client& store, const allocation_record& wanted) {
  json fields{{"pool", wanted.pool},
              {"nodes", wanted.nodes},
              {"walltime", wanted.walltime},
              {"margin", margin_of(wanted.walltime)},
              {"idle", or_null(wanted.idle)}};
  fields[wanted.id != 0 ? "id" : "token"] = wanted.id != 0 ? wanted.id : random_token();
  if (wanted.only_job != 0) fields["only_job"] = wanted.only_job;
  return store.query({"select faust.open_allocation($1)", {dump(fields)}})[0].maybe(&row::integer);
}

void note_allocation(client& store, std::int64_t id, const std::string& batch_id,
                     const std::string& reason, std::optional<double> seconds_left) {
  store.query({"select faust.note_allocation($1, $2, $3, $4)",
               {id, batch_id, parameter::unless_empty(reason), seconds_left}});
}

std::vector<std::string> bequeathed_files(client& store, std::int64_t id) {
  return store.query({"select * from faust.bequeathed_files($1)", {id}}).map([](row r) {
    const auto folder = r.bytes();
    return folder + "/cache/" + r.text();
  });
}

void end_allocation(client& store, std::int64_t id,
                    const std::optional<allocation_failure>& failure) {
  store.query({"select faust.end_allocation($1, $2, $3)",
               {id, parameter::unless_empty(failure ? failure->problem : ""),
                failure && failure->may_pause}});
}

}  // namespace faust::store
