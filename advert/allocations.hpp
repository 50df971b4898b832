#pragma once

#include "advert/pools.hpp"

// The calls of a head's agent, for the pools that it looks after.
namespace faust::store {

/// Ready tasks that are alike to a pool.
struct waiting_tasks {
  task_class asks;
  std::int64_t tasks = 0;
  double least_time = 0;          // that a host must have left
  std::optional<double> seconds;  // expected, on a host of speed 1
  job_id job = 0;                 // of a gang, or of tasks that are to be batch jobs
  int gang_size = 0;
  std::optional<double> time_limit;
  std::string front;  // changes when the first of them starts
};

/// In their turn.
std::vector<waiting_tasks> read_backlog(client& store);

/// `refusal` is empty if the head can use the pool.
void answer_pool(client& store, const pool_record& asked, const std::string& system,
                 const std::string& refusal);
/// With a reason, the last census stays.
void note_census(client& store, const std::string& pool, const std::optional<queue_census>& counts,
                 const std::string& why_not);
/// Why the batch system cannot be asked about its jobs; empty once it can.
void note_silence(client& store, const std::string& pool, const std::string& why);
void clear_failures(client& store, const std::string& pool);

/// For a reservation, which has an id, or a new allocation. Nothing if it is no longer wanted.
std::optional<std::int64_t> open_allocation(client& store, const allocation_record& wanted);
void note_allocation(client& store, std::int64_t id, const std::string& batch_id,
                     const std::string& reason, std::optional<double> seconds_left);

/// The paths of the files that only its nodes have. Each is named by its digest.
std::vector<std::string> bequeathed_files(client& store, std::int64_t id);

struct allocation_failure {
  std::string problem;
  bool may_pause = true;
};
void end_allocation(client& store, std::int64_t id,
                    const std::optional<allocation_failure>& failure);

}  // namespace faust::store
