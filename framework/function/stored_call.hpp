#pragma once

#include "framework/function/call_state.hpp"
#include "framework/function/cell.hpp"
#include "framework/job/session.hpp"

namespace faust::function {

class dispatcher;
class stored_call;

/// The calls that are, or are to be, one job.
struct call_group {
  std::shared_ptr<dispatcher> owner;
  std::shared_ptr<job::creation> creation;  // null if it was found in the store
  std::shared_ptr<const store::job_record> row;

  std::atomic<bool> is_settled = false;  // it has been committed, or refused
  std::exception_ptr refusal;
  int level = 0;  // until then: how many submissions must come before its own

  std::mutex mutex;
  std::vector<std::weak_ptr<stored_call>> members;  // by position, if there are several

  /// Sends it if need be. Throws what kept it from the store.
  void commit();
};

/// A call that passes through the store.
class stored_call : public detail::call_state {
 public:
  /// Of one task, or with store::edge::whole_job of all.
  stored_call(std::shared_ptr<call_group> group, store::position at, std::int64_t fingerprint)
      : group_(std::move(group)), at_(at), fingerprint_(fingerprint) {}

  [[nodiscard]] bool is_local() const override { return false; }
  std::string id() override { return tasks().get_job_id(); }
  job::state state() override { return tasks().get_state(); }
  std::optional<job::state> wait(store::clock::time_point deadline) override;
  std::string value(bool is_wanted) override;
  void cancel() override { tasks().cancel(); }
  job::job tasks() override;

  [[nodiscard]] call_group& group() const { return *group_; }
  /// The same in each attempt of the task that made it.
  [[nodiscard]] std::int64_t fingerprint() const { return fingerprint_; }
  /// These two need it committed.
  [[nodiscard]] job::selected selection() const;
  [[nodiscard]] reference source() const { return {group_->row->id, at_}; }

 private:
  std::optional<std::string> known_cell();
  void read_with_neighbours();

  std::shared_ptr<call_group> group_;
  store::position at_;
  std::int64_t fingerprint_;
  std::optional<std::string> cell_;  // under its group's lock
};

}  // namespace faust::function
