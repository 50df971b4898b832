#include <fmt/core.h>

#include <algorithm>

#include "agents/log.hpp"
#include "agents/workers/foreman.hpp"
#include "framework/loop/power.hpp"

namespace faust::agent {
namespace {

using namespace std::chrono_literals;

constexpr auto longest_silence = 5 * function::pulse_interval;
// Then another takes its place, whose first power is what the host now gives.
constexpr auto longest_aside = 30s;
// Short samples vary by this much on a host that is well.
constexpr double full_power = 0.7;

bool may_share(const worker& one) {
  return one.is_on_loop() && one.attempt.of->job.function->duplicates;
}

}  // namespace

void foreman::note_grant(backlog::entry& tasks) {
  const auto& job = tasks.given.of->job;
  shares_chunks_ = shares_chunks_ && !job.is_loop();
  if (const auto rule = loop::masters_rule(job.scheme)) tasks.cuts.emplace(*rule);
}

bool foreman::share_out() {
  if (!shares_chunks_ || is_closing_ || !agent_.waiting.is_empty()) return false;
  worker* slowest = nullptr;
  for (const auto& one : workers_) {
    if (may_share(*one) &&
        one->duty->unstarted() > (slowest != nullptr ? slowest->duty->unstarted() : 0))
      slowest = one.get();
  }
  if (slowest == nullptr || !agent_.room.fits(slowest->attempt.of->needs)) return false;
  auto half = slowest->duty->pull_back((slowest->duty->unstarted() + 1) / 2);
  if (half) agent_.waiting.put_back(std::move(*half));
  return half.has_value();
}

void foreman::give_up(const store::task_range& tasks) {
  for (const auto& one : workers_) {
    if (!one->duty || one->attempt.key.job != tasks.job) continue;
    const auto own = one->duty->tasks().given.tasks;
    if (own.hi <= tasks.lo || own.lo >= tasks.hi) continue;
    pull_back(*one);
  }
  agent_.waiting.drop(tasks);
}

void foreman::cancel_rivals(const worker& winner, const store::ended_attempt& ending) {
  const auto count = ending.values ? ending.values->count : 1;
  // A duplicate that started now would be canceled, and its worker killed for nothing.
  if (winner.is_duplicated) {
    const auto& done = ending.key;
    agent_.waiting.drop({done.job, done.at, done.at + count}, done.generation);
  }
  for (const auto& one : workers_) {
    if (one.get() == &winner || !one->may_have_rivals() || one->is_leaving || one->aside_since ||
        one->duty->unstarted() > 0)
      continue;
    const auto at = one->duty->current();
    if (!at || at->job != ending.key.job || at->generation != ending.key.generation ||
        at->at < ending.key.at || at->at >= ending.key.at + count)
      continue;
    one->is_duplicated = true;
    order(*one, message_kind::cancel);
  }
}

void foreman::set_aside(worker& one, time_point now) {
  log::info(fmt::format("a worker of job {} is set aside, with {:.0f}% of its first power",
                        one.attempt.key.job, 100 * one.power));
  one.aside_since = now;
  one.board->is_set_aside = true;
  if (auto rest = one.duty->pull_back()) {
    rest->cuts.emplace(loop::rule::fss);
    agent_.waiting.put_back(std::move(*rest));
  }
  refresh(one);
  if (!may_share(one) || !one.duty->current() || std::exchange(one.is_duplicated, true)) return;
  const auto at = one.attempt.key.at - one.duty->tasks().given.tasks.lo;
  auto again = one.duty->part(at, at + 1);
  ++again.given.number;
  again.given.reserved = true;
  agent_.waiting.put_back(std::move(again));
  agent_.on_news(0);
}

void foreman::weigh(worker& one, time_point now) {
  const time_point pulse_at(std::chrono::nanoseconds(one.board->pulse_at));
  if (!one.aside_since) loop_seen_at_ = now;
  // If the agent was held up too, the whole host was.
  if (one.is_leaving || one.is_for_one_task() || one.suspended_at || pulse_at == time_point() ||
      now > ticked_at_ + longest_silence / 2)
    return;
  const double measured = now > pulse_at + longest_silence ? 0 : one.board->power.load();
  one.power = measured >= full_power ? 1 : measured > 0 ? measured : 0;
  if (!one.aside_since) return one.power < loop::least_power ? set_aside(one, now) : void();
  const bool is_unneeded =
      now > loop_seen_at_ + 1s && !agent_.waiting.has_chunks() && (!one.duty || one.is_duplicated);
  if (one.power >= loop::least_power) {
    one.aside_since.reset();
    one.board->is_set_aside = false;
    if (!one.duty) release_room(one);
    agent_.on_news(0);
  } else if (is_unneeded || now > *one.aside_since + longest_aside) {
    order(one, message_kind::kill);
  }
}

int foreman::cores_aside() const {
  int cores = 0;
  for (const auto& one : workers_) cores += one->aside_since ? one->attempt.of->needs.cores : 0;
  return cores;
}

void foreman::complete(store::room& space) const {
  space.usable_cores = std::max(agent_.room.total().cores - cores_aside(), 0);
  double cores = space.usable_cores;
  space.has_chunks = agent_.waiting.has_chunks();
  for (const auto& one : workers_) {
    if (!one->is_on_loop() || one->aside_since) continue;
    cores -= (1 - one->power) * one->attempt.of->needs.cores;
    space.has_chunks = space.has_chunks || (may_share(*one) && one->duty->unstarted() > 0);
  }
  space.power = cores * std::strtod(agent_.place.speed.c_str(), nullptr);
}

}  // namespace faust::agent
