#include <fmt/core.h>

#include <algorithm>
#include <faust/resource.hpp>

#include "framework/deploy/pools.hpp"
#include "framework/formats/text.hpp"
#include "framework/resource/contents.hpp"

namespace faust {
namespace {

using store::allocation_state;

store::allocation_record record_of(store::client& store, std::int64_t id) {
  return store::read_allocation(store, id).value_or(
      store::allocation_record{id, "", allocation_state::ended, 1, 0, {}});
}

std::string pool_for(store::client& store, const std::string& head, const std::string& queue) {
  const auto pools = store::read_pools(store, head);
  std::vector<std::string> names;
  for (const auto& pool : pools) {
    if (queue.empty() ? pools.size() == 1 : queue == pool.queue || queue == pool.name)
      return pool.name;
    names.push_back(pool.name);
  }
  if (queue.empty() && !pools.empty())
    throw invalid_input(
        fmt::format("{} has the queues {}; name one", head, formats::joined(names, ", ")));
  store::pool_settings settings;
  settings.host = head;
  settings.partition = queue;
  for (const auto& pool : pools) {
    if (pool.partition == queue) return pool.name;
  }
  return deploy::add_pool(store, settings, queue.empty() ? "batch" : queue).name;
}

}  // namespace

reservation resource::reserve(int nodes, std::chrono::duration<double> walltime,
                              const std::string& queue) const {
  if (nodes < 1 || nodes > 1'000'000) throw invalid_input("reserve from 1 to 1,000,000 nodes");
  deploy::check_walltime(walltime.count());
  const auto pool = pool_for(*live(), get_name(), queue);
  const auto asked = deploy::await_submission(
      *live(), store::reserve(*live(), pool, nodes, walltime.count(), std::nullopt));
  if (!asked.problem.empty()) throw error(asked.problem);
  contents_->include_pool(pool);
  return {live(), pool, asked.id};
}

reservation::state reservation::get_state() const {
  const auto now = record_of(*store_, id_);
  if (now.state < allocation_state::running) return state::queued;
  return now.state == allocation_state::running ? state::running
         : now.problem.empty()                  ? state::ended
                                                : state::failed;
}

bool reservation::wait(std::optional<std::chrono::duration<double>> timeout) const {
  // Grid Engine may grant the cores on fewer nodes.
  constexpr double time_for_all_to_join = 30;
  return store_->wait_until(
      store::deadline_after(timeout), [this](auto /*answer_by*/, auto /*since*/) {
        const auto now = record_of(*store_, id_);
        if (now.state == allocation_state::ended)
          throw error(now.problem.empty() ? "the reservation has ended" : now.problem);
        return now.state == allocation_state::running &&
               (now.joined >= now.nodes || now.joined_ago > time_for_all_to_join);
      });
}

void reservation::release() const { store::release_allocation(*store_, id_, false); }
std::string reservation::get_batch_id() const { return record_of(*store_, id_).batch_id; }
std::vector<std::string> reservation::get_hosts() const { return record_of(*store_, id_).hosts; }

}  // namespace faust
