#pragma once

#include "agents/execute/ledger.hpp"
#include "agents/execute/preparation.hpp"
#include "agents/execute/workshop.hpp"
#include "agents/workers/worker.hpp"

namespace faust::agent {

/// Runs the tasks that are functions on workers, and is the master of a loop's chunks.
class foreman {
 public:
  using time_point = store::clock::time_point;
  using visitor = std::function<std::optional<message_kind>(active_attempt&)>;

  /// The agent's own, which outlive it.
  struct surroundings {
    event_loop& loop;
    workshop& crew;
    ledger& room;
    backlog& waiting;
    placement& place;
    std::shared_ptr<depot> files;
    store::location where;
    std::function<void(const store::granted_job&, store::ended_attempt)> on_ending;
    /// Cores have fallen free, or the store is to hear of a task. With a job, its tasks have
    /// callees.
    std::function<void(store::job_id)> on_news;
  };

  explicit foreman(surroundings agent);

  // foreman.cpp: slices, and the workers' words
  /// How many from the front are to be one worker's slice.
  std::int64_t portion_of(backlog::entry& tasks) const;
  /// Takes their room. `attempt` is the first's.
  void start(const backlog::entry& tasks, active_attempt attempt, time_point now);
  /// Shows the visitor its present task, if it has one.
  std::optional<message_kind> visit(worker& one, const visitor& see);
  /// Puts all that no worker has started in the backlog.
  void pull_back_all();
  [[nodiscard]] time_point next_tick() const { return tick_at_; }
  void tick(time_point now);
  [[nodiscard]] bool runs_suspect() const;
  [[nodiscard]] std::size_t resting() const;

  // hiring.cpp: workers' starts and ends
  void hear_exit(const active_attempt& process, completion done);
  /// For a process that has brought its libraries.
  void keep_program(std::int64_t program);
  /// From now on, a worker that has nothing to do leaves.
  void close();

  // master.cpp: loops
  /// For tasks that have just come from the store.
  void note_grant(backlog::entry& tasks);
  /// The store had nothing for the free cores.
  void note_hunger() { shares_chunks_ = true; }
  /// Puts half of the largest chunk in the backlog, if there is room for that and no other work.
  bool share_out();
  /// Drops what it has yet to start of these.
  void give_up(const store::task_range& tasks);
  void complete(store::room& space) const;

 private:
  using place = std::shared_ptr<worker>;

  void listen(const place& one);
  void hear(const place& one, const function::worker_channel::message& said);
  void hear_stop(worker& one, const std::optional<function::last_task>& last);
  void fetch_for(const place& one, const std::string& cell);
  void pull_back(worker& one);
  void refresh(worker& one);
  void harvest(worker& one);
  void report(worker& one, store::ended_attempt ending);
  void end_shift(worker& one, std::uint32_t skipped);
  void release_room(worker& one);
  void tell_shepherd(const worker& one, message_kind what);
  void order(worker& one, message_kind what);
  time_point watch(worker& one, time_point now);

  place worker_for(const backlog::entry& tasks, active_attempt& attempt);
  place hire(const backlog::entry& tasks, active_attempt& attempt, std::string kind);
  store::ended_attempt judge_exit(worker& one, completion done);
  void dismiss(worker& one);
  void dismiss_idle(time_point now);
  void open_store();

  void weigh(worker& one, time_point now);
  void set_aside(worker& one, time_point now);
  void cancel_rivals(const worker& winner, const store::ended_attempt& ending);
  [[nodiscard]] int cores_aside() const;

  surroundings agent_;
  mailbox mailbox_;
  std::list<place> workers_;                     // the most recently busy first
  std::map<std::int64_t, time_point> programs_;  // when each was last used
  std::uint64_t hired_ = 0;
  std::int64_t stride_ = 16;  // the largest slice of calls or of a map
  time_point tick_at_ = time_point::max();
  time_point ticked_at_;
  time_point loops_harvested_at_;
  time_point loop_seen_at_;
  bool shares_chunks_ = false;
  bool is_closing_ = false;
};

/// How long a loop's results may wait, and how long one of its tasks runs before the store hears of
/// it.
inline constexpr std::chrono::milliseconds loop_report_interval{400};

}  // namespace faust::agent
