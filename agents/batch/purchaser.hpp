#pragma once

#include "agents/batch/broker.hpp"
#include "framework/planning/demands.hpp"

namespace faust::agent {

/// Has one pool's allocations follow the backlog. It keeps the clocks that the decisions need.
class purchaser {
 public:
  using clock = store::clock;

  void provide(store::client& store, broker& system, const store::pool_record& pool,
               planning::pool_demands backlog);

 private:
  struct backlog_clock {
    std::string front;
    clock::time_point since;
    clock::time_point front_since;
  };

  struct setback {
    int count = 0;
    clock::time_point until;

    void add(clock::time_point now);
  };

  void time_demands(planning::pool_demands& backlog, clock::time_point now);
  std::vector<scheduler::holding> holdings_of(const store::pool_record& pool, double lost,
                                              clock::time_point now);
  [[nodiscard]] int most_asked(const store::pool_record& pool, clock::time_point now);
  void ask(store::client& store, broker& system, const store::pool_record& pool,
           const planning::pool_demands& backlog,
           const std::vector<scheduler::allocation_wish>& wishes);
  void put_off_refused(const store::pool_record& pool, planning::pool_demands& backlog,
                       clock::time_point now);

  std::map<std::pair<int, store::job_id>, backlog_clock> waiting_;  // by class and job
  std::map<std::int64_t, clock::time_point> needed_at_;             // by allocation
  std::set<std::int64_t> seen_busy_;
  std::int64_t request_ = 0;
  int failures_ = 0;
  setback setbacks_;
  // One job's own batch jobs may be at fault, which must not hold up the others.
  std::map<std::int64_t, store::job_id> unjoined_;  // by allocation
  std::map<store::job_id, setback> own_setbacks_;
};

}  // namespace faust::agent
