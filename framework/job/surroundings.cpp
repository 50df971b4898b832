#include "framework/job/surroundings.hpp"

#include <map>
#include <sstream>

#include "advert/companion.hpp"
#include "advert/process.hpp"
#include "framework/job/running_task.hpp"

namespace faust::job {

bool is_in_task() { return store::environment_variable(store::task_store_variable).has_value(); }

std::shared_ptr<store::client> shared_store() {
  static std::mutex mutex;
  static auto* const known = new std::map<std::string, std::shared_ptr<store::client>>;
  const auto through_agent = store::environment_variable(store::task_store_variable);
  const auto where =
      through_agent ? store::location{store::environment_variable(store::agent_mark).value_or("/"),
                                      through_agent}
                    : store::location::from_environment();
  const std::lock_guard lock(mutex);
  auto& client = (*known)[where.uri()];
  if (client) {
    if (!through_agent) where.resume();
  } else if (through_agent) {
    client = std::make_shared<store::client>(where, store::client::passive{});
    client->suit_to_worker();
    client->allow_connections(4);
  } else {
    client = std::make_shared<store::client>(where);
  }
  return client;
}

std::optional<own_task> this_attempt() {
  if (const auto* const task = running_task::current()) return own_task{task->key(), task->host()};
  static const auto of_process = []() -> std::optional<own_task> {
    store::attempt_key key;
    std::istringstream words(store::environment_variable(store::task_variable).value_or(""));
    if (!(words >> key.job >> key.at >> key.generation >> key.number)) return std::nullopt;
    return own_task{key, store::environment_variable("FAUST_HOST").value_or("")};
  }();
  return of_process;
}

}  // namespace faust::job
