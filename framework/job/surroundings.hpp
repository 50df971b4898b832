#pragma once

#include "advert/client.hpp"
#include "advert/records.hpp"

// Where a user of tuples, files or adverts finds itself: in an application, a process job or a
// function.
namespace faust::job {

/// One for the process. A task's goes through its agent, and outlasts any outage.
std::shared_ptr<store::client> shared_store();

bool is_in_task();

struct own_task {
  store::attempt_key attempt;
  std::string host;
};
std::optional<own_task> this_attempt();

}  // namespace faust::job
