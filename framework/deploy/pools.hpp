#pragma once

#include "advert/pools.hpp"
#include "hostfiles/description.hpp"

// An application's part in using a batch system: it says what it wants, and waits for the head.
namespace faust::deploy {

inline constexpr double shortest_walltime = 5;
inline constexpr double longest_walltime = 1000.0 * 86'400;
/// Throws invalid_input.
void check_walltime(double seconds);

/// Adds it, or changes the one that is meant, and waits until its head has looked at it. If that
/// cannot use it, a new pool is removed again, and this throws invalid_input.
store::pool_record add_pool(store::client& store, const store::pool_settings& settings,
                            const std::string& stem);

/// The queues of a host that name their system become its pools, in place of those from an earlier
/// description. Returns the ones that its head cannot use.
std::vector<store::pool_record> adopt_queues(store::client& store, const hostfiles::host& head);

/// Returns once the batch system has taken or refused it, or it has to wait for the pool's limits.
store::allocation_record await_submission(store::client& store, std::int64_t allocation);

/// Returns once their allocations have ended, or else the pools that are left for their heads.
std::vector<store::pool_record> remove_pools(store::client& store,
                                             const std::vector<std::string>& names);

}  // namespace faust::deploy
