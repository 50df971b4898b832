#pragma once

#include <chrono>
#include <faust/job/description.hpp>
#include <faust/value.hpp>
#include <memory>
#include <optional>
#include <string>

namespace faust {

namespace detail {
class call_site;
class call_state;
}  // namespace detail

/// What follows when a function crashes, or runs out of time or memory. An exception is no fault,
/// and is never retried.
class fault_policy {
 public:
  /// It does not run again even if its host is lost, so it runs at most once.
  static fault_policy never() { return {0, {}, false}; }
  /// The pause before the next attempt doubles each time, up to an hour.
  static fault_policy retry(int times, std::chrono::duration<double> first_pause = {}) {
    return {times, first_pause, true};
  }

 private:
  friend class call_options;
  fault_policy(int retries, std::chrono::duration<double> first_pause, bool reruns_if_lost)
      : retries_(retries), first_pause_(first_pause), reruns_if_lost_(reruns_if_lost) {}

  int retries_;
  std::chrono::duration<double> first_pause_;
  bool reruns_if_lost_;
};

/// How a loop or a map is cut into chunks. docs/loops.md has the formulas.
enum class scheme { automatic, static_, gss, fss, tss, dgss, dfss, dtss, hdgss, hdfss, hdtss };

/// Cancels all jobs that were given it, in any process, and all that those have started. It can be
/// passed to a function.
class cancellation_source {
 public:
  /// A new one, with a random name.
  cancellation_source();
  /// The same name is the same source. Once canceled, it stays so.
  explicit cancellation_source(std::string name);

  [[nodiscard]] const std::string& name() const { return name_; }
  void cancel() const;
  [[nodiscard]] bool is_canceled() const;

 private:
  std::string name_;
};

template <>
struct codec<cancellation_source> {
  static void write(value_writer& out, const cancellation_source& source) {
    out.text(source.name());
  }
  static cancellation_source read(value_reader in) {
    return cancellation_source(std::string(in.text()));
  }
};

/// For caller::with().
class call_options {
 public:
  call_options() = default;
  /// Any attributes of a job, but those that say what to run or how often.
  call_options(job::description attributes) : attributes_(std::move(attributes)) {}

  template <class Value>
  call_options& set_attribute(std::string_view name, const Value& value) {
    attributes_.set_attribute(name, value);
    return *this;
  }
  /// A host, a site or a pool.
  call_options& on(const std::string& host);
  call_options& faults(const fault_policy& policy);
  call_options& cancel_with(const cancellation_source& source);
  /// The calls, and all that they start, run on this process's threads and pass through no store.
  call_options& local(bool wanted = true);

  call_options& scheduled_by(scheme rule);
  /// So many iterations make one task.
  call_options& grain(std::int64_t iterations);
  /// Whether idle workers may take over, and repeat, the last of others' iterations.
  call_options& duplicates(bool allowed);

  bool operator==(const call_options&) const = default;

 private:
  friend class detail::call_site;

  job::description attributes_;
  bool is_local_ = false;
  scheme scheme_ = scheme::automatic;
  std::int64_t grain_ = 0;
  bool duplicates_ = true;
};

class cancellation_token;

/// For use inside a function.
namespace this_task {

/// A function that has asked for it gets the grace period to return when it is canceled, preempted
/// or past its time limit. Any other is killed at once.
cancellation_token token();

}  // namespace this_task

/// Tells a running function that it is no longer wanted. Copies may be used from any thread.
class cancellation_token {
 public:
  [[nodiscard]] bool is_canceled() const;
  /// Throws task_canceled.
  void throw_if_canceled() const;

 private:
  friend cancellation_token this_task::token();
  explicit cancellation_token(std::shared_ptr<detail::call_state> local_call)
      : local_call_(std::move(local_call)) {}

  std::shared_ptr<detail::call_state> local_call_;
};

namespace this_task {

inline bool is_canceled() { return token().is_canceled(); }

std::string host();
/// From 1.
int attempt();

}  // namespace this_task
}  // namespace faust
