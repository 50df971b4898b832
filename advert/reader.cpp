#include "advert/reader.hpp"

#include <fmt/core.h>

#include "advert/bytes.hpp"
#include "advert/json_records.hpp"

namespace faust::store {
namespace {

job_record job_in(row r) {
  job_record job;
  static_cast<launch&>(job) = launch_in(json::parse(r.view()));
  job.name = r.text();
  job.key = r.text();
  job.positions.clear();
  for (const auto& bounds : json::parse(r.view())) job.positions.push_back({bounds[0], bounds[1]});
  auto asks = class_in(json::parse(r.view()));
  job.needs = std::move(asks.needs);
  job.hosts = std::move(asks.hosts);
  job.requirements = std::move(asks.requirements);
  job.preference = std::move(asks.preference);
  job.attributes = std::move(asks.attributes);
  job.is_nice = asks.is_nice;
  job.must_see = std::move(asks.folder);
  job.priority = r.small_integer();
  job.walltime = r.real();
  job.throttle = r.integer();
  job.retries = r.small_integer();
  job.max_fails = r.integer();
  job.requeue_exits = json::parse(r.view()).get<std::vector<int>>();
  job.no_rerun = r.flag();
  job.submitted_held = r.flag();
  job.comm_ratio = r.real();
  job.comm_pattern = r.text();
  job.cancellation = r.text();
  job.retry_delay = r.real();
  job.caller = r.text();
  job.application = r.text();
  job.submitted_at = r.real();
  job.elapsed = r.real();
  return job;
}

}  // namespace

std::vector<job_record> find_jobs(client& store, const job_query& query) {
  return store
      .query({"select * from faust.read_jobs($1, $2, $3, $4, $5)",
              {query.application, query.id, query.name, query.newest, query.only_overseers}})
      .map(job_in);
}

std::optional<job_id> find_key(client& store, const std::string& application,
                               const std::string& key) {
  return store.query({"select faust.find_key($1, $2)", {application, key}})[0].maybe(&row::integer);
}

std::vector<std::string> read_environment(client& store, std::int64_t id) {
  return unpack(store.query({"select faust.read_environment($1)", {id}})[0].bytes());
}

parameter_table read_parameters(client& store, const job_record& job, run rows) {
  if (job.columns.empty()) return {};
  const auto result = store.query(
      {"select coalesce(faust.parameters_of($1, $2, $3), '[]')", {job.id, rows.lo, rows.hi}});
  const auto chunks = chunks_in(json::parse(result[0].view()));
  if (chunks.empty()) throw not_found(fmt::format("job {} was purged", job.leader));
  return {chunks, job.columns.size()};
}

std::vector<state_counts> count_tasks(client& store, const std::vector<task_range>& ranges) {
  const auto result = store.query({"select * from faust.count_tasks($1)", {encode(ranges).dump()}});
  std::vector<state_counts> counts(ranges.size());
  for (int n = 0; n < result.size(); ++n) {
    row r = result[n];
    auto& of_range = counts.at(static_cast<std::size_t>(r.integer() - 1));
    auto& count = of_range[r.text()];
    count += r.integer();
  }
  return counts;
}

state_counts count_overseen(client& store, job_id overseer) {
  state_counts counts;
  for (auto& one :
       store.query({"select * from faust.count_overseen($1)", {overseer}}).map([](row r) {
         return std::pair{r.text(), r.integer()};
       }))
    counts.insert(std::move(one));
  return counts;
}

std::vector<std::string> await(client& store, const std::vector<task_range>& ranges,
                               clock::time_point deadline) {
  return store
      .query({"select unnest(faust.await($1, $2))",
              {encode(ranges).dump(), store.notifications().token()}},
             deadline)
      .map([](row r) { return r.text(); });
}

std::vector<task_record> read_tasks(client& store, const task_range& range, int most,
                                    task_filter filter) {
  const parameter states = filter == task_filter::all      ? parameter(std::nullopt)
                           : filter == task_filter::failed ? "{failed}"
                                                           : "{failed,canceled}";
  return store
      .query({"select * from faust.read_tasks($1, $2, $3, $4, $5)",
              {range.job, range.lo, range.hi, most, states}})
      .map([](row r) {
        return task_record{r.integer(),
                           r.text(),
                           cause_named(r.view()),
                           r.maybe(&row::integer),
                           r.small_integer(),
                           r.text(),
                           r.maybe(&row::small_integer),
                           r.small_integer(),
                           r.text(),
                           r.maybe(&row::real),
                           r.maybe(&row::real),
                           r.maybe(&row::real),
                           r.maybe(&row::integer),
                           r.bytes()};
      });
}

std::vector<attempt_record> read_attempts(client& store, job_id job, position at) {
  return store.query({"select * from faust.read_attempts($1, $2)", {job, at}}).map([](row r) {
    return attempt_record{r.small_integer(),
                          r.text(),
                          {*cause_named(r.view()), r.maybe(&row::small_integer), r.small_integer(),
                           r.text(), r.real(), r.real(), r.integer()},
                          r.flag(),
                          r.real()};
  });
}

std::vector<stream_record> read_streams(client& store, const task_range& range, int most,
                                        bool errors, std::optional<int> attempt) {
  const call what{"select * from faust.read_streams($1, $2, $3, $4, $5, $6)",
                  {range.job, range.lo, range.hi, most, errors, attempt}};
  return store.query(what).map([&](row r) {
    stream_record record{{range.job, r.integer(), r.small_integer(), r.small_integer()},
                         r.text(),
                         r.text(),
                         false,
                         {}};
    const std::string folder = r.bytes();
    record.finished = !r.next_is_null();
    record.content = {r.integer(), r.bytes(), r.bytes(), r.integer()};
    if (!record.finished)
      record.content.file = folder + "/" + output_file_name(record.attempt, errors);
    return record;
  });
}

std::vector<condition> read_conditions(client& store, const task_range& range) {
  return store
      .query({"select * from faust.read_conditions($1, $2, $3)", {range.job, range.lo, range.hi}})
      .map([](row r) {
        return condition{r.text(),
                         cause_named(r.view()),
                         r.maybe(&row::integer),
                         r.text(),
                         r.integer(),
                         r.integer(),
                         class_in(json::parse(r.view())),
                         json::parse(r.view()).get<std::vector<std::string>>(),
                         r.real(),
                         json::parse(r.view()).get<std::vector<std::string>>(),
                         r.maybe(&row::integer),
                         r.real(),
                         r.flag(),
                         r.text()};
      });
}

std::vector<parent_record> read_parents(client& store, job_id job) {
  return store.query({"select * from faust.read_parents($1)", {job}}).map([](row r) {
    return parent_record{r.integer(), r.text(), r.flag(), r.text()};
  });
}

bool has_unfinished_jobs(client& store) {
  return store.query({"select faust.has_unfinished_jobs()", {}})[0].flag();
}

server_facts read_server_facts(client& store) {
  const auto result = store.query(
      {"select current_setting('server_version'), (select max(version) from faust.migration),"
       " current_setting('fsync') = 'on' and current_setting('synchronous_commit') <> 'off',"
       " pg_database_size(current_database())",
       {}});
  row r = result[0];
  return {r.text(), r.small_integer(), r.flag(), r.integer()};
}

std::vector<std::string> check_store(client& store) {
  return store.query({"select faust.check_store()", {}}).map([](row r) { return r.text(); });
}

}  // namespace faust::store
