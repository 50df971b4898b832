#include "framework/function/stored_call.hpp"

#include "framework/function/dispatcher.hpp"
#include "framework/function/results.hpp"
#include "framework/job/progress.hpp"

namespace faust::function {
namespace {

constexpr store::position most_read_ahead = 8192;
constexpr std::int64_t bytes_ahead = std::int64_t{1} << 20U;

}  // namespace

void call_group::commit() {
  if (!is_settled) owner->send_all();
  if (refusal) std::rethrow_exception(refusal);
}

job::selected stored_call::selection() const {
  const auto& row = group_->row;
  return {row,
          at_ == store::edge::whole_job ? store::run{0, row->extent()} : store::run{at_, at_ + 1}};
}

job::job stored_call::tasks() {
  group_->commit();
  const auto own = selection();
  return group_->owner->session().handle_to<job::job>(nullptr, {own}, own.is_whole());
}

std::optional<std::string> stored_call::known_cell() {
  const std::lock_guard lock(group_->mutex);
  return cell_;
}

std::optional<job::state> stored_call::wait(store::clock::time_point deadline) {
  if (known_cell()) return job::state::done;
  group_->commit();
  auto& session = group_->owner->session();
  const auto own = selection();
  const auto watched_since = session.begin_wait({own});
  const auto ended = job::waiter(session.store(), {own}, watched_since).until(deadline);
  const auto& work = own.row->function;
  const bool is_of_cells =
      !work || work->shape == store::form::map || work->shape == store::form::loop;
  if (ended != job::state::done || !watched_since || is_of_cells) return ended;
  if (auto heard = session.store().notifications().heard_value(own.row->id, *watched_since)) {
    const std::lock_guard lock(group_->mutex);
    cell_ = std::move(heard);
  }
  return ended;
}

// Futures are mostly read in their order, so one call serves many.
void stored_call::read_with_neighbours() {
  auto& members = group_->members;
  const auto member_at = [&](store::position at) {
    return at < std::ssize(members) ? members[static_cast<std::size_t>(at)].lock() : nullptr;
  };
  auto end = at_ + 1;
  {
    const std::lock_guard lock(group_->mutex);
    while (end < at_ + most_read_ahead && member_at(end) && !member_at(end)->cell_) ++end;
  }
  store::read_values(group_->owner->session().store(), {group_->row->id, at_, end}, bytes_ahead,
                     [&](store::position at, std::string_view cell) {
                       const auto member = member_at(at);
                       const std::lock_guard lock(group_->mutex);
                       if (at == at_) cell_ = cell;
                       if (member) member->cell_ = cell;
                     });
}

std::string stored_call::value(bool is_wanted) {
  auto& store = group_->owner->session().store();
  // What has failed may have been retried before its failure is read.
  while (wait(store::clock::time_point::max()) != job::state::done)
    throw_failure_of(store, selection().range());
  if (at_ != store::edge::whole_job && !known_cell()) read_with_neighbours();
  if (!is_wanted) return {};
  const auto cell = known_cell();
  return cell ? resolver(store).value_of(*cell) : resolver(store).value_of(source());
}

}  // namespace faust::function
