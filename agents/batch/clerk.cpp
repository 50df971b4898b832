#include "agents/batch/clerk.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "advert/bytes.hpp"
#include "advert/location.hpp"
#include "advert/process.hpp"
#include "agents/batch/dossier.hpp"
#include "framework/deploy/programs.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"

namespace faust::agent {
namespace {

using namespace std::chrono_literals;
using batch::words;

constexpr auto shortest_pause = 2s;
constexpr std::size_t most_output = std::size_t{256} << 20U;

std::chrono::milliseconds patience() {
  const auto seconds = formats::real_within(
      store::environment_variable("FAUST_BATCH_TIMEOUT").value_or(""), 0.1, 3600);
  return std::chrono::ceil<std::chrono::milliseconds>(
      std::chrono::duration<double>(seconds.value_or(30)));
}

std::string value_in(const words& environment, const std::string& name) {
  const auto found = std::ranges::find_if(
      environment, [&](const auto& one) { return one.starts_with(name + "="); });
  return found == environment.end() ? "" : found->substr(name.size() + 1);
}

// Sites often put their batch system on PATH in a profile, which a command over SSH does not read.
words login_environment() {
  const std::string mark = "faust-environment";
  try {
    const auto said = command_runner(patience())
                          .run({"bash", "-lc", "printf '\\0" + mark + "\\0'; exec env -0"}, "/");
    const auto all = store::unpack(said.out);
    const auto start = std::ranges::find(all, mark);
    return {start + (start == all.end() ? 0 : 1), all.end()};
  } catch (const error&) {
    return {};
  }
}

const batch::system* system_in(const words& environment, const std::string& name) {
  for (const auto* one : batch::all_systems()) {
    const auto is_there = [&](const auto& program) {
      return !deploy::find_on_path(program, value_in(environment, "PATH")).empty();
    };
    if ((name.empty() || one->name() == name) && std::ranges::all_of(one->programs(), is_there))
      return one;
  }
  return nullptr;
}

// If FAUST itself runs in a batch job, nothing of that job may reach a new one.
bool is_left_out(const std::string& variable, bool is_in_a_job) {
  const auto name = variable.substr(0, variable.find('='));
  const auto is_among = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, name) > 0;
  };
  return name.starts_with("FAUST_") || name.starts_with("SSH_") ||
         is_among({"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL",
                   "ZE_AFFINITY_MASK", "PGPASSWORD"}) ||
         (is_in_a_job && is_among({"TMPDIR", "TMP"})) ||
         std::ranges::any_of(batch::all_systems(),
                             [&](const auto* one) { return one->is_stale(name); });
}

}  // namespace

clerk::clerk(const std::string& system_name, std::filesystem::path folder)
    : folder_(std::move(folder)) {
  const auto programs =
      system_name.empty()
          ? "sbatch or qsub"
          : "all of " + formats::joined(batch::system_named(system_name).programs(), ", ");
  auto environment = store::current_environment();
  if (system_in(environment, system_name) == nullptr) environment = login_environment();
  system_ = system_in(environment, system_name);
  if (system_ == nullptr) {
    throw invalid_input(
        fmt::format("{} does not have {} on PATH, not even in a login shell; name the cluster's "
                    "head node with --via",
                    store::machine_name(), programs));
  }
  const bool is_in_a_job = !(value_in(environment, "SLURM_JOB_ID") +
                             value_in(environment, "PBS_JOBID") + value_in(environment, "JOB_ID"))
                                .empty();
  std::erase_if(environment, [&](const auto& variable) {
    return is_left_out(variable, is_in_a_job) ||
           (variable.starts_with("BASH_FUNC_") && !system_->passes_line_ends());
  });
  commands_ = std::make_unique<command_runner>(patience(), std::move(environment), most_output);
  // A bundled C library cannot look up a user in LDAP, and $USER may be another's.
  const auto said = commands_->run({"id", "-un"}, "/");
  user_ =
      said.exit_code == 0 ? std::string(formats::trimmed(said.out)) : std::to_string(::getuid());
}

batch::runner clerk::runner() {
  return [this](const words& command) -> batch::reply {
    try {
      auto [exit_code, out, err] = commands_->run(command, folder_);
      return {exit_code, std::move(out), std::move(err)};
    } catch (const error& problem) {
      throw error(command.at(0) + " " + problem.what());
    }
  };
}

std::vector<batch::listed_job> clerk::list() {
  try {
    auto jobs = system_->list(runner(), user_);
    pause_ = std::clamp<clock::duration>(std::exchange(has_failed_, false) ? 0s : 2 * pause_,
                                         shortest_pause, 1min);
    listed_at_ = clock::now();
    return jobs;
  } catch (const error&) {
    pause_ = std::clamp<clock::duration>(std::exchange(has_failed_, true) ? 2 * pause_ : 0s,
                                         2 * shortest_pause, 5min);
    listed_at_ = clock::now();
    throw;
  }
}

bool clerk::is_list_due(const std::string& situation, clock::time_point now) {
  if (std::exchange(situation_, situation) != situation && !has_failed_)
    pause_ = std::min<clock::duration>(pause_, shortest_pause);
  return now >= listed_at_ + pause_;
}

void clerk::hurry() { pause_ = std::min<clock::duration>(pause_, has_failed_ ? 4s : 300ms); }

void cancel_allocations(const std::filesystem::path& head_folder) {
  std::map<std::string, std::set<std::string>> tags;
  for (const auto& papers : dossier::all_of(head_folder)) {
    if (const auto terms = papers.terms()) tags[terms->system].insert(terms->tag);
  }
  for (const auto& [system, wanted] : tags) {
    try {
      clerk office(system, head_folder);
      words ids;
      for (const auto& job : office.list()) {
        if (wanted.contains(job.tag) && job.state != batch::listed_job::phase::ended)
          ids.push_back(job.id);
      }
      if (!ids.empty()) office.cancel(ids);
    } catch (const error& problem) {
      throw error(fmt::format("the batch jobs named {} may be left on {}: {}; cancel them there",
                              formats::joined({wanted.begin(), wanted.end()}, ", "),
                              store::machine_name(), problem.what()));
    }
  }
}

}  // namespace faust::agent
