#include <fmt/core.h>

#include <algorithm>
#include <faust/attribute.hpp>

#include "advert/hosts.hpp"
#include "framework/data/file_names.hpp"
#include "framework/data/gather.hpp"
#include "framework/flow/stage.hpp"
#include "framework/formats/text.hpp"
#include "framework/function/local.hpp"
#include "framework/replicated/copying.hpp"
#include "framework/replicated/own_station.hpp"

namespace faust::dataflow {
namespace {

using detail::future_access;

constexpr std::size_t most_stages = 1000;

bool is_for_tasks(std::string_view wanted) {
  using namespace attribute;
  const std::initializer_list<std::string_view> names{
      cores, memory,         gpus,    named_resources, hosts,   batch_queue, requirements,
      rank,  own_attributes, is_nice, time_limit,      retries, retry_delay};
  return std::ranges::count(names, wanted) > 0;
}

class stager {
 public:
  explicit stager(flow_terms& terms) : terms_(terms) {}

  void add(const detail::flow_stage& stage, std::size_t depth = 0) {
    if (depth + terms_.stages.size() >= most_stages)
      throw invalid_input("a flow may have 1,000 stages; persist() a part of it");
    auto own = stage.own;
    for (const auto& parent : stage.parents) {
      add(*parent, depth + 1);
      own.parents.push_back(terms_.stages.size() - 1);
    }
    if (stage.batches) own.batches = *stage.batches;
    if (stage.saving && stage.saving->state() != job::state::done) {
      awaited.push_back(future_access::make<std::int64_t>(stage.saving));
      own.inputs.push_back({next_snapshot(), stage.paths[0], true});
    } else {
      for (const auto& path : stage.paths)
        std::ranges::copy(inputs_for(path), std::back_inserter(own.inputs));
    }
    terms_.stages.push_back(std::move(own));
  }

  std::vector<future<std::int64_t>> awaited;

 private:
  std::string next_snapshot() { return fmt::format("{}/in/{}", terms_.folder, ++snapshots_); }

  const std::vector<input>& inputs_for(const std::string& path) {
    if (!known_.contains(path))
      known_[path] = data::is_replicated(path) ? snapshots_of(path) : copies_of(path);
    return known_[path];
  }

  std::vector<input> snapshots_of(const std::string& written) {
    const auto at = replicated::station_for_names();
    const auto pattern = data::replicated_path(written);
    std::vector<std::string> paths;
    if (data::has_wildcards(pattern)) {
      for (const auto& [name, file] : matches_of(at, pattern)) {
        if (name.find('/') == std::string::npos && !is_hidden("/" + name))
          paths.push_back(file.path);
      }
    } else {
      paths = {pattern};
    }
    std::vector<input> inputs;
    for (const auto& path : paths)
      at.names().snapshot(path, inputs.emplace_back(input{next_snapshot(), "fs:" + path}).snapshot);
    return inputs;
  }

  std::vector<input> copies_of(const std::string& pattern) {
    const auto found = data::gather(std::filesystem::current_path(), pattern);
    if (found.empty() && !std::filesystem::is_directory(pattern)) {
      throw not_found("there is no " + formats::in_quotes(pattern) +
                      " here; mend the name, or write fs: before that of a replicated file");
    }
    const bool is_folder = std::filesystem::is_directory(pattern);
    const bool is_glob = !std::filesystem::exists(pattern);
    const auto top = data::name_in_sandbox(std::filesystem::current_path(), pattern).size();
    std::vector<input> inputs;
    std::vector<store::file_entry> files;
    for (const auto& file : found) {
      const auto below = is_folder ? "/" + file.name.substr(top)
                         : is_glob ? "/" + std::filesystem::path(file.name).filename().native()
                                   : "";
      if (S_ISDIR(file.mode) || is_hidden(below)) continue;
      files.emplace_back(file).name =
          inputs.emplace_back(input{next_snapshot(), formats::printable(file.path)}).snapshot;
    }
    put_files(replicated::own_station(), files, "/", {});
    return inputs;
  }

  flow_terms& terms_;
  std::map<std::string, std::vector<input>> known_;
  int snapshots_ = 0;
};

std::shared_ptr<detail::call_state> start(const caller& calls, const flow_terms& terms,
                                          const std::vector<future<std::int64_t>>& awaited) {
  return future_access::state_of(awaited.empty()
                                     ? calls.async(drive, terms, std::vector<std::int64_t>())
                                     : calls.async(drive, terms, when_all(awaited)));
}

}  // namespace

flow_terms terms_for(const flow_options& options) {
  if (options.memory.bytes < 1'000'000) throw invalid_input("a flow's memory must be at least 1MB");
  if (options.split_size.bytes < 0) throw invalid_input("a split size cannot be negative");
  replicated::check_replicas(options.replicas, 1);
  flow_terms terms;
  terms.folder = fmt::format("{}{:016x}", data::flow_folder_prefix, store::random_token());
  terms.memory = options.memory.bytes;
  terms.split_size = options.split_size.bytes;
  terms.replicas = options.replicas;
  terms.overwrite = options.overwrite;
  return terms;
}

void aim_at(flow_terms& terms, const std::string& target) {
  terms.target = target.empty() ? terms.folder + "/kept" : data::replicated_path(target);
  if (target.empty()) return;
  if (!data::is_replicated(target)) {
    throw invalid_input(fmt::format(
        "a flow saves to a replicated folder, as it may outlast this program; write fs:{}, and "
        "fetch that with file_system::get()",
        terms.target));
  }
  const auto names = replicated::station_for_names().names();
  names.expect_writable(terms.target);
  names.expect_earlier_output(terms.target);
  if (!terms.overwrite && names.absent({terms.target}).empty()) {
    throw invalid_input(
        fmt::format("fs:{} is there already; choose another name, remove it with `faust fs rm -r`, "
                    "or ask to overwrite it",
                    terms.target));
  }
}

std::shared_ptr<detail::call_state> submit(const job::service& runs_on,
                                           const job::description& attributes,
                                           const detail::flow_stage& last, flow_terms terms) {
  job::description of_driver;
  // With a name it is a job of its own, whatever other flows are submitted beside it.
  of_driver.set_attribute(attribute::retries, 3).set_attribute(attribute::name, "flow");
  for (const auto& name : attributes.list_attributes()) {
    const auto values = attributes.get_vector_attribute(name);
    if (is_for_tasks(name)) terms.task_attributes[name] = values;
    if (!is_for_tasks(name) || name == attribute::hosts) of_driver.set_attribute(name, values);
  }
  auto at = replicated::station_for_names();
  // Decided once, so that a driver that runs again makes the same maps.
  for (const auto& host : store::read_hosts(*at.store)) terms.cores += host.capacity.cores;
  terms.cores = std::max<std::int64_t>(terms.cores, 1);
  try {
    stager stages(terms);
    stages.add(last);
    auto started = start(runs_on.with(of_driver), terms, stages.awaited);
    if (function::local::is_in_force()) return started;
    // It is committed from here on, and its folder lasts as long as it does.
    at.job = std::stoll(started->id());
    at.names().claim_flow_folder(terms.folder);
    return started;
  } catch (const invalid_input&) {
    if (at.names().absent({terms.folder}).empty()) at.names().remove(terms.folder, true);
    throw;
  }
}

}  // namespace faust::dataflow
