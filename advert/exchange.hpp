#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "advert/connection.hpp"
#include "advert/records.hpp"

// An agent's calls and their replies, as values: how they travel is the agent's business.
namespace faust::store {

using agent_id = std::int64_t;

struct made_files {
  listing content;
  std::string folder;  // where they lie, unless the task had a sandbox
};

/// The store's readers rely on this.
inline constexpr position widest_attempt = 512;

/// What functions returned or threw.
struct returned_values {
  position count = 1;  // of neighbouring tasks, whose outcome is their average
  std::string frames;  // one for each task
  bool has_result = false;

  static returned_values of_one(std::string_view cell, bool is_result);
};

struct ended_attempt {
  attempt_key key;
  clock::time_point started;
  outcome result;
  stream out;
  stream err;
  std::optional<made_files> made = {};
  std::vector<attempt_key> producers_to_rerun = {};  // whose files it could not get
  std::optional<returned_values> values = {};
};

struct started_attempt {
  attempt_key key;
  clock::time_point started;
};

struct unstarted_tasks : task_range {
  int generation = 0;
};

/// How long a success took, for the estimates of like jobs.
struct timing {
  job_id job = 0;
  position at = 0;
  double wall = 0;
};

struct saved_checkpoint {
  attempt_key key;
  made_files files;
};

struct report {
  std::vector<ended_attempt> ended;
  std::vector<started_attempt> started;
  std::vector<unstarted_tasks> returned;
  std::vector<timing> timings;
  std::vector<saved_checkpoint> checkpoints;
  bool resync = false;  // `started` lists all that the agent runs, and it has nothing reserved
  bool flush = false;   // commit durably even with nothing to report
};

/// Empty if there is nothing to report. Times in it count back from `now`.
std::string encode(report news, clock::time_point now);

struct match {
  int class_id = 0;
  bool allowed = false;
  double job_preference = 0;
  double host_preference = 0;
};

struct room {
  amounts free;
  bool takes_suspect = true;
  int reserve = 0;  // so many more tasks may be prefetched
  int reserve_class = 0;
  std::vector<job_id> tails;  // held here, so their chains of children may be prefetched
  std::vector<std::int64_t> known_environments;
  std::vector<match> matches;             // for the classes that the last reply asked about
  int usable_cores = 0;                   // all but those of workers that are set aside
  double power = 0;                       // of those together
  bool has_chunks = false;                // of a loop, that it has yet to start on
  std::optional<amounts> with_nice = {};  // if its nice tasks gave way
  bool takes_errands = false;
  bool takes_tasks = true;  // otherwise only errands
};

/// Whether it tells of one success, of a job's first task, and of nothing else.
bool is_one_success(const report& news);

call exchange_call(agent_id agent, std::int64_t sequence, std::chrono::duration<double> delay,
                   const std::string& encoded_report, const std::optional<room>& space,
                   bool of_one_success = false);

/// One start of a gang.
struct gang_start {
  std::string key;
  std::vector<std::string> hosts;  // by rank
  std::vector<std::string> peers;
  std::optional<double> ends_in = {};  // seconds, if a member's allocation ends
};

struct granted_job {
  launch job;
  int class_id = 0;
  amounts needs;
  parameter_table parameters;
  std::shared_ptr<const gang_start> gang;
  argument_table arguments = {};
  bool is_nice = false;
  bool is_a_guests = false;  // its user is not the agent's
};

struct grant {
  std::shared_ptr<const granted_job> of;
  run tasks;
  int generation = 0;
  int number = 0;
  bool reserved = false;
  bool suspect = false;
  job_id after = 0;  // a job that the agent holds too, and that must succeed first
  int failures = 0;
};

enum class standing { reserved, running, suspended, canceled, racing };

struct holding {
  task_range tasks;
  int generation = 0;
  standing state = standing::running;
};

struct agent_command {
  std::string path;
  std::int64_t version = 0;
  std::string name;
};

struct orders {
  std::vector<holding> holdings;
  std::vector<agent_command> commands;
  std::vector<job_id> purged;
  std::optional<double> ends_in;  // seconds that its allocation has left for tasks
  bool recalls = true;            // what it has not started may have been changed
  bool is_drained = false;
};

enum class agent_status { ok, resync, replaced, unknown };

/// Work that a submission handed over between two exchanges. It comes twice: as a notification,
/// and in the next reply.
struct pushed_work {
  std::int64_t after_exchange = 0;
  std::vector<grant> work;
};

pushed_work decode_push(const std::string& notification);
/// Whether it is work, and from the store.
bool is_signed(const std::string& notification, const std::string& push_key);

struct exchange_reply {
  agent_status status = agent_status::ok;
  std::optional<orders> ordered;
  std::vector<grant> work;
  std::optional<pushed_work> pushed;
  std::map<std::int64_t, std::vector<std::string>> environments;
  std::vector<std::string> dropped_files;  // of attempts that came too late to count
  std::vector<task_class> to_judge;
  std::vector<task_range> taken;  // reserved here, and now another agent's or done
  std::optional<double> wake_in;  // a task here is planned to start in so many seconds
  bool wants_planner = false;
  bool wants_steward = false;  // its host has pools
  bool has_shards = false;
  bool wants_seating = false;  // for gangs
  bool wants_courier = false;  // there may be files to send
  bool must_yield = false;     // its nice tasks hold room that is booked
  bool hungry = false;         // the store had too little to fill the room
  bool contended = false;      // there is work, but another agent was taking from it
};

exchange_reply decode_exchange(const rows& result);

struct node_membership {
  std::int64_t allocation = 0;
  std::string batch_id;
  double age = 0;  // seconds since the batch system started the agent
};

struct host_offer {
  std::string name;
  bool chosen_name = false;
  std::string folder;
  amounts capacity;
  std::chrono::duration<double> lease{};
  std::string site = {};
  bool is_remote = false;
  std::map<std::string, std::string> facts = {};  // more for its description in the advert tree
  std::string endpoint = {};
  std::optional<node_membership> membership = {};
  std::optional<bool> shares = {};  // unset, only the hosts of an agent's login do
  std::string push_key = {};        // with which the store signs work in a notification
};

/// Its result is the host's name.
call register_call(agent_id agent, const host_offer& offer);
/// A sample is kept in the host's history.
call post_state_call(agent_id agent, const std::map<std::string, std::string>& monitor,
                     bool is_sample);
/// Its result is the shortest lease of any agent, in seconds.
call tend_call();
call answer_call(const agent_command& command, const std::string& reply);
call retire_call(agent_id agent);

}  // namespace faust::store
