#include "framework/condor/step.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "framework/condor/minding.hpp"
#include "framework/condor/rescue.hpp"
#include "framework/formats/text.hpp"
#include "framework/job/causes.hpp"

namespace faust::condor {
namespace {

using store::cause;

store::step_news outcome_of(const dag_state& state) {
  const auto failed = state.names_of("failed");
  const auto* const final =
      !state.nodes.empty() && state.nodes.back().is_final ? &state.nodes.back() : nullptr;
  const auto& halt = state.halt;
  if (halt && !halt->is_abort) return {"", cause::removed, 2, "canceled on request"};
  if (final != nullptr ? final->standing == "done"
      : halt           ? halt->exit_code == 0
                       : failed.empty() && state.names_of("futile").empty())
    return {};
  const auto nodes = failed.empty() ? "a job that it waited for failed"
                                    : fmt::format("node{} {} failed", failed.size() > 1 ? "s" : "",
                                                  formats::some_of(failed, ", "));
  if (!halt) return {"", cause::exit_code, 1, nodes};
  return {"", cause::aborted, final != nullptr ? 1 : halt->exit_code,
          "it was aborted" + (failed.empty() ? "" : "; " + nodes)};
}

store::step_news oversee_nodes(const running_step& step, overseer_plan plan) {
  if (auto unfinished = store::read_unfinished(step.store, step.key.job); !unfinished.empty())
    return waiting_for(std::move(unfinished));
  const dag_state state(step.store, step.record.leader);
  auto news = outcome_of(state);
  if (plan.dag_file.empty()) return news;
  if (!news.why) {
    retire_rescue_files(plan.dag_file);
    return news;
  }
  for (const auto& one : state.nodes) {
    if (one.standing == "done" && !one.is_final) plan.done_before.push_back(one.name);
  }
  try {
    write_rescue_file(plan.dag_file, plan.done_before);
  } catch (const error& problem) {
    news.message +=
        fmt::format("; it has no rescue file ({}), so go on with `faust retry`", problem.what());
  }
  return news;
}

store::step_news oversee_tasks(const running_step& step) {
  queued_cluster tasks(step.store, step.record.leader);
  auto state = mind(tasks, false);
  if (!state.awaited.empty()) return waiting_for(std::move(state.awaited), state.seconds);
  if (!state.problems.empty())
    return {"", cause::output_failed, 1, state.problems[0] + "; mend that, and use `faust retry`"};
  if (state.unsuccessful.empty()) return {};
  const auto& first = state.unsuccessful[0];
  return {"", first.state == "failed" ? cause::exit_code : cause::removed, first.exit_code,
          fmt::format("task {}: {}", tasks.rows().at(first.tasks.job).index_at(first.tasks.lo),
                      job::cause_text(first.why.value_or(cause::canceled), first.exit_code,
                                      first.message, {}))};
}

}  // namespace

dag_state::dag_state(store::client& store, store::job_id leader)
    : nodes(store::read_nodes(store, leader)), halt(store::read_halt(store, leader)) {
  std::erase_if(nodes, [](const auto& one) { return one.name.starts_with(join_prefix); });
}

int dag_state::status() const {
  enum { ok = 0, node_failed = 2, aborted = 3, removed = 4 };
  if (halt) return !halt->is_abort ? removed : halt->exit_code != 0 ? aborted : ok;
  return names_of("failed").empty() ? ok : node_failed;
}

std::vector<std::string> dag_state::names_of(std::string_view standing) const {
  std::vector<std::string> names;
  for (const auto& one : nodes) {
    if (one.standing == standing) names.push_back(one.name);
  }
  return names;
}

store::step_news waiting_for(std::vector<store::task_range> tasks, std::optional<double> seconds) {
  return {"", cause::waiting, {}, "", std::move(tasks), seconds};
}

bool run_step(store::client& store, const store::attempt_key& key) {
  const running_step step{store, key, store::read_step(store, key)};
  store::step_news news;
  if (step.record.role != store::job_role::overseer) {
    news = run_node(step);
  } else if (auto plan = unpack_overseer_plan(step.record.plan); plan.has_nodes) {
    news = oversee_nodes(step, std::move(plan));
  } else {
    news = oversee_tasks(step);
  }
  if (news.why) store::note_step(store, key, news);
  return !news.why;
}

}  // namespace faust::condor
