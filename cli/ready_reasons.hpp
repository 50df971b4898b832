#pragma once

#include "advert/hosts.hpp"
#include "cli/reasons.hpp"

namespace faust::cli {

/// Fills in why tasks that wait for no other have not started.
void explain_ready(store::client& store, const store::job_record& row,
                   const store::condition& tasks, const std::vector<store::host_record>& hosts,
                   reason& why);

/// "; it is planned for …", or nothing.
std::string planned_text(const store::condition& tasks);

}  // namespace faust::cli
