#pragma once

#include "advert/client.hpp"
#include "advert/records.hpp"

// What the steps of HTCondor's jobs and DAGs read and write. schema/routines/steps.sql says more.
namespace faust::store {

/// For jobs that must know their ids before they are submitted.
std::vector<job_id> reserve_ids(client& store, std::size_t count);

struct step_record {
  std::string plan;
  std::string memory;  // empty at first, and after a retry
  job_id leader = 0;
  job_role role = job_role::none;
  std::string name;
  std::string application;
  std::string home;
  int priority = 0;
};

/// These three throw invalid_input if the attempt has been given up.
step_record read_step(client& store, const attempt_key& step);

struct step_news {
  std::string memory;
  std::optional<cause> why = {};  // that the attempt ends for, when its process fails
  std::optional<int> exit_code = {};
  std::string message = {};
  std::vector<task_range> awaited = {};
  std::optional<double> seconds = {};
};

void note_step(client& store, const attempt_key& step, const step_news& news);
/// Cancels the other nodes of the step's DAG.
void abort_dag(client& store, const attempt_key& step, int exit_code);

/// Some of the other rows of this one's job that have not ended, if there are any.
std::vector<task_range> read_unfinished(client& store, job_id row_id);

struct halt {
  bool is_abort = false;
  int exit_code = 0;
};

std::optional<halt> read_halt(client& store, job_id leader);

struct node_record {
  std::string name;
  bool is_final = false;
  std::string standing;  // waiting, queued, done, failed or futile
};

std::vector<node_record> read_nodes(client& store, job_id leader);

/// Neighbouring tasks of an HTCondor job that are not done, with their last attempt.
struct proc_record {
  task_range tasks;
  std::string state;
  std::optional<cause> why;
  int starts = 0;
  int completions = 0;
  int holds = 0;
  std::string hold_reason;
  double age = 0;  // of its state, in seconds
  std::int64_t attempt = 0;
  std::optional<int> exit_code;
  int signal = 0;
  std::string message;
  std::int64_t peak_memory = 0;
  double wall = 0;  // of all its attempts
};

std::vector<proc_record> read_procs(client& store, job_id leader);
/// Stops those that run, and holds them all; with no reason, leaves them in the queue.
void stop_procs(client& store, const task_range& tasks, const std::optional<std::string>& reason);

struct homeward_files {
  attempt_key task;
  std::int64_t attempt = 0;
  std::string host;
  outcome result;
  double started_at = 0;
  std::vector<file_entry> files;
};

/// Of up to `most` tasks, in the order in which they ended.
std::vector<homeward_files> read_homeward(client& store, job_id leader, int most);
void note_home(client& store, const std::vector<homeward_files>& arrived);

}  // namespace faust::store
