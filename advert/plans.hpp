#pragma once

#include "advert/client.hpp"
#include "advert/records.hpp"

// What the planner reads and writes. Times are seconds from now.
namespace faust::store {

struct workload {
  struct job {
    job_id leader = 0;
    std::int64_t first_index = 0;
    std::int64_t index_step = 1;
    bool is_array = false;
    std::optional<double> work;  // of a task, on a host of speed 1; learned or stated
    bool has_walltime = false;
    std::int64_t bytes = 0;  // that a task hands on
    int gang_size = 0;
    double comm_ratio = 0;
    std::string comm_pattern;
    std::int64_t throttle = 0;
    std::string name;                        // or its program
    std::vector<std::string> shunned_hosts;  // by its gang
    bool has_checkpoints = false;
    double least_time = 0;  // that a host must have left for it
  };
  struct span {
    task_range tasks;
    std::string state;
    int class_id = 0;
    int priority = 0;
    double rank = 0;
    std::string holder;  // the host that has them
    double elapsed = 0;
    std::string lane;
    std::string planned_host;
    std::optional<double> planned_start;
    double planned_finish = 0;
    double lasted = 0;
  };
  struct stock {
    task_range readers;
    std::int64_t listing = 0;
    std::int64_t bytes = 0;
    std::vector<std::string> holders;
    double age = 0;
  };
  struct folder {
    std::string path;
    std::string mark;
    std::string machine;
  };

  std::map<job_id, job> jobs;
  std::map<int, task_class> classes;
  std::vector<span> spans;  // that have not ended, in order of job and position
  std::vector<edge> edges;
  std::vector<stock> stocks;
  std::vector<job_id> gangs;  // that wait for nothing but room, in their turn
  folder usual_folder;
  std::string basis;  // of the last plan, if that still holds
  double plan_age = 0;
};

enum class workload_scope { all, for_seating };
workload read_workload(client& store, workload_scope scope);

/// schema/migrations says what each field means.
struct direction {
  task_range tasks;
  std::optional<double> rank;
  std::string lane;
  std::optional<double> not_before;
  std::vector<std::string> helpers;
  std::optional<double> open_at;
  std::string host;
  double start = 0;
  double finish = 0;
};

/// In small transactions that wait for no lock. Returns whether all were written.
bool direct(client& store, const std::vector<direction>& directions);
void note_plan(client& store, const std::optional<std::string>& basis, double cost,
               bool from_application);
/// Whether tasks are being kept for the plan that this application is to make.
bool plan_is_awaited(client& store);
/// Takes or renews the lease on planning. With no term, says that nothing is left to plan.
bool hold_planner(client& store, std::int64_t agent,
                  std::optional<std::chrono::duration<double>> term);

struct seating {
  job_id gang = 0;
  std::vector<std::string> hosts;  // by rank; none if it gets no seats now
  std::vector<std::string> peers;
  double start = 0;
};

/// In place of all earlier ones.
void seat_gangs(client& store, const std::vector<seating>& seatings);

}  // namespace faust::store
