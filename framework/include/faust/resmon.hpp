#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace faust {

namespace store {
class client;
}

class resmon;

namespace detail {
resmon resmon_of(std::shared_ptr<store::client> store);
}

/// Sizes are bytes.
struct directory_state {
  std::string name;
  std::string path;
  std::optional<std::int64_t> space_total;
  std::optional<std::int64_t> space_used;
  std::optional<std::int64_t> quota_total;  ///< none if there is no quota
  std::optional<std::int64_t> quota_used;
  std::vector<std::string> shared_with;  ///< hosts that were found to have this very folder
};

/// A batch system's queue, as its head node sees it. The counts are of all users' nodes.
struct queue_state {
  std::string name;
  std::string pool;  ///< empty if only a host file's probes measure it
  std::optional<int> nodes_total;
  std::optional<int> nodes_busy;
  std::optional<int> nodes_down;
  std::optional<int> nodes_queued;
  std::optional<double> wait;  ///< seconds that FAUST's own allocations have had to wait
};

/// What a host's agent has posted. What it has not measured yet is unset.
struct resource_state {
  std::string name;
  /// "up" while it takes work; else "draining", "set aside", "deploying", "needs login",
  /// "unreachable", "lost", "failed" or "down".
  std::string state;
  std::string problem;  ///< why it is not up, if that is known
  std::string site;
  std::chrono::system_clock::time_point time;  ///< of a sample in the history; else of the reading

  int cores = 0;
  int free_cores = 0;
  int running = 0;  ///< tasks
  std::int64_t memory = 0;
  std::optional<std::int64_t> memory_available;
  int gpus = 0;
  std::optional<double> load;
  std::optional<double> speed;  ///< of one core; a task takes half as long at 2 as at 1
  std::optional<double> network_received_rate;  ///< bytes a second
  std::optional<double> network_sent_rate;
  std::vector<directory_state> directories;
  /// All that the agent posted, these included; such as "gpu.0.utilisation" or
  /// "queue.short.nodes_busy".
  std::map<std::string, std::string> attributes;

  std::vector<queue_state> queues = {};
  std::string pool = {};                 ///< of a node in an allocation
  std::optional<double> time_left = {};  ///< seconds that such a node has for tasks
};

/// What a host file declared between two hosts or sites, or what `to` measured from `from`.
struct link_state {
  std::string from;
  std::string to;
  std::string origin;               ///< "declared", "probe" or "transfer"
  std::string route;                ///< "direct" or "store"; empty if declared
  std::optional<double> bandwidth;  ///< bytes a second
  std::optional<double> latency;    ///< seconds, one way
};

/// Reads the hosts' state from the store. Copies share one connection, and may be used from any
/// thread.
class resmon {
 public:
  /// Calls back for as long as it, or a copy of it, lives.
  class [[nodiscard]] subscription {
   public:
    subscription() = default;

   private:
    friend class resmon;
    std::shared_ptr<void> watch_;
  };

  /// Starts or joins the store.
  resmon();

  [[nodiscard]] std::vector<resource_state> list() const;
  /// Throws not_found.
  [[nodiscard]] resource_state get(const std::string& name) const;
  /// The latest samples, oldest first. The store keeps 2,880 for each host.
  [[nodiscard]] std::vector<resource_state> history(const std::string& name, int most = 2880) const;
  [[nodiscard]] std::vector<link_state> links() const;

  /// Calls back, on a thread of its own, with each host's new state. It outlasts any outage of the
  /// store. The callback must not throw.
  subscription on_change(std::function<void(const resource_state&)> callback) const;

 private:
  friend resmon detail::resmon_of(std::shared_ptr<store::client> store);
  explicit resmon(std::shared_ptr<store::client> store) : store_(std::move(store)) {}

  std::shared_ptr<store::client> store_;
};

}  // namespace faust
