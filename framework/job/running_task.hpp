#pragma once

#include <faust/remote_error.hpp>

#include "advert/location.hpp"
#include "advert/records.hpp"

namespace faust::job {

/// In a worker, the task whose function it is running.
class running_task {
 public:
  /// Null in an application.
  static running_task* current() { return current_; }

  running_task(const running_task&) = delete;
  running_task& operator=(const running_task&) = delete;

  [[nodiscard]] virtual store::attempt_key key() const = 0;
  [[nodiscard]] virtual const std::string& host() const = 0;
  [[nodiscard]] virtual const std::vector<std::string>& callee_hosts() const = 0;
  /// The way to the store through its agent.
  [[nodiscard]] virtual store::location where() const = 0;
  /// From now on, it is told of its cancellation before it is killed.
  virtual bool is_canceled() = 0;
  /// Its cores are free for others while any of its threads waits.
  virtual void count_waiting(int more) = 0;
  /// Through its host's cache.
  virtual std::string read_file(const store::file_entry& file) = 0;

 protected:
  running_task() { current_ = this; }
  ~running_task() = default;

 private:
  static inline running_task* current_ = nullptr;
};

/// In a worker, lets others have the task's cores from begin() on.
class pause {
 public:
  pause() = default;
  pause(const pause&) = delete;
  pause& operator=(const pause&) = delete;
  ~pause() {
    if (has_begun_) task_->count_waiting(-1);
  }

  void begin() {
    if (task_ == nullptr) return;
    if (task_->is_canceled()) throw task_canceled("this task is no longer wanted");
    if (!std::exchange(has_begun_, true)) task_->count_waiting(1);
  }

 private:
  running_task* task_ = running_task::current();
  bool has_begun_ = false;
};

}  // namespace faust::job
