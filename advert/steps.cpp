#include "advert/steps.hpp"

#include "advert/bytes.hpp"
#include "advert/json_records.hpp"

namespace faust::store {

std::vector<job_id> reserve_ids(client& store, std::size_t count) {
  return store.query({"select faust.reserve_ids($1)", {count}}).map([](row r) {
    return r.integer();
  });
}

step_record read_step(client& store, const attempt_key& step) {
  const auto result = store.query(
      {"select * from faust.read_step($1, $2, $3)", {step.job, step.generation, step.number}});
  row r = result[0];
  return {r.bytes(), r.bytes(), r.integer(), role_named(r.view()),
          r.text(),  r.text(),  r.text(),    r.small_integer()};
}

void note_step(client& store, const attempt_key& step, const step_news& news) {
  const json fields{{"memory", to_hex(news.memory)},
                    {"cause", news.why ? json(name_of(*news.why)) : json()},
                    {"exit_code", or_null(news.exit_code)},
                    {"message", unless_empty(news.message)},
                    {"awaited", encode(news.awaited)},
                    {"seconds", or_null(news.seconds)}};
  store.query({"select faust.note_step($1, $2, $3, $4)",
               {step.job, step.generation, step.number, dump_leniently(fields)}});
}

void abort_dag(client& store, const attempt_key& step, int exit_code) {
  store.query({"select faust.abort_dag($1, $2, $3, $4)",
               {step.job, step.generation, step.number, exit_code}});
}

std::vector<task_range> read_unfinished(client& store, job_id row_id) {
  return store.query({"select * from faust.read_unfinished($1)", {row_id}}).map([](row r) {
    return task_range{r.integer(), 0, r.integer()};
  });
}

std::optional<halt> read_halt(client& store, job_id leader) {
  const auto found =
      store.query({"select is_abort, exit_code from faust.read_halt($1)", {leader}}).map([](row r) {
        return halt{r.flag(), r.small_integer()};
      });
  return found.empty() ? std::nullopt : std::optional(found[0]);
}

std::vector<node_record> read_nodes(client& store, job_id leader) {
  return store.query({"select * from faust.read_nodes($1)", {leader}}).map([](row r) {
    return node_record{r.text(), r.flag(), r.text()};
  });
}

std::vector<proc_record> read_procs(client& store, job_id leader) {
  return store.query({"select * from faust.read_procs($1)", {leader}}).map([](row r) {
    return proc_record{{r.integer(), r.integer(), r.integer()},
                       r.text(),
                       cause_named(r.view()),
                       r.small_integer(),
                       r.small_integer(),
                       r.small_integer(),
                       r.text(),
                       r.real(),
                       r.integer(),
                       r.maybe(&row::small_integer),
                       r.small_integer(),
                       r.text(),
                       r.integer(),
                       r.real()};
  });
}

void stop_procs(client& store, const task_range& tasks, const std::optional<std::string>& reason) {
  store.query({"select faust.stop_procs($1, $2, $3, $4)", {tasks.job, tasks.lo, tasks.hi, reason}});
}

std::vector<homeward_files> read_homeward(client& store, job_id leader, int most) {
  const auto result = store.query({"select * from faust.read_homeward($1, $2)", {leader, most}});
  std::vector<homeward_files> tasks;
  for (int n = 0; n < result.size(); ++n) {
    row r = result[n];
    auto file = file_in(r);
    const attempt_key task{r.integer(), r.integer(), r.small_integer(), 0};
    if (tasks.empty() || tasks.back().task != task) {
      auto& one = tasks.emplace_back(homeward_files{task, r.integer(), r.text(), {}, 0, {}});
      one.result = {*cause_named(r.view()), r.maybe(&row::small_integer), r.small_integer(), ""};
      one.started_at = r.real();
      one.result.wall = r.real();
      one.result.cpu = r.real();
    }
    if (!file.name.empty()) tasks.back().files.push_back(std::move(file));
  }
  return tasks;
}

void note_home(client& store, const std::vector<homeward_files>& arrived) {
  json rows = json::array();
  for (const auto& one : arrived)
    rows.push_back({{"job", one.task.job}, {"position", one.task.at}, {"attempt", one.attempt}});
  store.query({"select faust.note_home($1)", {rows.dump()}});
}

}  // namespace faust::store
