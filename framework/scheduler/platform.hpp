#pragma once

#include "framework/scheduler/problem.hpp"

namespace faust::scheduler {

struct host_facts {
  host machine;
  std::string site;
  std::vector<std::string> file_systems;  // hosts that have one in common move no data
};

/// Between two hosts or sites, both ways. What it leaves at 0 or below is not known.
struct known_link {
  std::string from;
  std::string to;
  double bandwidth = 0;
  double latency = -1;
};

/// A link that names hosts goes before one that names sites, and an earlier one before a later.
/// Pairs with none get 1 Gbit/s and 0.2 ms within a site, and 100 Mbit/s and 20 ms otherwise.
/// Hosts with no site count as one site.
platform platform_of(const std::vector<host_facts>& hosts, const std::vector<known_link>& links);

}  // namespace faust::scheduler
