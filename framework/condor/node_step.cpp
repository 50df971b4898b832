#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "advert/reader.hpp"
#include "framework/condor/minding.hpp"
#include "framework/condor/rescue.hpp"
#include "framework/condor/script.hpp"
#include "framework/condor/sender.hpp"
#include "framework/condor/step.hpp"
#include "framework/formats/text.hpp"
#include "framework/job/causes.hpp"

namespace faust::condor {
namespace {

using store::cause;
using news = std::optional<store::step_news>;

// DAGMan's values for $RETURN where a job has none.
constexpr int not_submitted = -1001;
constexpr int removed = -1002;
constexpr int skipped = -1004;
constexpr int no_pre_script = -1;
constexpr int cannot_start = 127;

void say(const std::string& line) { std::fputs((line + "\n").c_str(), stderr); }

int value_of(const store::proc_record& ended) {
  if (ended.why == cause::signal) return -ended.signal;
  return ended.why == cause::exit_code ? ended.exit_code.value_or(1) : removed;
}

/// Takes a node through its PRE script, its jobs and its POST script, as often as it may retry.
/// Each stage returns news if the step is to exit. A stage that is cut short runs again.
class node_run {
 public:
  explicit node_run(const running_step& step)
      : step_(step),
        store_(step.store),
        plan_(unpack_node_plan(step.record.plan)),
        node_(plan_.own),
        memory_(settings::unpacked(step.record.memory)) {
    plan_.given.home = step.record.home;
    set_environment(plan_.given.environment);
  }

  store::step_news run() {
    for (;;) {
      const auto stage = memory_["stage"];
      auto last = stage.empty()       ? run_pre()
                  : stage == "submit" ? submit()
                  : stage == "wait"   ? await_jobs()
                                      : run_post();
      if (!last) continue;
      last->memory = memory_.packed();
      return *last;
    }
  }

 private:
  [[nodiscard]] int number(const char* name, int otherwise = 0) const {
    return static_cast<int>(memory_.number(name).value_or(otherwise));
  }

  void remember() { store::note_step(store_, step_.key, {memory_.packed()}); }

  news go_to(const char* stage) {
    memory_.set("stage", stage);
    return std::nullopt;
  }

  news end_jobs(int value, const std::string& words) {
    memory_.set_number("return", value);
    memory_.set("words", words);
    return go_to("post");
  }

  [[nodiscard]] std::optional<std::string> dag_macro(const std::string& word) const {
    const std::map<std::string, const char*> counts{{"$failed_count", "failed"},
                                                    {"$futile_count", "futile"},
                                                    {"$done_count", "done"},
                                                    {"$queued_count", "queued"}};
    if (word != "$dag_status" && word != "$node_count" && !counts.contains(word))
      return std::nullopt;
    const dag_state state(store_, step_.record.leader);
    if (word == "$dag_status") return std::to_string(state.status());
    if (word == "$node_count") return std::to_string(std::ssize(state.nodes) + plan_.done_before);
    auto names = state.names_of(counts.at(word));
    std::erase(names, node_.name);
    return std::to_string(std::ssize(names) + (word == "$done_count" ? plan_.done_before : 0));
  }

  [[nodiscard]] std::optional<std::string> macro(const std::string& word) const {
    const auto cluster = memory_.has("cluster") ? memory_["cluster"] : "-1";
    std::map<std::string, std::string> known{{"$job", node_.name},
                                             {"$node", node_.name},
                                             {"$retry", std::to_string(number("retry"))},
                                             {"$max_retries", std::to_string(node_.retries)},
                                             {"$dagid", std::to_string(step_.record.leader)}};
    if (memory_["stage"] == "post") {
      known.insert({{"$return", memory_["return"]},
                    {"$pre_script_return", std::to_string(number("pre_return", no_pre_script))},
                    {"$jobid", fmt::format("{}.{}", cluster, number("tasks") - 1)},
                    {"$clusterid", cluster},
                    {"$job_count", std::to_string(number("tasks"))},
                    {"$job_abort_count", std::to_string(number("canceled"))},
                    {"$exit_codes", memory_["codes"]},
                    {"$exit_code_list", memory_["codes"]},
                    {"$exit_code_counts", memory_["code_counts"]},
                    {"$success", number("return") == 0 ? "True" : "False"}});
    }
    return known.contains(word) ? known.at(word) : dag_macro(word);
  }

  std::pair<int, std::string> outcome_of(const script& one, const char* moment) {
    try {
      const int value =
          run_script(one, node_.folder, [this](const auto& word) { return macro(word); });
      return {value, fmt::format("its {} script {} {}", moment,
                                 value < 0 ? "was killed by signal" : "ended with exit code",
                                 std::abs(value))};
    } catch (const store_unreachable&) {
      throw;
    } catch (const error& problem) {
      return {cannot_start, fmt::format("its {} script: {}", moment, problem.what())};
    }
  }

  news run_pre() {
    if (node_.is_final) {
      auto unfinished = store::read_unfinished(store_, step_.key.job);
      if (!unfinished.empty()) return waiting_for(std::move(unfinished));
    }
    if (!node_.pre) return go_to("submit");
    const auto [value, words] = outcome_of(*node_.pre, "PRE");
    if (value == node_.pre->defer_status) return waiting_for({}, node_.pre->defer_seconds);
    if (value == node_.pre_skip) return store::step_news();
    memory_.set_number("pre_return", value);
    if (value == 0) return go_to("submit");
    if (node_.post && plan_.always_runs_post && value != node_.abort_on)
      return end_jobs(skipped, words);
    return conclude(value, words);
  }

  draft draft_subdag(store::job_id id, terms given, outlook& known, notes& noted) const {
    if (++given.depth > deepest_nesting)
      throw invalid_input(
          fmt::format("sub-DAGs are more than {} deep; one may run itself", deepest_nesting));
    const auto path = path_in(node_.folder, node_.file);
    given.ignores_rescue =
        given.ignores_rescue && number("retry") == 0 && step_.key.generation == 0;
    if (given.ignores_rescue) retire_rescue_files(path);
    const auto graph = read_dag(node_.folder, node_.file, newest_rescue_file(path), noted);
    if (!graph.dot_file.empty()) write_users_file(graph.dot_file, dot_of(graph));
    return draft_dag(graph, node_.folder, path, id, std::move(given), known, noted);
  }

  draft draft_jobs(store::job_id id, const terms& given, outlook& known, notes& noted) const {
    const auto file = submit_file_of(node_);
    auto context = context_of(node_, step_.record.leader, number("retry"));
    if (mentions(file, node_, {"dag_status", "failed_count"})) {
      context.provided.insert(context.provided.end(),
                              {{"DAG_STATUS", *dag_macro("$dag_status")},
                               {"FAILED_COUNT", *dag_macro("$failed_count")}});
    }
    auto made = draft_cluster(file, std::move(context), id, given, known, noted);
    if (made.tasks == 0) file.whole().refuse("it queues no job; a node needs at least one");
    for (auto& row : made.job.rows) {
      if (given.priority != 0) row.priority = given.priority;
      if (!made.is_gang && made.tasks > 1) row.max_fails = 1;
    }
    made.job.rows[0].reserved_id = id;
    return std::move(made.job);
  }

  // The id is remembered first, so that a step which is cut short does not submit twice.
  news submit() {
    if (node_.is_noop) return end_jobs(0, "");
    if (memory_.has("cluster") &&
        !store::count_tasks(store_, {{*memory_.number("cluster"), 0, 1}})[0].empty())
      return go_to("wait");
    outlook known(store_);
    const auto id = known.next_id();
    memory_.set_number("cluster", id);
    remember();
    auto given = plan_.given;
    given.priority = step_.record.priority;
    notes noted;
    try {
      auto job = node_.is_subdag ? draft_subdag(id, given, known, noted)
                                 : draft_jobs(id, given, known, noted);
      job.rows[0].name = node_.name;
      for (const auto& note : noted.all()) say(note);
      send(store_, job, known, {step_.record.application, step_.record.home, step_.key, true});
      return go_to("wait");
    } catch (const invalid_input& problem) {
      memory_.set("cluster", "");
      return end_jobs(node_.is_subdag ? 1 : not_submitted, problem.what());
    }
  }

  news await_subdag(store::job_id id) {
    const auto found = store::read_tasks(store_, {id, 0, 1}, 1, store::task_filter::all);
    if (found.empty()) return end_jobs(removed, "its DAG was purged");
    const auto& overseer = found[0];
    if (!overseer.why) return waiting_for({{id, 0, 1}});
    memory_.set_number("tasks", 1);
    if (overseer.why == cause::success) return end_jobs(0, "");
    return end_jobs(
        overseer.state == "failed" ? overseer.exit_code.value_or(1) : removed,
        fmt::format("its DAG, job {}: {}", id,
                    job::cause_text(*overseer.why, overseer.exit_code, overseer.message, {})));
  }

  void count_codes(std::int64_t tasks, const std::vector<store::proc_record>& unsuccessful) {
    memory_.set_number("tasks", tasks);
    std::map<int, std::int64_t> counts{{0, tasks}};
    for (const auto& some : unsuccessful) {
      counts[0] -= some.tasks.hi - some.tasks.lo;
      counts[value_of(some)] += some.tasks.hi - some.tasks.lo;
    }
    memory_.set_number("canceled", std::exchange(counts[removed], 0));
    std::vector<std::string> codes;
    std::vector<std::string> counted;
    for (const auto& [code, count] : counts) {
      if (count == 0) continue;
      codes.push_back(std::to_string(code));
      counted.push_back(fmt::format("{}:{}", code, count));
    }
    memory_.set("codes", formats::joined(codes, ","));
    memory_.set("code_counts", formats::joined(counted, ","));
  }

  news await_jobs() {
    const auto id = *memory_.number("cluster");
    if (node_.is_subdag) return await_subdag(id);
    queued_cluster tasks(store_, id);
    if (tasks.rows().empty()) return end_jobs(removed, "its job was purged");
    auto state = mind(tasks, true);
    if (!state.awaited.empty()) return waiting_for(std::move(state.awaited), state.seconds);
    count_codes(tasks.size(), state.unsuccessful);
    if (state.unsuccessful.empty())
      return state.problems.empty() ? end_jobs(0, "") : end_jobs(removed, state.problems[0]);
    const auto& first = state.unsuccessful[0];
    for (const auto& task : store::read_tasks(store_, first.tasks, 1, store::task_filter::failed)) {
      if (!task.stderr_end.empty())
        say(fmt::format("job {}: {}", id, job::last_line_of(task.stderr_end)));
    }
    return end_jobs(value_of(first),
                    fmt::format("its job {}: {}", id,
                                job::cause_text(first.why.value_or(cause::canceled),
                                                first.exit_code, first.message, {})));
  }

  news run_post() {
    if (!node_.post) return conclude(number("return"), std::string(memory_["words"]));
    remember();
    const auto [value, words] = outcome_of(*node_.post, "POST");
    if (value == node_.post->defer_status) return waiting_for({}, node_.post->defer_seconds);
    return conclude(value, words + (memory_.has("words") ? ", after " + memory_["words"] : ""));
  }

  news conclude(int value, const std::string& words) {
    const bool aborts = value == node_.abort_on;
    if (aborts) store::abort_dag(store_, step_.key, node_.abort_return.value_or(value & 0xFF));
    if (value == 0) return store::step_news();
    const int retry = number("retry");
    if (aborts || retry >= node_.retries || value == node_.unless_exit ||
        number("return") == not_submitted)
      return store::step_news{"", cause::exit_code, value,
                              words + (aborts ? ", which aborts the DAG" : "")};
    memory_ = {};
    memory_.set_number("retry", retry + 1);
    return store::step_news{"", cause::requeued, value,
                            fmt::format("{}; retry {} of {}", words, retry + 1, node_.retries)};
  }

  const running_step& step_;
  store::client& store_;
  node_plan plan_;
  const node& node_;
  settings memory_;
};

}  // namespace

store::step_news run_node(const running_step& step) { return node_run(step).run(); }

}  // namespace faust::condor
