#pragma once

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

}  // namespace faust::job
