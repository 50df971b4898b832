#pragma once

#include <map>
#include <string>
#include <vector>

#include "advert/client.hpp"
#include "advert/records.hpp"

// What applications read. States are the public ones, by name.
namespace faust::store {

struct job_query {
  std::optional<std::string> application;
  std::optional<job_id> id;
  std::optional<std::string> name;
  std::optional<int> newest;    // with no id or name: only so many jobs
  bool only_overseers = false;  // of the jobs that have one, as those may have a million rows
};

/// Oldest first. A group of unlike members gives several records, with one leader.
std::vector<job_record> find_jobs(client& store, const job_query& query);
std::optional<job_id> find_key(client& store, const std::string& application,
                               const std::string& key);
std::vector<std::string> read_environment(client& store, std::int64_t id);
parameter_table read_parameters(client& store, const job_record& job, run rows);

using state_counts = std::map<std::string, std::int64_t>;
std::vector<state_counts> count_tasks(client& store, const std::vector<task_range>& ranges);
/// Of all the other rows of an overseer's job.
state_counts count_overseen(client& store, job_id overseer);

/// The final states of the ranges at the front that are over. The client's listener will hear when
/// the job of the next one ends.
std::vector<std::string> await(client& store, const std::vector<task_range>& ranges,
                               clock::time_point deadline);

struct task_record {
  position at = 0;
  std::string state;
  std::optional<cause> why;  // once it has ended
  std::optional<job_id> failed_parent;
  int attempts = 0;
  // Of the attempt under way, or else of the last.
  std::string host;
  std::optional<int> exit_code;
  int signal = 0;
  std::string message;
  std::optional<double> started_at;
  std::optional<double> wall;
  std::optional<double> cpu;
  std::optional<std::int64_t> peak_memory;
  std::string stderr_end;  // only after a failure
};

enum class task_filter { all, failed, unsuccessful };
/// Up to `most` tasks from the front of the range.
std::vector<task_record> read_tasks(client& store, const task_range& range, int most,
                                    task_filter filter);

struct attempt_record {
  int number = 0;
  std::string host;
  outcome result;
  bool stale = false;
  double started_at = 0;
};

std::vector<attempt_record> read_attempts(client& store, job_id job, position at);

struct stream_record {
  attempt_key attempt;
  std::string host;
  std::string machine;
  bool finished = false;  // if not, all that there is so far is in content.file
  stream content;
};

/// Up to `most` of the streams that are not empty, from the front of the range.
std::vector<stream_record> read_streams(client& store, const task_range& range, int most,
                                        bool errors, std::optional<int> attempt);

/// Tasks that are in one state for one reason. Here `state` is the store's own, finer one.
struct condition {
  std::string state;
  std::optional<cause> why;
  std::optional<job_id> failed_parent;
  std::string host;
  std::int64_t tasks = 0;
  std::int64_t ahead = 0;
  task_class asks;
  std::vector<std::string> planned_hosts;
  double planned_in = 0;                  // seconds until the first is to start
  std::vector<std::string> booked_hosts;  // that keep room for them
  std::optional<job_id> kept_for;         // room that would do is kept for this job
  double least_time = 0;                  // that a host must have left for them
  bool was_cut_short = false;             // by an allocation's end, with nothing saved
  std::string hold_reason = {};
};

std::vector<condition> read_conditions(client& store, const task_range& range);

struct parent_record {
  job_id leader = 0;
  std::string kind;
  bool met = false;
  std::string node;  // its name, if it is one of a DAG
};

std::vector<parent_record> read_parents(client& store, job_id job);

bool has_unfinished_jobs(client& store);

struct server_facts {
  std::string version;
  int schema_version = 0;
  bool durable = false;
  std::int64_t size = 0;
};

server_facts read_server_facts(client& store);

/// A line for each broken invariant.
std::vector<std::string> check_store(client& store);

}  // namespace faust::store
