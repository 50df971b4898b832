#pragma once

#include "advert/exchange.hpp"
#include "advert/hosts.hpp"
#include "framework/classad/classad.hpp"

// Hosts and tasks as ClassAds, with HTCondor's names and units. docs/scheduling.md lists them.
namespace faust::planning {

classad::ad machine_ad(const store::host_record& host);
classad::ad job_ad(const store::task_class& tasks);

store::match match_of(const classad::ad& job, const classad::ad& machine, int class_id = 0);

/// The first clause of `my` requirements that is not true, and what it comes to.
struct objection {
  classad::expression clause;
  classad::value result;
};
std::optional<objection> objection_of(const classad::ad& my, const classad::ad& target);

}  // namespace faust::planning
