#include "framework/replicated/own_station.hpp"

#include <algorithm>

#include "advert/hosts.hpp"
#include "advert/process.hpp"
#include "framework/deploy/local_agent.hpp"
#include "framework/job/surroundings.hpp"

namespace faust::replicated {
namespace {

class routes_of_task final : public data::routes {
 public:
  std::string peer_key() override {
    std::call_once(asked_, [this] {
      key_ = store::read_company(*job::shared_store(), job::this_attempt()->host).key;
    });
    return key_;
  }
  [[nodiscard]] std::chrono::milliseconds patience() const override {
    return std::chrono::seconds(10);
  }

 private:
  std::once_flag asked_;
  std::string key_;
};

// The agent that was just started starts the others.
void await_other_hosts(store::client& store) {
  store.wait_until(store::clock::now() + std::chrono::seconds(15), [&](auto... /*times*/) {
    return std::ranges::none_of(store::read_hosts(store), [](const auto& host) {
      return host.state == "down" || host.state == "deploying";
    });
  });
}

bool is_task() { return job::is_in_task() && job::this_attempt(); }

}  // namespace

station station_for_names() {
  return {job::shared_store(), is_task() ? job::this_attempt()->attempt.job : 0};
}

station own_station() {
  auto at = station_for_names();
  if (is_task()) {
    static auto* const routes = new routes_of_task;
    at.host = job::this_attempt()->host;
    at.cache = at.store->where().home / "cache";
    at.routes = routes;
    return at;
  }
  const deploy::local_agent agent(at.store->where());
  agent.ensure_running() ? await_other_hosts(*at.store) : agent.wait_until_registered();
  at.host = agent.host().value_or(store::machine_name());
  at.cache = agent.folder() / "cache";
  return at;
}

}  // namespace faust::replicated
