#pragma once

#include "advert/exchange.hpp"
#include "agents/cache/depot.hpp"
#include "agents/cache/on_call.hpp"

namespace faust::agent {

/// What an agent does for all hosts when the store asks, on threads that exist only meanwhile.
class planner {
 public:
  planner(const std::shared_ptr<depot>& shared, store::agent_id self);

  /// Keeps the plan up to date while there is work to plan, unless another agent does.
  void plan() const { planning_.call(); }
  void seat_gangs() const { seating_.call(); }

 private:
  on_call planning_;
  on_call seating_;
};

}  // namespace faust::agent
