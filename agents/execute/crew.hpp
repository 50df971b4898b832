#pragma once

#include <functional>
#include <list>

#include "advert/exchange.hpp"
#include "agents/event_loop.hpp"
#include "agents/execute/nursery.hpp"

namespace faust::condor {
class settings;
}

namespace faust::agent {

struct task_files;
struct worker;

/// An attempt that is under way.
struct active_attempt {
  static constexpr std::int64_t undeclared = INT64_MAX;

  store::attempt_key key;
  std::shared_ptr<const store::granted_job> of;
  std::vector<std::string> gpus;
  store::clock::time_point started;
  bool suspect = false;
  /// The exchange by which the store knows of it.
  std::int64_t declared_in = undeclared;
  std::shared_ptr<task_files> files = nullptr;  // if it has any to be brought or collected

  store::clock::time_point ends_at = store::clock::time_point::max();  // with its gang
  store::clock::time_point save_at = store::clock::time_point::max();
  bool awaits_warning = false;

  std::shared_ptr<const condor::settings> condor = nullptr;
  std::shared_ptr<const std::string> scratch = nullptr;
  bool is_suspended = false;                               // by its user
  const char* leaves_for = nullptr;                        // why it has been told to give way
  std::optional<store::clock::time_point> paused_at = {};  // by its host's owner
  store::clock::time_point resumed_at = {};

  /// If set, this is the life of a worker, whose attempts the foreman knows.
  std::shared_ptr<worker> serves = nullptr;
};

/// The agent's shepherds, and the attempts that they run.
class crew {
 public:
  using completion_handler = std::function<void(const active_attempt&, completion)>;

  crew(event_loop& loop, const nursery& source, completion_handler on_completion);

  /// The handler is called once for each attempt, also if its shepherd dies.
  void start(active_attempt attempt, assignment work, bool suspended = false);
  /// `visit` may return an order for the attempt's shepherd.
  void for_each(const std::function<std::optional<message_kind>(active_attempt&)>& visit);
  [[nodiscard]] std::size_t size() const { return busy_.size(); }

  /// Wakes the nursery, and lets go of the shepherds that have long been idle, but for one.
  void tend(store::clock::time_point now);

 private:
  struct member {
    channel link;
    std::optional<active_attempt> attempt;
    store::clock::time_point idle_since;
  };
  using place = std::list<member>::iterator;

  void hire();
  void listen(place who);
  void hear(place who);

  event_loop& loop_;
  const nursery& source_;
  completion_handler on_completion_;
  std::list<member> idle_;  // the most recently busy first, while its memory is in the caches
  std::list<member> busy_;
};

}  // namespace faust::agent
