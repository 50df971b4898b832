#include "agents/planner.hpp"

#include <malloc.h>

#include <thread>

#include "advert/plans.hpp"
#include "framework/planning/replan.hpp"
#include "framework/planning/seating.hpp"

namespace faust::agent {
namespace {

using namespace std::chrono_literals;
using delay = std::optional<std::chrono::milliseconds>;
using seconds = std::chrono::duration<double>;

class plan_keeper {
 public:
  plan_keeper(std::shared_ptr<depot> shared, store::agent_id self)
      : shared_(std::move(shared)), self_(self) {}

  delay operator()() {
    // However often it is called, planning takes a tenth of one core at most.
    std::this_thread::sleep_until(rested_at_);
    const auto store = shared_->store();
    if (!store::hold_planner(*store, self_, 15s + 20 * cost_)) return std::nullopt;
    const auto began = store::clock::now();
    const auto pause = planning::replan(*store);
    cost_ = store::clock::now() - began;
    rested_at_ = store::deadline_after(9 * cost_);
    ::malloc_trim(0);
    // A submission that the first idle look missed has not asked for a plan, as one was wanted.
    if (std::exchange(was_idle_, !pause) && !pause) {
      store::hold_planner(*store, self_, std::nullopt);
      was_idle_ = false;
      return std::nullopt;
    }
    return std::chrono::ceil<std::chrono::milliseconds>(pause.value_or(1s));
  }

 private:
  std::shared_ptr<depot> shared_;
  store::agent_id self_;
  seconds cost_{};
  store::clock::time_point rested_at_;
  bool was_idle_ = false;
};

}  // namespace

planner::planner(const std::shared_ptr<depot>& shared, store::agent_id self)
    : planning_(plan_keeper(shared, self)),
      seating_([shared] { return planning::seat_gangs(*shared->store()), delay(); }) {}

}  // namespace faust::agent
