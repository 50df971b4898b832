#pragma once

#include "advert/client.hpp"
#include "advert/records.hpp"

// Changes to tasks that are in the store. Each is one transaction, and returns how many it touched.
namespace faust::store {

enum class action { cancel, hold, release, suspend, resume, purge };

std::int64_t control(client& store, action what, const std::vector<task_range>& tasks);

/// Cancels them, with another cause than a user's request.
std::int64_t cancel_for(client& store, cause why, const std::vector<task_range>& tasks);

/// Runs again the tasks that ended for one of the causes; with none, all that failed or were
/// canceled. Descendants that were canceled on their account are revived, and counted.
std::int64_t retry(client& store, const std::vector<task_range>& tasks,
                   const std::vector<cause>& causes);

/// A zero removes an estimate, a limit or a named resource.
struct changes {
  std::optional<int> cores;
  std::optional<std::int64_t> memory;
  std::optional<int> gpus;
  std::map<std::string, std::int64_t> resources;
  std::optional<int> priority;
  std::optional<std::string> name;
  std::optional<double> walltime;
  std::optional<double> time_limit;
  std::optional<int> retries;
  std::optional<std::int64_t> max_fails;
  std::optional<std::int64_t> throttle;
  std::vector<edge> parents;
  std::optional<std::vector<std::string>> hosts;
  std::optional<std::string> requirements;
  std::optional<std::string> preference;
  std::optional<double> comm_ratio;
  std::optional<std::string> comm_pattern;
  std::optional<std::string> setup;
};

std::int64_t edit(client& store, const std::vector<task_range>& tasks, const changes& wanted);

}  // namespace faust::store
