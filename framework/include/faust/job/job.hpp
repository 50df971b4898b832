#pragma once

#include <chrono>
#include <cstdint>
#include <faust/job/description.hpp>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace faust::job {

/// `new_` is `new` everywhere but in C++.
enum class state { new_, pending, held, running, suspended, done, failed, canceled };

std::string to_string(state value);
std::ostream& operator<<(std::ostream& out, state value);

class job;
class session;

/// Waits for many jobs at far less cost than one by one, and returns their state as a whole.
state wait_all(const std::vector<job>& jobs);

/// What jobs and groups have in common: a handle to some tasks. Handles are values, may be used
/// from any thread, and outlive their service.
class handle {
 public:
  /// Schedules just these tasks' jobs, and the new jobs that they depend on.
  void run() const;

  /// Returns once all the tasks have ended, with their state. Outlasts any outage of the store.
  state wait() const;  // NOLINT(modernize-use-nodiscard)
  /// Returns whether they ended in time.
  bool wait(std::chrono::duration<double> timeout) const;  // NOLINT(modernize-use-nodiscard)

  /// Ends the tasks, with all their processes, and cancels what depends on them.
  void cancel() const;
  /// Stops running tasks, which keep their cores, and keeps the others from starting.
  void suspend() const;
  void resume() const;
  /// Keeps waiting tasks from starting.
  void hold() const;
  void release() const;
  /// Runs the failed and canceled tasks again, and revives what was canceled on their account.
  void retry() const;

  /// As the `faust` command takes it: "12", or "12.5" for one task of many. Empty while new.
  [[nodiscard]] std::string get_job_id() const;
  /// Running if any task is. Once all have ended, done only if all are.
  [[nodiscard]] state get_state() const;
  /// How many tasks are in each state.
  [[nodiscard]] std::map<state, std::int64_t> get_counts() const;
  /// Of the first task's job.
  [[nodiscard]] description get_description() const;

  /// That of the first task that failed, or 0 if all are done; 128 + N after signal N. None before
  /// the end, and for tasks that never ran.
  [[nodiscard]] std::optional<int> get_exit_code() const;
  /// All that the tasks have written so far, task after task. Throws if a part cannot be had.
  [[nodiscard]] std::string get_output() const;
  [[nodiscard]] std::string get_error_output() const;
  /// The same, for output too large to hold.
  void write_output(std::ostream& out) const;
  void write_error_output(std::ostream& out) const;

  /// Brings the output files of the tasks that are done into the folder, and returns their names
  /// there. If one cannot be had, brings the others and then throws.
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  std::vector<std::string> fetch(const std::string& folder = ".") const;

 protected:
  handle() = default;

 private:
  friend class session;
  friend class group;
  friend state wait_all(const std::vector<job>& jobs);

  struct contents;
  [[nodiscard]] const contents& checked() const;
  std::shared_ptr<const contents> contents_;
};

/// One job, or one member of a group. A default-made one throws until it is assigned.
class job : public handle {
 public:
  job() = default;
};

/// Tasks that were created together, and have one id.
class group : public handle {
 public:
  class iterator {
   public:
    using value_type = job;
    using difference_type = std::ptrdiff_t;

    iterator() = default;
    job operator*() const { return (*of_)[place_]; }
    iterator& operator++() {
      ++place_;
      return *this;
    }
    iterator operator++(int) { return {of_, place_++}; }
    bool operator==(const iterator&) const = default;

   private:
    friend class group;
    iterator(const group* of, std::size_t place) : of_(of), place_(place) {}

    const group* of_ = nullptr;
    std::size_t place_ = 0;
  };

  group() = default;

  [[nodiscard]] std::size_t size() const;
  /// Members are numbered from 0. Throws invalid_input past the end.
  job operator[](std::size_t place) const;
  [[nodiscard]] iterator begin() const { return {this, 0}; }
  [[nodiscard]] iterator end() const { return {this, size()}; }
};

}  // namespace faust::job
