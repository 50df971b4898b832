#pragma once

#include <faust/advert_entry.hpp>

#include "advert/client.hpp"
#include "advert/records.hpp"

// Pools and their allocations. schema/migrations says what each field means; times are seconds.
namespace faust::store {

/// What an allocation keeps back at its end, for its tasks to be stopped and saved.
double margin_of(double walltime);

struct pool_settings {
  std::string name;  // if empty, the store chooses
  std::string host;
  std::string queue;
  std::string system;
  std::string partition;
  std::vector<std::string> arguments;
  double walltime = 3600;
  std::optional<int> max_nodes;
  int nodes_per_allocation = 1;
  double idle = 300;
  std::optional<double> budget;
  std::optional<int> cores;
  std::optional<std::int64_t> memory;
  std::optional<int> gpus;
  std::optional<double> survey_interval;
};

enum class allocation_state { wanted, submitting, queued, running, releasing, ended };
std::string name_of(allocation_state state);

struct allocation_record {
  std::int64_t id = 0;
  std::string pool;
  allocation_state state = allocation_state::wanted;
  int nodes = 1;
  double walltime = 0;
  std::optional<double> idle;
  bool by_hand = false;
  job_id only_job = 0;
  std::string batch_id = {};
  std::string reason = {};
  std::string problem = {};

  double age = 0;  // since it was submitted
  std::optional<double> running_for = {};
  std::optional<double> left = {};      // for its tasks
  std::vector<std::string> hosts = {};  // that are up
  int joined = 0;
  double joined_ago = 0;
  std::optional<double> worked_ago = {};  // since a task of it succeeded
  bool is_used_up = false;                // it was for one task, which has had its start
  bool is_busy = false;
};

struct queue_census {
  int total = 0;
  int busy = 0;
  int down = 0;
  int queued = 0;
  amounts largest;
  std::optional<double> time_limit;
  double age = 0;  // when read from the store
};

struct granted_node {
  amounts capacity;
  advert_attributes facts;
  double lost = 0;  // of its walltime, at the start and at the end
};

struct pool_record : pool_settings {
  /// "idle", "active", "paused", "spent", "unreachable", "failed" or "removing".
  std::string state;
  std::int64_t request = 0;
  std::int64_t answered = 0;
  std::string refusal;
  std::optional<queue_census> census;
  std::optional<granted_node> node;
  std::optional<double> wait;
  double spent = 0;
  double used = 0;  // also by the allocations that are running
  int failures = 0;
  std::string problem;
  std::string silence;
  std::vector<allocation_record> allocations;  // that have not ended

  [[nodiscard]] double margin() const { return margin_of(walltime); }
  /// Of the allocations that are in that state.
  [[nodiscard]] int nodes_in(allocation_state wanted) const;
  /// Of those that the batch system has yet to start.
  [[nodiscard]] int nodes_queued() const;
  /// The most telling of its problems.
  [[nodiscard]] const std::string& trouble() const;
};

/// Of one head, or of all.
std::vector<pool_record> read_pools(client& store, const std::optional<std::string>& host = {});
/// A pool's latest 100, oldest first.
std::vector<allocation_record> read_allocations(client& store, const std::string& pool);
/// Nothing once its pool is gone.
std::optional<allocation_record> read_allocation(client& store, std::int64_t id);

/// Adds it, or changes and resumes the one that is meant. Returns its name, which starts with
/// `stem` if the settings have none.
std::string put_pool(client& store, const pool_settings& settings, const std::string& stem);
void resume_pool(client& store, const std::string& name);
void remove_pool(client& store, const std::string& name);

std::int64_t reserve(client& store, const std::string& pool, int nodes, double walltime,
                     std::optional<double> idle);
bool release_allocation(client& store, std::int64_t id, bool only_if_idle);

}  // namespace faust::store
