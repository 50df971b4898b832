#include <algorithm>

#include "framework/scheduler/random.hpp"
#include "framework/scheduler/simulation/simulation.hpp"
#include "framework/scheduler/simulation/world.hpp"

namespace faust::scheduler::simulation {
namespace {

/// The clock, and all that knows the true times.
class run {
 public:
  run(const problem& truth, const problem& believed, const conditions& given)
      : truth_(truth),
        given_(given),
        state_(believed, given.fetches_at_once),
        ends_(truth.tasks.size(), forever) {
    // Each host begins as its first change finds it.
    for (auto n = given.changes.size(); n-- > 0;)
      state_.set_host(given.changes[n].host, !given.changes[n].comes);
  }

  outcome from(const plan& first) {
    auto seen = state_.look();
    plan in_order = first;
    for (std::size_t n = 0; n < seen.originals.size(); ++n)
      in_order.slots[n] = first.slots[seen.originals[n]];
    adopt(seen, in_order);
    while (finished_ < truth_.size()) {
      pull_tasks(state_, race_.below(state_.free.size()));
      if (state_.now >= next_look_) {
        look();
      } else if (!advance()) {
        return {forever, plans_};
      }
    }
    return {state_.now, plans_};
  }

 private:
  void begin_computing() {
    for (const int t : state_.running) {
      const auto& own = state_.tasks[t];
      const auto is_there = [&](int payload) { return state_.files.is_at(payload, own.host); };
      if (ends_[t] == forever && std::ranges::all_of(own.inputs, is_there))
        ends_[t] = state_.now + truth_.time_on(t, own.host);
    }
  }

  double next_event() {
    double next = state_.files.next_event();
    if (changes_ < given_.changes.size()) next = std::min(next, given_.changes[changes_].at);
    for (const int t : state_.running) next = std::min(next, ends_[t]);
    for (const int t : state_.ready) {
      for (const double at : {state_.tasks[t].told.not_before, state_.tasks[t].told.open_at}) {
        if (at > state_.now) next = std::min(next, at);
      }
    }
    return next;
  }

  bool advance() {
    begin_computing();
    const double next = next_event();
    if (next == forever) return false;
    state_.now = std::min(next, next_look_);
    state_.files.advance_to(state_.now);
    for (const int t : std::vector(state_.running)) {
      if (ends_[t] > state_.now) continue;
      state_.finish(t);
      ++finished_;
    }
    while (changes_ < given_.changes.size() && given_.changes[changes_].at <= state_.now)
      apply(given_.changes[changes_++]);
    return true;
  }

  void apply(const conditions::host_change& change) {
    state_.set_host(change.host, change.comes);
    for (const int t : state_.ready) ends_[t] = forever;
    if (!given_.replans) return;
    const auto seen = state_.look();
    adopt(seen, make_plan(seen.asked, effort_to_replan()));
  }

  void look() {
    const auto seen = state_.look();
    next_look_ = state_.now + pause_between_looks(planned_end_ - state_.now);
    if (has_strayed(seen.asked, state_.now - planned_at_))
      adopt(seen, make_plan(seen.asked, effort_to_replan()));
  }

  void adopt(const world::snapshot& seen, const plan& made) {
    state_.adopt(seen, made);
    ++plans_;
    planned_at_ = state_.now;
    planned_end_ = state_.now + made.makespan;
    next_look_ = given_.replans ? state_.now + pause_between_looks(made.makespan) : forever;
  }

  graph truth_;
  const conditions& given_;
  world state_;
  random_numbers race_{1};
  std::vector<double> ends_;  // known once a task has its inputs
  int finished_ = 0;
  std::size_t changes_ = 0;
  double planned_at_ = 0;
  double planned_end_ = 0;
  double next_look_ = 0;
  int plans_ = 0;
};

}  // namespace

outcome dispatch(const problem& truth, const problem& believed, const plan& first,
                 const conditions& given) {
  return run(truth, believed, given).from(first);
}

}  // namespace faust::scheduler::simulation
