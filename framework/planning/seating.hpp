#pragma once

#include "framework/planning/fleet.hpp"
#include "framework/scheduler/gang.hpp"

namespace faust::planning {

/// What the hosts have free, and when their tasks are expected to end.
std::vector<scheduler::vacancy> vacancies(const store::workload& work, const fleet& hosts);

/// The hosts for a gang all of whose members are in `work`. With a rank, the best hosts that will
/// do.
std::optional<scheduler::seating> seating_for(store::job_id gang, const store::workload& work,
                                              const fleet& hosts,
                                              const scheduler::platform& machines,
                                              const std::vector<scheduler::vacancy>& room);

/// Gives the waiting gangs seats in their turn, no two on one host.
void seat_gangs(store::client& store);

}  // namespace faust::planning
