#pragma once

#include <faust/resource.hpp>

#include "hostfiles/description.hpp"

namespace faust {

struct resource::contents {
  hostfiles::host description;
  std::vector<hostfiles::link> links;                         // of its file
  std::shared_ptr<store::client> store;                       // if it came from a service
  std::function<void(const std::string&)> include_pool = {};  // among that service's hosts
};

}  // namespace faust
