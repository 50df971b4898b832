#pragma once

#include <set>
#include <string>

namespace faust::planning {

/// Of a host's addresses, the one that is most like the others'. One that another host has too is a
/// bridge of its own. Each text is a host's `network`: its name, then its addresses.
std::string address_among(const std::string& own, const std::set<std::string>& networks);

}  // namespace faust::planning
