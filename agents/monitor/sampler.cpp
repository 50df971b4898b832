#include "agents/monitor/sampler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <faust/error.hpp>

#include "advert/descriptor.hpp"
#include "advert/process.hpp"
#include "agents/monitor/directories.hpp"
#include "agents/monitor/gpus.hpp"
#include "agents/monitor/machine.hpp"
#include "agents/monitor/network.hpp"
#include "agents/monitor/probes.hpp"
#include "agents/monitor/speed.hpp"
#include "agents/monitor/timetable.hpp"
#include "framework/deploy/programs.hpp"
#include "framework/formats/text.hpp"

namespace faust::agent {
namespace {

using std::chrono::steady_clock;
constexpr double usual_interval = 30;
constexpr std::chrono::seconds benchmark_delay{1};

steady_clock::duration interval_of(const hostfiles::host& whom, std::optional<double> own = {}) {
  const double seconds = own.value_or(whom.interval.value_or(usual_interval));
  return std::chrono::duration_cast<steady_clock::duration>(
      std::chrono::duration<double>(std::max(seconds, 0.001)));
}

readings speed_reading(std::optional<double> speed) {
  if (!speed) return {};
  auto text = fmt::format("{:.6f}", *speed);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return {{"speed", text}};
}

chore machine_chore(const hostfiles::host& whom) {
  return {"",
          [meter = network_meter()]() mutable {
            auto found = measure_machine();
            found.merge(
                meter.rates(store::read_file("/proc/net/dev").value_or(""), steady_clock::now()));
            return found;
          },
          interval_of(whom)};
}

void add_speed_chores(std::vector<chore>& chores, const std::filesystem::path& folder) {
  chores.push_back({"", [=] { return speed_reading(remembered_speed(folder)); }, std::nullopt});
  chores.push_back({"",
                    [=] {
                      if (remembered_speed(folder)) return readings{};
                      const double speed = measure_speed();
                      remember_speed(folder, speed);
                      return speed_reading(speed);
                    },
                    std::nullopt, benchmark_delay});
}

std::vector<hostfiles::directory> directories_of(const hostfiles::host& whom,
                                                 const std::filesystem::path& agent_folder) {
  auto all = whom.directories;
  const auto imply = [&](const std::string& name, const std::string& path) {
    if (path.empty() || std::ranges::count(all, name, &hostfiles::directory::name) > 0) return;
    all.emplace_back().name = name;
    all.back().path = path;
  };
  imply("agent", agent_folder);
  imply("home", store::environment_variable("HOME").value_or(""));
  for (auto& each : all) each.path = expanded(each.path);
  return all;
}

chore directory_chore(const hostfiles::host& whom, const hostfiles::directory& folder) {
  return {"directory." + folder.name + ".",
          [path = folder.path] {
            if (const auto obstacle = obstacle_at(path); !obstacle.empty())
              throw error(formats::printable(path) + " " + obstacle);
            return measure_directory(path);
          },
          interval_of(whom, folder.interval),
          {},
          formats::printable(folder.path) + " does not answer; is its file server down?"};
}

bool has_gpus(const hostfiles::host& whom) {
  return whom.gpus ? *whom.gpus != "0" : !usable_gpus().empty();
}

void drop_empty_quotas(readings& all) {
  constexpr std::string_view suffix = "total";
  for (auto at = all.begin(); at != all.end();) {
    const auto& [name, value] = *at;
    if (name.ends_with(".quota_total") && value == "0") {
      all.erase(name.substr(0, name.size() - suffix.size()) + "used");
      at = all.erase(at);
    } else {
      ++at;
    }
  }
}

}  // namespace

struct sampler::state {
  readings described;
  std::shared_ptr<command_runner> runner;
  std::shared_ptr<timetable> rounds;
};

sampler::sampler(hostfiles::host description, std::filesystem::path agent_folder,
                 std::function<void()> on_sample, std::chrono::milliseconds patience)
    : state_(std::make_shared<state>()) {
  const auto whom = std::move(description);
  const auto folder = std::move(agent_folder);
  const auto runner = state_->runner = std::make_shared<command_runner>(patience);
  state_->described = speed_reading(whom.speed);

  std::vector<chore> chores{machine_chore(whom)};
  if (!whom.speed) add_speed_chores(chores, folder);
  for (const auto& each : directories_of(whom, folder)) {
    const auto& prefix = chores.emplace_back(directory_chore(whom, each)).prefix;
    state_->described[prefix + "path"] = each.path;
    if (!each.shared.empty()) state_->described[prefix + "shared"] = each.shared;
  }
  if (has_gpus(whom) && !deploy::find_on_path("nvidia-smi").empty())
    chores.push_back({"gpu.", [runner] { return measure_gpus(*runner); }, interval_of(whom)});
  // Last, so that they replace our own measures for as long as they work.
  for (const auto& each : probes_of(whom)) {
    chores.push_back({each.kind + "." + each.name + ".",
                      [runner, each] {
                        return readings{{each.measure, std::to_string(each.run(*runner))}};
                      },
                      interval_of(whom, each.interval)});
  }
  state_->rounds = std::make_shared<timetable>(std::move(chores), std::move(on_sample), patience);
  state_->rounds->start();
}

sampler::~sampler() {
  state_->rounds->stop();
  state_->runner->stop();
}

std::map<std::string, std::string> sampler::latest() const {
  auto all = state_->rounds->latest();
  all.insert(state_->described.begin(), state_->described.end());
  drop_empty_quotas(all);
  return all;
}

}  // namespace faust::agent
