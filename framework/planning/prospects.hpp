#pragma once

#include "advert/hosts.hpp"
#include "advert/pools.hpp"

// The nodes that a pool may bring.
namespace faust::planning {

/// What a new node of the pool would be, as far as that is known. It is named after the pool, and
/// its `time_left` is what it starts with. Where nothing is known, it has plenty.
store::host_record node_of(const store::pool_record& pool,
                           const std::vector<store::host_record>& hosts);
/// The same for a batch job of a job's own, which is asked for as that job needs it.
store::host_record batch_node_of(const store::pool_record& pool,
                                 const std::vector<store::host_record>& hosts);
/// That batch job's walltime.
double batch_walltime(const store::pool_record& pool, std::optional<double> time_limit,
                      double least_time);

/// It asks for nodes by itself, or will once its present trouble has passed.
bool is_open(const store::pool_record& pool);

struct prospect {
  store::host_record node;
  double opens_in = 0;
};

/// The nodes that are queued, and those that could be asked for; 64 of each pool at most.
std::vector<prospect> prospects_of(const std::vector<store::pool_record>& pools,
                                   const std::vector<store::host_record>& hosts);

}  // namespace faust::planning
