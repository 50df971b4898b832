#pragma once

#include <faust/reservation.hpp>
#include <faust/resmon.hpp>
#include <memory>
#include <string>
#include <vector>

namespace faust {

namespace job {
class service;
}

/// A host: first a description to make a job::service with, and from the service a handle to it.
class resource {
 public:
  /// From `[user@]host[:port]`, `ssh://…` or `fork://localhost`. It is named after its machine.
  explicit resource(const std::string& url);
  /// All the hosts of a host file.
  static std::vector<resource> from_file(const std::string& host_file);

  /// Takes the attributes of a host file's <host>, such as "name", "cores" or "identity". Throws
  /// invalid_input. It has no effect on a host that is deployed, until a service is made with it.
  resource& set_attribute(const std::string& name, const std::string& value);
  [[nodiscard]] std::string get_name() const;
  /// As a host file.
  [[nodiscard]] std::string get_description() const;

  // These need a resource that came from a service.
  [[nodiscard]] resource_state get_state() const;
  /// Whether its agent answers in time.
  [[nodiscard]] bool ping(std::chrono::seconds patience = std::chrono::seconds(5)) const;
  /// Asks its batch system for nodes, in one allocation, and returns once that has taken the job.
  /// `queue` is one of its queues or pools, or else a partition; it may be left out unless there
  /// are several. Throws error, in the batch system's words.
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  reservation reserve(int nodes, std::chrono::duration<double> walltime,
                      const std::string& queue = "") const;
  /// The same, with the walltime in seconds.
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  reservation reserve(int nodes, double walltime, const std::string& queue = "") const {
    return reserve(nodes, std::chrono::duration<double>(walltime), queue);
  }
  /// It finishes its tasks, and takes no more until resume().
  void drain() const;
  void resume() const;
  /// Stops its agent, whose tasks go back to the queue, and forgets it. Outputs that only it has
  /// are sent to the store first; if they cannot be, this throws.
  void remove() const;

 private:
  friend class job::service;
  struct contents;

  explicit resource(std::shared_ptr<const contents> made) : contents_(std::move(made)) {}
  [[nodiscard]] const std::shared_ptr<store::client>& live() const;

  std::shared_ptr<const contents> contents_;
};

}  // namespace faust
