#include "agents/sharing/owner_policy.hpp"

#include <ctime>

namespace faust::agent {

using classad::expression;

owner_policy::owner_policy(const std::map<std::string, std::string>& sharing) {
  for (auto [name, field] :
       {std::pair{"suspend", &suspend_}, {"continue", &continue_}, {"vacate", &vacate_}}) {
    if (sharing.contains(name)) *field = expression::parse(sharing.at(name));
  }
}

owner_policy::verdict owner_policy::judge(classad::ad machine, const classad::ad& job,
                                          const activity& task) const {
  const auto lasted = static_cast<std::int64_t>(task.lasted);
  const std::int64_t now = std::time(nullptr);
  machine.set("State", expression::literal("Claimed"));
  machine.set("Activity", expression::literal(task.is_suspended ? "Suspended" : "Busy"));
  machine.set("ActivityTimer", expression::literal(lasted));
  machine.set("EnteredCurrentActivity", expression::literal(now - lasted));
  machine.set("JobStart", expression::literal(now - static_cast<std::int64_t>(task.age)));
  const auto holds = [&](const std::optional<expression>& policy) {
    return policy && classad::evaluate(*policy, machine, job).is_true();
  };
  if (holds(vacate_)) return verdict::vacate;
  if (holds(suspend_)) return verdict::suspend;
  return task.is_suspended && (!continue_ || holds(continue_)) ? verdict::resume : verdict::none;
}

}  // namespace faust::agent
