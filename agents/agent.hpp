#pragma once

#include <deque>
#include <map>

#include "agents/backlog.hpp"
#include "agents/batch/steward.hpp"
#include "agents/cache/courier.hpp"
#include "agents/enrolment.hpp"
#include "agents/environment_cache.hpp"
#include "agents/execute/ledger.hpp"
#include "agents/execute/preparation.hpp"
#include "agents/execute/workshop.hpp"
#include "agents/monitor/sampler.hpp"
#include "agents/outbox.hpp"
#include "agents/planner.hpp"
#include "agents/sharing/flock.hpp"
#include "agents/sharing/owner_policy.hpp"
#include "agents/sharing/presence.hpp"
#include "agents/store_link.hpp"
#include "agents/tuple/warden.hpp"
#include "agents/workers/foreman.hpp"

namespace faust::agent {

/// The agent's loop: start what fits, and exchange results for work.
class agent {
 public:
  agent(const enrolment& self, const nursery& shepherds, first_links links);

  /// Returns when told to terminate, or when the store no longer knows this agent.
  void run();

 private:
  using clock = store::clock;
  enum class mode { up, draining, terminating };

  struct errand {
    store::call what;
    std::function<void(const store::rows&)> on_result = [](const auto&) {};
  };

  // agent.cpp: tasks and exchanges
  void start_tasks(clock::time_point now);
  void start_task(const backlog::entry& tasks, clock::time_point now);
  void complete(const active_attempt& attempt, completion done);
  void record(const store::granted_job& of, store::ended_attempt ending);
  void hear_foreman(store::job_id with_callees);
  /// `visit` may return an order for the attempt's shepherd.
  void for_each_attempt(const foreman::visitor& visit);
  void note_timing(const store::attempt_key& attempt, double wall, clock::time_point now);
  void give_back(clock::time_point stale_at);
  void exchange_by(clock::time_point moment) { exchange_at_ = std::min(exchange_at_, moment); }
  void seal();
  std::optional<store::room> room(clock::time_point now);
  void talk(clock::time_point now);
  void hear(store::exchange_reply reply, std::int64_t sequence);
  void accept(std::vector<store::grant> work, std::int64_t sequence);
  void accept(store::pushed_work pushed);
  void plan_next_poll(const store::exchange_reply& reply);
  [[nodiscard]] store::location shared_way_to_store() const;
  void tend_cache();
  [[nodiscard]] bool has_nothing_left(clock::time_point now) const;
  void ride_out_outage(clock::time_point now);
  [[nodiscard]] clock::time_point next_deadline(clock::time_point now) const;

  // orders.cpp: what the store asks for, and what the agent tells it besides
  void obey(const store::orders& ordered, std::int64_t sequence);
  std::string carry_out(const std::string& command);
  void apply_settings();
  void set_mode(mode next);
  void post_state();
  void post_sample();
  [[nodiscard]] head_office office() const;
  void revive_keeper() const;
  void beat(clock::time_point now);

  // alarms.cpp: the end of an allocation, and checkpoints
  void set_alarms(active_attempt& attempt, clock::time_point now);
  void end_within(double seconds);
  void ring_alarms(clock::time_point now);

  // yielding.cpp: what may run here, and what has to give way
  [[nodiscard]] classad::ad machine_ad() const;
  void judge(const std::vector<store::task_class>& classes);
  void apply_sharing(const deploy::agent_settings& settings);
  void heed_owner(clock::time_point now);
  std::optional<message_kind> owners_order(active_attempt& attempt, const classad::ad& machine,
                                           clock::time_point now) const;
  /// Stops tasks until the rest fit in the room.
  void shed(store::amounts room, bool only_nice);
  std::optional<store::amounts> room_with_nice();
  void give_way(clock::time_point now);
  void take_loan(std::optional<loan> lent);
  void vacate(bool only_with_checkpoints);

  const enrolment& self_;
  event_loop loop_;
  store_link link_;
  mailbox mailbox_;
  std::shared_ptr<depot> files_;
  courier courier_;
  planner planner_;
  steward steward_;
  tuples::warden shards_;
  workshop crew_;
  std::optional<sampler> sampler_;
  ledger ledger_;
  backlog backlog_;
  outbox outbox_;
  placement place_;
  foreman foreman_;
  environment own_environment_;
  environment_cache environments_;

  store::report news_;
  std::size_t value_bytes_ = 0;  // in the news
  std::size_t news_weight_ = 0;
  bool declares_all_ = false;  // in the next report; otherwise not each brief task of a loop
  std::map<int, store::match> matches_;  // to tell, by class
  std::map<std::string, std::string> facts_;
  clock::time_point timed_at_;
  int untimed_ = 0;             // short successes since then
  std::deque<errand> errands_;  // other calls, each safe to repeat
  mode mode_ = mode::up;
  int suspects_ = 0;
  std::int64_t last_push_ = 0;
  std::int64_t chains_broken_in_ = 0;  // the exchange that tells of the last failure or return
  bool finished_ = false;
  clock::duration heartbeat_{};
  clock::duration poll_pause_{};
  bool is_idle_ = false;
  int unannounced_ = 0;  // times that polling found work, since the last notification
  clock::time_point exchange_at_;
  clock::time_point beat_at_;
  clock::time_point ends_at_ = clock::time_point::max();  // with its allocation
  clock::time_point alarm_at_;
  clock::time_point serves_nodes_until_;  // once it is terminating
  steward::readings queues_;
  std::map<std::string, std::string> posted_;
  bool has_new_sample_ = false;
  bool sweep_is_due_ = false;

  store::amounts offered_;
  owner_policy policy_;
  std::optional<presence> presence_;  // if the owner has policies
  readings presence_readings_;
  std::map<int, std::pair<store::task_class, bool>> judged_;  // then, and whether each may start
  clock::time_point owner_at_ = clock::time_point::max();
  std::optional<lender> lender_;
  loan loan_;
  bool is_open_ = true;  // to any task
  bool is_drained_ = false;
  bool has_nice_ = false;
  bool is_making_room_ = false;  // for tasks in the backlog, which are not stale meanwhile
};

}  // namespace faust::agent
