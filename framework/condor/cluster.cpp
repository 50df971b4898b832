#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "framework/condor/rows.hpp"
#include "framework/condor/transfer.hpp"
#include "framework/condor/user_log.hpp"
#include "framework/formats/table.hpp"
#include "framework/formats/text.hpp"
#include "framework/job/draft.hpp"

namespace faust::condor {
namespace {

namespace fs = std::filesystem;

/// Neighbouring tasks of one shape. A setting is kept for each only once it has differed.
class alike_tasks {
 public:
  explicit alike_tasks(const proc& first) : first_(first), items_(first.item_names.size()) {}

  [[nodiscard]] bool takes(const proc& task) const {
    return task.common == first_.common && task.item_names == first_.item_names;
  }

  void add(const proc& task) {
    for (const auto* some : {&task.own, &std::as_const(first_).own}) {
      for (const auto& [name, value] : some->all()) {
        if (!varying_.contains(name) && task.own[name] != first_.own[name])
          varying_[name].assign(count_, first_.own[name]);
      }
    }
    for (auto& [name, values] : varying_) values.push_back(task.own[name]);
    for (std::size_t n = 0; n < items_.size(); ++n) items_[n].push_back(task.item_values[n]);
    ++count_;
  }

  [[nodiscard]] store::new_job row(const row_maker& maker) const {
    return first_.where.blame("", [&] {
      auto made = maker.task_row(first_.common, first_.own);
      made.positions = {{0, static_cast<store::position>(count_)}};
      add_columns(made);
      if (!first_.common.transfer.empty())
        list_inputs(made, store::parameter_table(made.parameters, made.columns.size()));
      return made;
    });
  }

 private:
  void add_columns(store::new_job& made) const {
    formats::table cells;
    cells.columns = first_.item_names;
    for (const auto& [name, values] : varying_)
      cells.columns.push_back(std::string(column_prefix) + name);
    if (cells.columns.empty()) return;
    for (; cells.rows < count_; ++cells.rows) {
      for (const auto& values : items_) cells.cells.append(values[cells.rows]).push_back('\0');
      for (const auto& [name, values] : varying_)
        cells.cells.append(values[cells.rows]).push_back('\0');
    }
    made.parameters = job::chunks_of(cells);
    made.columns = std::move(cells.columns);
    const auto shown = [](const char* name) {
      return fmt::format("{{{}{}}}", column_prefix, name);
    };
    if (varying_.contains(key::executable)) made.command[0] = shown(key::executable);
    if (varying_.contains(key::arguments)) made.command = {made.command[0], shown(key::arguments)};
    if (varying_.contains(key::output)) made.output = shown(key::output);
    if (varying_.contains(key::error)) made.error_output = shown(key::error);
  }

  proc first_;
  std::size_t count_ = 0;
  std::vector<std::vector<std::string>> items_;
  std::map<std::string, std::vector<std::string>> varying_;
};

/// As condor_submit's. Many tasks name the same files, so it remembers the last of each kind.
class file_checks {
 public:
  void check(const proc& task) {
    const auto& own = task.own;
    expect(task, "initialdir", own[key::folder], true);
    if (!task.checks_files) return;
    if (own.has(key::sends_executable)) expect(task, "executable", own[key::executable], false);
    if (own.has(key::input))
      expect(task, "input", path_in(own[key::folder], own[key::input]), false);
    if (own.has(key::log)) expect(task, "log", fs::path(own[key::log]).parent_path(), true);
  }

 private:
  void expect(const proc& task, const char* command, const std::string& path, bool is_folder) {
    if (std::exchange(last_[command], path) == path || path.find("$$(") != std::string::npos)
      return;
    std::error_code absent;
    if (const auto status = fs::status(path, absent);
        fs::exists(status) && fs::is_directory(status) == is_folder)
      return;
    task.where.refuse(fmt::format("{}: there is no {} {}; make it, or mend the name", command,
                                  is_folder ? "folder" : "file", formats::printable(path)));
  }

  std::map<std::string_view, std::string> last_;
};

}  // namespace

cluster draft_cluster(const submit_file& file, submit_context context, store::job_id id,
                      const terms& given, outlook& store, notes& noted) {
  const row_maker maker(context.folder, given, store);
  context.next_cluster = [&, is_first = true]() mutable {
    return std::exchange(is_first, false) ? id : store.next_id();
  };
  cluster made;
  std::optional<alike_tasks> run;
  file_checks files;
  const auto end_run = [&] {
    if (!run) return;
    auto& row = made.job.rows.emplace_back(run->row(maker));
    row.first_index = made.tasks - row.size();
  };
  const double now = wall_clock();
  file.run(context, noted, [&](proc task) {
    maker.settle_transfer(task);
    files.check(task);
    if (task.own.has(key::ad))
      task.own.set_number(key::submitted_at, static_cast<std::int64_t>(now));
    if (made.tasks > 0 && made.is_gang != task.common.is_gang())
      task.where.refuse(
          "a gang's file cannot queue other jobs too; give those a file of their own");
    made.is_gang = task.common.is_gang();
    made.needs_minding |= task.own.has(key::transfer) || task.own.has(key::has_periodic_policy);
    if (!run || !run->takes(task)) {
      end_run();
      run.emplace(task);
    }
    run->add(task);
    task.own.set_number(key::index, made.tasks++);
    if (task.own.has(key::log))
      made.job.events[task.own[key::log]] += submitted_event(task.own, now);
  });
  end_run();
  for (auto& row : made.job.rows) {
    row.is_array = made.tasks > 1 || made.is_gang || made.needs_minding || !row.columns.empty();
    if (made.is_gang) row.gang_size = static_cast<int>(made.tasks);
  }
  return made;
}

}  // namespace faust::condor
