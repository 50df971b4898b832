#include "agents/batch/steward.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "agents/batch/purchaser.hpp"
#include "agents/log.hpp"
#include "agents/relay/relay.hpp"
#include "framework/data/folder_mark.hpp"
#include "framework/formats/text.hpp"

namespace faust::agent {
namespace {

using namespace std::chrono_literals;
using store::allocation_record;
using store::allocation_state;
using store::clock;
using store::pool_record;

// Of several partitions, as in "short,long", the first stands for all.
std::optional<store::queue_census> census_of(const std::string& partitions,
                                             const std::vector<batch::census>& all) {
  const auto wanted = formats::split(partitions, ',')[0];
  const auto found = std::ranges::find_if(all, [&](const auto& one) {
    return wanted.empty() ? one.is_default : one.partition == wanted;
  });
  if (found == all.end()) return std::nullopt;
  const auto& [cores, memory, gpus] = found->largest;
  return store::queue_census{
      found->total,     found->busy, found->down, found->queued, {cores, memory, gpus, {}},
      found->time_limit};
}

steward::readings readings_of(const std::vector<pool_record>& pools) {
  steward::readings all;
  for (const auto& pool : pools) {
    const auto put = [&](const char* name, const auto& value) {
      all[fmt::format("queue.{}.{}", pool.queue.empty() ? pool.name : pool.queue, name)] =
          fmt::format("{}", value);
    };
    put("pool", pool.name);
    // Two digits, so that a wait which is still growing is not news every second.
    if (pool.wait)
      put("wait",
          std::stod(fmt::format("{:.{}g}", std::round(*pool.wait), *pool.wait < 100 ? 1 : 2)));
    if (!pool.census) continue;
    put("nodes_total", pool.census->total);
    put("nodes_busy", pool.census->busy);
    put("nodes_down", pool.census->down);
    put("nodes_queued", pool.census->queued);
  }
  return all;
}

constexpr double shortest_survey_pause = 4;
constexpr double longest_survey_pause = 300;

// A node may be counted as busy for a while after its job, so one survey after a change is too few.
struct last_survey {
  clock::time_point at;
  std::string allocations;
  double pause = longest_survey_pause;
};

std::string allocations_in(const std::vector<const pool_record*>& pools) {
  std::string all;
  for (const auto* pool : pools) {
    for (const auto& one : pool->allocations)
      all += fmt::format("{} {};", one.id, store::name_of(one.state));
  }
  return all;
}

}  // namespace

class steward::rounds {
 public:
  rounds(head_office office, std::function<void(readings)> on_news)
      : office_(std::move(office)), on_news_(std::move(on_news)) {}

  std::optional<std::chrono::milliseconds> look() {
    const auto store = office_.files->store();
    const auto began = clock::now();
    const bool was_away = !std::exchange(had_store_, false);
    auto pools = store::read_pools(*store, office_.files->host());
    had_store_ = true;
    const bool is_excused = was_away || clock::now() > began + 5s;
    if (auto latest = readings_of(pools); latest != posted_) on_news_(posted_ = std::move(latest));
    has_allocations =
        std::ranges::any_of(pools, [](const auto& pool) { return !pool.allocations.empty(); });
    std::erase_if(purchasers_, [&](const auto& one) {
      return std::ranges::count(pools, one.first, &pool_record::name) == 0;
    });
    if (pools.empty() || (is_closing && !has_allocations)) return std::nullopt;

    bool has_changed = false;
    std::map<std::string, std::vector<const pool_record*>> by_system;
    note_removals(pools);
    refused_.clear();
    for (const auto& pool : pools) {
      if (const auto* system = take_on(*store, pool)) by_system[system->name()].push_back(&pool);
    }
    for (const auto& [name, its_pools] : by_system)
      has_changed |= attend(*store, *brokers_.at(name), its_pools, is_excused);
    if (has_changed) return 0ms;
    if (is_closing) return 100ms;
    const bool in_a_hurry =
        std::ranges::any_of(pools, [this](const auto& pool) { return is_hurried(pool); });
    if (in_a_hurry && clock::now() < provide_at_) return 100ms;
    // A read that an outage held up says nothing of the backlog's size.
    const auto pause = std::clamp<clock::duration>(10 * provide(*store, by_system), 1s, 5s);
    provide_at_ = clock::now() + pause;
    return in_a_hurry ? 100ms : std::chrono::ceil<std::chrono::milliseconds>(pause);
  }

  std::atomic<bool> is_closing = false;
  std::atomic<bool> has_allocations = false;

 private:
  void note_removals(const std::vector<pool_record>& pools) {
    const auto before = std::exchange(removed_at_, {});
    for (const auto& pool : pools) {
      if (pool.state == "removing")
        removed_at_[pool.name] = before.contains(pool.name) ? before.at(pool.name) : clock::now();
    }
  }

  // For as long as `pool rm` may be waiting.
  [[nodiscard]] bool is_hurried(const pool_record& pool) const {
    return removed_at_.contains(pool.name) && clock::now() < removed_at_.at(pool.name) + 20s;
  }

  // The store is told if the pool cannot be used. Its allocations are still followed, if the batch
  // system can be asked at all.
  const batch::system* take_on(store::client& store, const pool_record& pool) {
    if (!pool.refusal.empty() && pool.allocations.empty()) return nullptr;
    const batch::system* system = nullptr;
    try {
      auto name = pool.system;
      if (!brokers_.contains(name)) {
        auto made = std::make_unique<broker>(office_, name);
        name = made->system_clerk().system().name();
        brokers_.try_emplace(name, std::move(made));
      }
      system = &brokers_[name]->system_clerk().system();
      static_cast<void>(system->check(pool.arguments));
      if (!has_relay_ && (pool.max_nodes || !pool.allocations.empty())) start_relay();
    } catch (const invalid_input& problem) {
      refused_.insert(pool.name);
      if (pool.refusal.empty())
        store::answer_pool(store, pool, pool.system, formats::printable(problem.what()));
    }
    return system;
  }

  void start_relay() {
    open_relay(office_.where, office_.folder, office_.description().relay_port);
    has_relay_ = true;
  }

  // Returns whether the pools are to be read again before anything is decided.
  bool survey(store::client& store, broker& system, std::vector<const pool_record*> pools,
              bool may_hasten) {
    std::erase_if(pools, [this](const auto* pool) { return refused_.contains(pool->name); });
    auto& last = surveys_[&system];
    if (const auto present = allocations_in(pools);
        std::exchange(last.allocations, present) != present)
      last.pause = shortest_survey_pause;
    const auto is_due = [&](const pool_record* pool) {
      const double longest = pool->allocations.empty() ? longest_survey_pause : 60;
      const double usual = may_hasten ? std::min(last.pause, longest) : longest;
      return pool->answered != pool->request || last.at == clock::time_point() ||
             clock::now() - last.at >
                 std::chrono::duration<double>(pool->survey_interval.value_or(usual));
    };
    if (std::ranges::none_of(pools, is_due)) return false;
    auto& office = system.system_clerk();
    std::vector<batch::census> all;
    std::string problem;
    try {
      all = office.survey();
    } catch (const error& failure) {
      problem = formats::printable(failure.what());
    }
    last.at = clock::now();
    last.pause =
        problem.empty() ? std::min(2 * last.pause, longest_survey_pause) : longest_survey_pause;
    for (const auto* pool : pools) {
      const auto named = office.system().check(pool->arguments);
      store::note_census(store, pool->name, census_of(named.empty() ? pool->partition : named, all),
                         problem);
      if (pool->answered != pool->request)
        store::answer_pool(store, *pool, office.system().name(), "");
    }
    return true;
  }

  bool attend(store::client& store, broker& system, const std::vector<const pool_record*>& pools,
              bool is_excused) {
    std::vector<allocation_record> all;
    bool has_released = false;
    bool in_a_hurry = is_closing;
    for (const auto* pool : pools) {
      in_a_hurry = in_a_hurry || is_hurried(*pool);
      for (const auto& one : pool->allocations) {
        if (is_closing && one.state < allocation_state::releasing)
          has_released |= store::release_allocation(store, one.id, false);
        if (one.state != allocation_state::wanted) all.push_back(one);
      }
    }
    if (is_excused) system.excuse(all);
    if (has_released) return true;
    const auto silence = system.follow(all, in_a_hurry);
    for (const auto* pool : pools) {
      if (silence && *silence != pool->silence) store::note_silence(store, pool->name, *silence);
    }
    // A batch system that is in trouble is not to be asked more often.
    return !in_a_hurry && survey(store, system, pools, silence ? silence->empty() : all.empty());
  }

  // Returns how long it took to read the backlog.
  clock::duration provide(store::client& store,
                          const std::map<std::string, std::vector<const pool_record*>>& by_system) {
    const auto began = clock::now();
    // In this order, so that tasks which a node has just taken are not missed on both.
    auto backlog = store::read_backlog(store);
    // Nodes are taken to see the folders that their head does.
    std::erase_if(backlog, [](const store::waiting_tasks& waiting) {
      const auto& folder = waiting.asks.folder;
      return !folder.path.empty() && !data::can_work_in(folder.path, folder.mark);
    });
    for (auto& waiting : backlog) waiting.asks.folder = {};
    const auto pools = store::read_pools(store);
    const auto hosts =
        backlog.empty() ? std::vector<store::host_record>() : store::read_hosts(store);
    const auto cost = clock::now() - began;
    for (const auto& [name, own] : by_system) {
      for (const auto* known : own) {
        const auto pool = std::ranges::find(pools, known->name, &pool_record::name);
        if (pool == pools.end() || pool->answered != pool->request || is_closing ||
            refused_.contains(pool->name))
          continue;
        auto demands = planning::demands_on(*pool, pools, hosts, backlog);
        if (!has_relay_ && !demands.demands.empty()) start_relay();
        has_allocations = has_allocations || !demands.demands.empty();
        purchasers_[pool->name].provide(store, *brokers_.at(name), *pool, std::move(demands));
      }
    }
    return cost;
  }

  head_office office_;
  std::function<void(readings)> on_news_;
  readings posted_;
  std::map<std::string, std::unique_ptr<broker>> brokers_;  // by system
  std::map<const broker*, last_survey> surveys_;
  std::map<std::string, purchaser> purchasers_;  // by pool
  std::map<std::string, clock::time_point> removed_at_;
  std::set<std::string> refused_;  // at this look
  clock::time_point provide_at_;
  bool has_relay_ = false;
  bool had_store_ = false;
};

steward::steward(head_office office, std::function<void(readings)> on_news)
    : rounds_(std::make_shared<rounds>(std::move(office), std::move(on_news))),
      duty_([shared = rounds_] { return shared->look(); }) {}

void steward::call() const { duty_.call(); }

void steward::close() const {
  rounds_->is_closing = true;
  if (has_allocations()) call();
}

bool steward::has_allocations() const { return rounds_->has_allocations; }

}  // namespace faust::agent
