#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <set>

#include "framework/function/call_state.hpp"

namespace faust::function::local {

/// All but the constant fields and the atomic one are under the engine's lock.
class call : public detail::call_state, public std::enable_shared_from_this<call> {
 public:
  enum class kind { function, all, concatenation, first };

  [[nodiscard]] bool is_local() const override { return true; }
  std::string id() override;
  job::state state() override;
  std::optional<job::state> wait(store::clock::time_point deadline) override;
  std::string value(bool is_wanted) override;
  void cancel() override;
  job::job tasks() override;

  kind does = kind::function;
  std::function<std::string()> body;
  std::vector<std::shared_ptr<call>> parents;
  bool owns_parents = false;  // they are canceled once it has ended
  std::string source;

  std::atomic<job::state> reached = job::state::pending;
  std::string bytes;  // its value, or else the exception that it failed by, if any
  std::size_t unmet = 0;
  std::pair<int, std::uint64_t> turn;  // minus its depth, then its number
  std::vector<std::shared_ptr<call>> dependents;
  std::vector<std::weak_ptr<call>> callees;
};

class engine {
 public:
  static engine& instance();
  static const std::shared_ptr<call>& current() { return current_; }

  void add(const std::shared_ptr<call>& one);
  std::optional<job::state> wait(const std::shared_ptr<call>& awaited,
                                 store::clock::time_point deadline);
  void cancel(const std::shared_ptr<call>& one);
  void cancel_source(const std::string& name);
  bool is_source_canceled(const std::string& name);

  void name(const std::string& selector, const std::shared_ptr<call>& one);
  std::shared_ptr<call> find(const std::string& selector);

  void take_a_core();
  bool end_task();

 private:
  struct ending {
    std::shared_ptr<call> of;
    job::state state;
    std::string bytes;
  };

  engine();
  void end(std::vector<ending> endings);
  void hear(const std::shared_ptr<call>& child, const call* parent, std::vector<ending>& endings);
  void run(const std::shared_ptr<call>& one, std::unique_lock<std::mutex>& lock);
  void start_threads();
  void finish_at_exit();

  static inline thread_local std::shared_ptr<call> current_;
  static inline thread_local bool has_core_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::pair<int, std::uint64_t>, std::shared_ptr<call>> ready_;
  std::map<std::uint64_t, std::shared_ptr<call>> unended_;
  std::map<std::string, std::shared_ptr<call>> named_;
  std::set<std::string> canceled_sources_;
  std::uint64_t added_ = 0;
  int free_cores_;
  int threads_ = 0;
};

int cores();

}  // namespace faust::function::local
