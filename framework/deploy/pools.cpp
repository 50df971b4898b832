#include "framework/deploy/pools.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "advert/hosts.hpp"
#include "framework/formats/shell_words.hpp"
#include "framework/formats/units.hpp"

namespace faust::deploy {
namespace {

using namespace std::chrono_literals;
using store::clock;
using store::pool_record;

// Longer than a head waits for a batch system.
constexpr auto patience = 75s;

std::vector<pool_record> pools_named(store::client& store, const std::vector<std::string>& names) {
  auto pools = store::read_pools(store);
  std::erase_if(pools, [&](const auto& pool) { return std::ranges::count(names, pool.name) == 0; });
  return pools;
}

std::vector<pool_record> await_answers(store::client& store,
                                       const std::vector<std::string>& names) {
  std::vector<pool_record> pools;
  store.wait_until(clock::now() + patience, [&](auto /*answer_by*/, auto /*since*/) {
    pools = pools_named(store, names);
    return std::ranges::all_of(pools, [](const auto& pool) {
      return pool.answered == pool.request || pool.state == "unreachable";
    });
  });
  return pools;
}

store::pool_settings settings_of(const std::string& head, const hostfiles::queue& line) {
  const store::pool_settings usual;
  return {"",
          head,
          line.name,
          line.system,
          line.partition,
          formats::split_words(line.arguments),
          std::clamp(line.walltime.value_or(usual.walltime), shortest_walltime, longest_walltime),
          line.nodes > 0 ? line.nodes : std::nullopt,
          usual.nodes_per_allocation,
          line.idle.value_or(usual.idle),
          line.budget ? std::optional(*line.budget * 3600) : std::nullopt,
          line.cores,
          line.memory,
          line.gpus,
          line.interval};
}

}  // namespace

void check_walltime(double seconds) {
  if (seconds >= shortest_walltime && seconds <= longest_walltime) return;
  throw invalid_input("an allocation's walltime must be from 5s to 1000 days, like 4h");
}

pool_record add_pool(store::client& store, const store::pool_settings& settings,
                     const std::string& stem) {
  const auto before = store::read_pools(store);
  const auto name = store::put_pool(store, settings, stem);
  const auto pools = await_answers(store, {name});
  if (pools.empty()) throw error("the pool was removed meanwhile");
  if (pools[0].refusal.empty()) return pools[0];
  if (std::ranges::count(before, name, &pool_record::name) == 0) store::remove_pool(store, name);
  throw invalid_input(pools[0].refusal);
}

std::vector<pool_record> adopt_queues(store::client& store, const hostfiles::host& head) {
  std::vector<std::string> names;
  for (const auto& line : head.queues) {
    if (!line.system.empty())
      names.push_back(store::put_pool(store, settings_of(head.name, line), line.name));
  }
  for (const auto& pool : store::read_pools(store, head.name)) {
    if (!pool.queue.empty() && std::ranges::count(names, pool.name) == 0)
      store::remove_pool(store, pool.name);
  }
  if (names.empty()) return {};
  auto refused = await_answers(store, names);
  std::erase_if(refused, [](const auto& pool) { return pool.refusal.empty(); });
  return refused;
}

store::allocation_record await_submission(store::client& store, std::int64_t allocation) {
  using store::allocation_state;
  store::allocation_record latest;
  const auto began = clock::now();
  store.wait_until(began + patience, [&](auto /*answer_by*/, auto /*since*/) {
    const auto found = store::read_allocation(store, allocation);
    if (!found) throw error("its pool was removed meanwhile");
    latest = *found;
    return latest.state > allocation_state::submitting ||
           (latest.state == allocation_state::wanted && clock::now() > began + 5s);
  });
  return latest;
}

std::vector<pool_record> remove_pools(store::client& store, const std::vector<std::string>& names) {
  for (const auto& name : names) store::remove_pool(store, name);
  std::vector<pool_record> left;
  store.wait_until(clock::now() + patience, [&](auto /*answer_by*/, auto /*since*/) {
    left = pools_named(store, names);
    const auto hosts = store::read_hosts(store);
    return std::ranges::none_of(left, [&](const auto& pool) {
      const auto head = std::ranges::find(hosts, pool.host, &store::host_record::name);
      return head != hosts.end() && (head->state == "up" || head->state == "draining");
    });
  });
  return left;
}

}  // namespace faust::deploy
