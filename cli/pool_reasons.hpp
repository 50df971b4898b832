#pragma once

#include "advert/hosts.hpp"
#include "advert/reader.hpp"

namespace faust::cli {

/// What the pools can do for ready tasks.
struct pool_outlook {
  std::vector<std::string> coming;   // what each pool that will bring nodes is doing
  std::vector<std::string> halted;   // why each that would do brings none, and the way out
  std::vector<std::string> too_few;  // nodes for a gang
  std::vector<store::host_record> unfit_nodes;  // of the others, named "pool NAME"
};

pool_outlook outlook_for(store::client& store, const store::job_record& row,
                         const store::condition& tasks,
                         const std::vector<store::host_record>& hosts);

}  // namespace faust::cli
