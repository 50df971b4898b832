#include "framework/condor/rows.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "advert/steps.hpp"
#include "framework/condor/quoting.hpp"
#include "framework/data/folder_mark.hpp"
#include "framework/formats/text.hpp"
#include "framework/job/inputs.hpp"

namespace faust::condor {

std::vector<std::string> shown_command(const settings& own) {
  const auto& arguments = own[key::arguments];
  auto words = arguments.find("$$(") == std::string::npos ? parse_arguments(arguments)
                                                          : std::vector{arguments};
  words.insert(words.begin(), own[key::executable]);
  return words;
}

store::job_id outlook::next_id(std::size_t expected) {
  if (store_ == nullptr) return ++imagined_;
  if (ids_.empty()) {
    ids_ = store::reserve_ids(*store_, expected + 1);
    std::ranges::sort(ids_, std::greater<>());
  }
  const auto id = ids_.back();
  ids_.pop_back();
  return id;
}

std::string outlook::pool_for(const shape& task) {
  if (store_ == nullptr) return task.batch_system;
  if (!pools_) pools_ = store::read_pools(*store_);
  const auto is_head = [&](const std::string& name) {
    const auto head = std::ranges::find(hosts_, name, &store::host_record::name);
    return name == task.batch_host ||
           (head != hosts_.end() && head->description.contains("url") &&
            head->description.at("url").find(task.batch_host) != std::string::npos);
  };
  for (const auto& pool : *pools_) {
    if (pool.system == task.batch_system && (task.batch_host.empty() || is_head(pool.host)) &&
        (task.batch_queue.empty() || pool.partition == task.batch_queue))
      return pool.name;
  }
  throw invalid_input(formats::printable(
      fmt::format("grid_resource: there is no such pool; add it with `faust pool add {}{}{}`",
                  task.batch_system, task.batch_host.empty() ? "" : " --via " + task.batch_host,
                  task.batch_queue.empty() ? "" : " --partition " + task.batch_queue)));
}

row_maker::row_maker(std::string folder, const terms& given, outlook& store)
    : folder_(std::move(folder)),
      mark_(data::mark_of(folder_)),
      given_(given),
      store_(store),
      may_travel_(job::may_travel(folder_, given.hosts, store.hosts())) {}

// A checkpoint that is to move between hosts has to be told from the other files in its folder.
void row_maker::settle_transfer(proc& task) const {
  auto& mode = task.common.transfer;
  if (mode == "if_needed" && !may_travel_ && task.common.kind != universe::grid) {
    mode.clear();
    if (!task.own[key::executable].starts_with('/'))
      task.own.set(key::executable, path_in(task.own[key::folder], task.own[key::executable]));
  }
  if (mode == "if_needed" && task.own.has(key::checkpoints)) mode = "yes";
  task.own.set(key::transfer, mode);
}

store::new_job row_maker::task_row(const shape& common, const settings& own) const {
  store::new_job row;
  row.command = shown_command(own);
  row.condor = own.packed();
  row.folder = folder_;
  row.folder_mark = mark_;
  row.name = formats::printable(common.name, 200);
  row.needs = common.needs;
  row.hosts = given_.hosts;
  row.requirements = common.requirements;
  row.preference = common.rank;
  row.attributes = common.attributes;
  row.is_nice = common.is_nice || (given_.is_nice && !common.is_gang());
  row.priority = common.priority != 0 ? common.priority : given_.priority;
  row.walltime = common.estimate > 0 ? common.estimate : given_.estimate;
  row.time_limit = common.time_limit;
  row.throttle = common.is_gang() ? 0 : common.throttle;
  row.submitted_held = common.is_held;
  row.exports_environment = common.inherits;
  row.is_mpi = common.kind == universe::mpi;
  row.output = own[key::output];
  row.error_output = own[key::error];
  if (own.has(key::checkpoint_exit) || own.has(key::checkpoints))
    row.checkpoints =
        own.has(key::checkpoints) ? own.list(key::checkpoints) : std::vector<std::string>{"."};
  if (common.kind == universe::grid)
    row.hosts = {std::string(store::batch_prefix) + store_.pool_for(common)};
  if (common.kind == universe::local) {
    row.hosts = {given_.home};
    row.is_nice = false;
    // In a class of their own, so that many of them hold up no step.
    row.attributes = "[JobUniverse = 12]";
  } else if (common.transfer.empty()) {
    row.must_see = {folder_, mark_, store::machine_name()};
  }
  return row;
}

store::new_job row_maker::step_row(store::job_role role, const std::string& file) const {
  store::new_job row;
  row.command = {given_.program, step_flag, file};
  row.folder = folder_;
  row.needs = {0, 0, 0, {}};
  row.hosts = {given_.home};
  row.role = role;
  row.priority = given_.priority;
  if (role == store::job_role::overseer) row.first_index = -1;
  return row;
}

}  // namespace faust::condor
