#include "agents/workers/shift.hpp"

#include <algorithm>

#include "advert/bytes.hpp"
#include "framework/function/cell.hpp"

namespace faust::agent {
namespace {

using std::chrono::nanoseconds;

double seconds_of(std::int64_t time) {
  return static_cast<double>(std::max<std::int64_t>(time, 0)) / 1e9;
}

}  // namespace

shift::shift(backlog::entry tasks, function::board& board, time_point now)
    : tasks_(std::move(tasks)),
      board_(&board),
      began_(now),
      end_(static_cast<std::uint32_t>(tasks_.given.tasks.hi - tasks_.given.tasks.lo)) {
  board.finished = function::board::pair{};
  board.unstarted = function::board::pair{0, end_};
  board.began_at = board.wall = board.cpu = 0;
}

store::attempt_key shift::key_at(std::uint32_t place) const {
  const auto& given = tasks_.given;
  return {given.of->job.id, given.tasks.lo + place, given.generation, given.number};
}

std::uint32_t shift::finished() const {
  return std::clamp(board_->finished.load().first, harvested_.first, end_);
}

std::optional<store::attempt_key> shift::current() const {
  const auto place = finished();
  return place < end_ ? std::optional(key_at(place)) : std::nullopt;
}

bool shift::has_begun_current() const { return board_->unstarted.load().first > finished(); }

shift::time_point shift::current_since() const {
  return std::max(began_, time_point(nanoseconds(board_->began_at)));
}

std::uint32_t shift::first_unstarted() const {
  return std::min(std::max(board_->unstarted.load().first, finished() + 1), end_);
}

std::int64_t shift::unstarted() const { return end_ - first_unstarted(); }

backlog::entry shift::part(std::int64_t first, std::int64_t end) const {
  auto some = tasks_;
  some.given.tasks = {tasks_.given.tasks.lo + first, tasks_.given.tasks.lo + end};
  return some;
}

std::optional<backlog::entry> shift::rest(std::uint32_t skipped) const {
  const auto first = harvested_.first + skipped;
  return first < end_ ? std::optional(part(first, end_)) : std::nullopt;
}

std::optional<backlog::entry> shift::pull_back(std::int64_t most) {
  for (;;) {
    auto places = board_->unstarted.load();
    const auto end = static_cast<std::uint32_t>(end_ - std::min(most, unstarted()));
    if (end == end_) return std::nullopt;
    if (board_->unstarted.compare_exchange_strong(places, {places.first, end}))
      return part(end, std::exchange(end_, end));
  }
}

std::vector<store::ended_attempt> shift::harvest() {
  const auto now = board_->finished.load();
  if (now.first <= harvested_.first || now.first > end_ || now.second <= harvested_.second ||
      now.second > board_->frames.size())
    return {};
  const std::string copied(&board_->frames.at(harvested_.second), now.second - harvested_.second);
  std::vector<std::string_view> cells;
  try {
    for (std::string_view rest = copied; !rest.empty();) cells.push_back(store::take_frame(rest));
  } catch (const error&) {
    return {};
  }
  if (cells.size() != now.first - harvested_.first) return {};

  const std::int64_t wall = board_->wall;
  const std::int64_t cpu = board_->cpu;
  const auto count = std::ssize(cells);
  const auto each = (wall - std::exchange(wall_, wall)) / count;
  const store::outcome usual{store::cause::success,
                             0,
                             0,
                             "",
                             seconds_of(each),
                             seconds_of((cpu - std::exchange(cpu_, cpu)) / count),
                             board_->peak_memory};
  const auto last_end = store::clock::now();
  // A choice asks the store which calls have a result.
  const bool tells_results = tasks_.given.of->job.function->shape == store::form::calls;
  std::vector<store::ended_attempt> rows;
  for (auto first = cells.begin(), end = first; first != cells.end(); first = end) {
    const bool is_nil = *first == function::nil_cell;
    store::returned_values values{0, {}, !is_nil};
    for (; end != cells.end() && values.count < store::widest_attempt &&
           (!tells_results || (*end == function::nil_cell) == is_nil);
         ++end, ++values.count)
      store::add_frame(values.frames, *end);
    const auto place = static_cast<std::uint32_t>(harvested_.first + (first - cells.begin()));
    const auto started = std::max(began_, last_end - nanoseconds(each * (cells.end() - first)));
    rows.push_back({key_at(place), started, usual, {}, {}, {}, {}, std::move(values)});
  }
  harvested_ = now;
  return rows;
}

store::ended_attempt shift::end_current(store::outcome result, time_point now) {
  const auto since = std::min(current_since(), now);
  result.wall = seconds_of(nanoseconds(now - since).count());
  result.cpu = seconds_of(board_->cpu - cpu_);
  result.peak_memory = std::max<std::int64_t>(result.peak_memory, board_->peak_memory);
  return {key_at(harvested_.first), since, std::move(result), {}, {}};
}

}  // namespace faust::agent
