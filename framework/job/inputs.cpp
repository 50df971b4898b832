#include "framework/job/inputs.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "framework/condor/transfer.hpp"
#include "framework/data/file_names.hpp"
#include "framework/data/folder_mark.hpp"
#include "framework/data/gather.hpp"
#include "framework/formats/placeholders.hpp"
#include "framework/formats/text.hpp"
#include "framework/job/linked_program.hpp"

namespace faust::job {
namespace {

using formats::in_quotes;

constexpr std::int64_t most_tasks_with_own_inputs = 1'000'000;

struct wanted_input {
  std::string pattern;
  bool is_program = false;
};

/// The files for one task, or for all, by name.
class collection {
 public:
  explicit collection(store::new_job& job, const collection* common = nullptr)
      : job_(job), common_(common) {}

  void add(const std::string& folder, const wanted_input& input) {
    if (data::is_replicated(input.pattern) && !input.is_program)
      return add_replicated(input.pattern);
    struct stat status {};
    const auto path = std::filesystem::path(folder) / input.pattern;
    if (input.is_program && (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
                             ::access(path.c_str(), R_OK) != 0))
      return;
    auto found = data::gather(folder, input.pattern);
    if (found.empty() && job_.absent_input.empty()) job_.absent_input = input.pattern;
    for (auto& file : found) {
      if (input.is_program) file.name = data::program_in_sandbox(folder, input.pattern);
      data::take_digest(file, memory_folder(file));
      if (input.is_program && common_ == nullptr && !job_.shell && !job_.is_mpi)
        job_.program_files = linked_program(file);
      claim_name(file);
      files_.try_emplace(file.name, file);
    }
  }

  /// A program that finds its output's folder here may count on it.
  void add_if_folder(const std::string& folder, const std::string& output) {
    std::error_code absent;
    const auto name = data::name_in_sandbox(folder, output);
    if (!name.empty() && !data::is_replicated(output) &&
        std::filesystem::is_directory(std::filesystem::path(folder) / output, absent))
      files_.try_emplace(name, store::file_entry{name, S_IFDIR, 0, "", "", std::nullopt});
  }

  [[nodiscard]] bool empty() const { return files_.empty(); }

  store::listing finish() {
    std::vector<store::file_entry> entries;
    for (auto& [name, file] : files_) entries.push_back(std::move(file));
    return store::listing(std::move(entries));
  }

 private:
  // The task's agent reads the file when that starts. Its path is listed for the planner.
  void add_replicated(const std::string& pattern) {
    const auto path = data::replicated_path(pattern);
    if (!data::has_wildcards(path)) claim_name(data::name_in_sandbox("", pattern), "fs:" + path);
    files_.try_emplace(path, store::file_entry{path, 0, 0, "", "", std::nullopt});
  }

  static std::string memory_folder(const store::file_entry& file) {
    constexpr std::int64_t worth_it = std::int64_t{32} << 20U;
    return file.size < worth_it ? ""
                                : store::location::from_environment().agent_folder() / "digests";
  }

  // Each name at the top of a sandbox stands for one path.
  void claim_name(const store::file_entry& file) {
    if (file.is_folder() || file.name.starts_with(data::program_folder)) return;
    const auto top = file.name.substr(0, file.name.find('/'));
    const auto path = std::filesystem::path(file.path).lexically_normal().native();
    claim_name(top, path.substr(0, path.size() - (file.name.size() - top.size())));
  }

  void claim_name(const std::string& top, const std::string& source) {
    const auto& first = common_ != nullptr && common_->sources_.contains(top)
                            ? common_->sources_.at(top)
                            : sources_.try_emplace(top, source).first->second;
    if (first == source) return;
    throw invalid_input(
        fmt::format("--in: {} and {} would both be {} in a sandbox; rename one, or give the "
                    "folders that they are in",
                    formats::printable(first), formats::printable(source), in_quotes(top)));
  }

  store::new_job& job_;
  const collection* common_;
  std::map<std::string, std::string> sources_;
  std::map<std::string, store::file_entry> files_;
};

bool varies(const store::job_record& job, const std::string& text) {
  return job.is_array && formats::has_placeholder(text, job.columns);
}

void check_made_files(const store::new_job& job, const std::vector<std::string>& paths,
                      const char* option, const char* example, bool may_share_a_glob) {
  for (const auto& path : paths) {
    const bool is_kept_apart = may_share_a_glob && data::is_replicated(path);
    if (!is_kept_apart && !data::name_below(job.working_folder(), path)) {
      throw invalid_input(
          fmt::format("{}: {} is outside the task's folder, and a sandbox has nothing there; "
                      "name a path below it, or choose the folder with --cwd",
                      option, in_quotes(path)));
    }
    if (job.size() > 1 && job.gang_size == 0 && !varies(job, path) && !varies(job, job.subfolder) &&
        !(may_share_a_glob && data::has_wildcards(path)) &&
        !(is_kept_apart && path.ends_with('/'))) {
      throw invalid_input(
          fmt::format("{}: all {} tasks would make {}; put {{}} in the name, like {}", option,
                      job.size(), in_quotes(path), example));
    }
  }
}

void list_own_inputs(store::new_job& job, const store::parameter_table& parameters,
                     const std::vector<wanted_input>& inputs, const collection& common) {
  if (job.size() > most_tasks_with_own_inputs) {
    throw invalid_input(
        fmt::format("--in: at most {} tasks of a job can have files of their own; split the job",
                    most_tasks_with_own_inputs));
  }
  for (const auto& run : job.positions) {
    for (auto at = run.lo; at < run.hi; ++at) {
      const formats::bindings values{job.index_at(at), job.columns, parameters.row_at(at)};
      collection own(job, &common);
      for (const auto& [pattern, is_program] : inputs) {
        own.add(job.folder_below(formats::expand(job.subfolder, values)),
                {formats::expand(pattern, values), is_program});
      }
      if (!own.empty()) job.own_inputs.emplace_back(at, own.finish());
    }
  }
}

/// The names that parents declare, as far as it is worth comparing them.
class output_names {
 public:
  void add(const selected& some, const std::string& output) {
    constexpr std::size_t most = 100'000;
    const auto& row = *some.row;
    for (const auto& run : row.positions) {
      for (auto at = std::max(run.lo, some.tasks.lo);
           at < std::min(run.hi, some.tasks.hi) && makers_.size() < most; ++at) {
        if (row.gang_size > 0 && at > 0 && !varies(row, output)) return;
        const auto path = varies(row, output)
                              ? formats::expand(output, {row.index_at(at), row.columns, {}})
                              : output;
        claim(data::name_in_sandbox(row.working_folder(), path), {&row, at});
      }
    }
  }

 private:
  using maker = std::pair<const store::job_record*, store::position>;

  static std::string describe(const maker& task) {
    const auto& row = *task.first;
    return row.id > 0
               ? "job " + task_id(row, task.second)
               : "the new job " +
                     in_quotes(row.name.empty() ? formats::joined(row.command, " ") : row.name);
  }

  void claim(const std::string& name, const maker& task) {
    const auto& first = makers_.try_emplace(name, task).first->second;
    if (first.first->id == task.first->id && first.second == task.second) return;
    if (first.first->id > 0 && first.first->leader != task.first->leader &&
        !task.first->name.empty() && first.first->name == task.first->name) {
      throw invalid_input(fmt::format(
          "two parents make {}: {} and {}, which are both named {}. If one is of an earlier run, "
          "`faust purge` it, or give the other's id",
          in_quotes(name), describe(first), describe(task), in_quotes(task.first->name)));
    }
    throw invalid_input(
        fmt::format("two parents make {}: {} and {}. A child gets their files in one folder, so "
                    "give each its own name, like tile-{{}}.png",
                    in_quotes(name), describe(first), describe(task)));
  }

  std::map<std::string, maker> makers_;
};

bool sees_by_mark(const store::host_record& host, const std::string& folder) {
  return std::ranges::any_of(host.monitor, [&](const auto& attribute) {
    const auto& [name, path] = attribute;
    if (!name.starts_with("directory.") || !name.ends_with(".path") ||
        !data::name_below(path, folder))
      return false;
    const auto mark = host.monitor.find(name.substr(0, name.rfind('.')) + ".mark");
    return mark != host.monitor.end() && data::is_same_folder(mark->second, data::mark_of(path));
  });
}

bool sees(const store::host_record& host, const std::string& folder) {
  return (host.machine == store::machine_name() && !host.description.contains("remote")) ||
         sees_by_mark(host, folder);
}

}  // namespace

bool may_travel(const std::string& folder, const std::vector<std::string>& allowed,
                const std::vector<store::host_record>& hosts) {
  return std::ranges::any_of(hosts, [&](const auto& host) {
    const bool runs_nothing = host.state == "up" && host.capacity.cores == 0;
    // Nodes are taken to see the folders that their head names.
    const bool has_nodes = std::ranges::any_of(host.pools, [&](const std::string& pool) {
      return host.is_among(allowed) ||
             std::ranges::count(allowed, pool) +
                     std::ranges::count(allowed, std::string(store::batch_prefix) + pool) >
                 0;
    });
    return has_nodes ? !sees_by_mark(host, folder)
                     : host.is_among(allowed) && !runs_nothing && !sees(host, folder);
  });
}

void list_inputs(store::new_job& job) {
  check_made_files(job, job.outputs, "--out", "tile-{}.png", true);
  check_made_files(job, job.checkpoints, "--checkpoint", "state-{}.bin", false);
  list_inputs(job, [&] { return store::parameter_table(job.parameters, job.columns.size()); });
}

void list_inputs(store::new_job& job, const std::function<store::parameter_table()>& parameters) {
  job.folder_mark = data::mark_of(job.folder);
  if (!job.condor.empty()) return condor::list_inputs(job, parameters());
  std::vector<wanted_input> inputs;
  for (const auto& pattern : job.inputs) inputs.push_back({pattern, false});
  // Listing a program for each task would cost a large array its laziness.
  if (const auto program = data::own_program(job.command[0], job.shell);
      program && !job.function &&
      (job.size() <= 10'000 || !(varies(job, *program) || varies(job, job.subfolder))))
    inputs.push_back({*program, true});

  collection common(job);
  std::vector<wanted_input> varying;
  for (const auto& input : inputs) {
    if (varies(job, input.pattern) || varies(job, job.subfolder)) {
      varying.push_back(input);
    } else {
      const formats::bindings none{0, job.columns, std::vector<std::string>(job.columns.size())};
      common.add(
          job.working_folder(),
          {job.is_array ? formats::expand(input.pattern, none) : input.pattern, input.is_program});
    }
  }
  for (const auto& output : job.outputs) common.add_if_folder(job.working_folder(), output);
  if (!common.empty()) job.common_inputs = std::make_shared<const store::listing>(common.finish());
  if (!varying.empty()) list_own_inputs(job, parameters(), varying, common);
}

void check_replicated_files(const store::file_names& names, const store::new_job& job,
                            bool has_parents) {
  std::vector<std::string> paths;
  const auto add_from = [&](const store::listing& inputs) {
    for (const auto& file : inputs.files) {
      if (data::is_replicated_input(file) && !data::has_wildcards(file.name))
        paths.push_back(file.name);
    }
  };
  if (job.common_inputs) add_from(*job.common_inputs);
  for (const auto& [at, inputs] : job.own_inputs) add_from(inputs);
  if (const auto absent = names.absent(paths); !absent.empty() && !has_parents) {
    throw invalid_input(
        "--in: there is no fs:" + absent[0] +
        "; put it there with `faust fs put`, or add the job that makes it with --after");
  }
  for (const auto& output : job.outputs) {
    if (!data::is_replicated(output)) continue;
    const auto path = data::replicated_path(output);
    if (data::has_wildcards(path.substr(0, path.rfind('/'))))
      throw invalid_input("--out: only the last name of fs:" + path +
                          " can have wildcards; name its folder");
    names.expect_writable(path);
  }
}

void check_parents_outputs(const selection& parents) {
  output_names names;
  for (const auto& some : parents) {
    for (const auto& output : some.row->outputs) {
      // What depends on a row's cells, or is a glob, shows only when the tasks have run.
      if (!data::has_wildcards(output) && !data::is_replicated(output) &&
          (some.row->columns.empty() || !varies(*some.row, output)))
        names.add(some, output);
    }
  }
}

std::vector<const store::file_entry*> plan_travel(const std::vector<store::new_job*>& jobs,
                                                  const std::vector<store::host_record>& hosts,
                                                  bool store_is_here) {
  constexpr std::int64_t largest_snapshot = std::int64_t{64} << 20U;
  std::int64_t room = std::int64_t{1} << 30U;
  std::vector<const store::file_entry*> deposits;
  std::set<std::string_view> digests;
  const auto deposit = [&](const store::listing& inputs) {
    for (const auto& file : inputs.files) {
      const bool fits = !store_is_here || file.size <= std::min(largest_snapshot, room);
      if (file.size == 0 || !fits || !digests.insert(file.digest).second) continue;
      deposits.push_back(&file);
      room -= file.size;
    }
  };
  std::map<std::pair<std::string, std::vector<std::string>>, bool> known;
  const auto travels = [&](const std::string& folder, const std::vector<std::string>& allowed) {
    const auto [answer, is_new] = known.try_emplace({folder, allowed}, false);
    if (is_new) answer->second = may_travel(folder, allowed, hosts);
    return answer->second;
  };
  for (auto* job : jobs) {
    job->travels = travels(job->folder, {});  // its children may, even if it cannot
    if (job->condor.empty() && !data::names_replicated_files(*job) &&
        !travels(job->folder, job->hosts))
      continue;
    if (job->common_inputs) deposit(*job->common_inputs);
    for (const auto& [at, inputs] : job->own_inputs) deposit(inputs);
  }
  return deposits;
}

}  // namespace faust::job
