#include "framework/condor/transfer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "framework/data/file_names.hpp"
#include "framework/data/gather.hpp"
#include "framework/formats/text.hpp"

namespace faust::condor {
namespace {

namespace fs = std::filesystem;

std::string joined(const std::string& above, const std::string& name) {
  return above.empty() || name.empty() ? above + name : above + "/" + name;
}

// What a listed path is called on the other side: nothing, if only a folder's contents go.
std::string landing_name(const settings& task, const std::string& path) {
  if (task.has(key::keeps_paths) && !path.starts_with('/')) {
    if (const auto name = data::name_below("/sandbox", path)) return *name;
  }
  const auto last = last_name_of(path);
  return path.ends_with('/') || last == "." || last == ".." ? "" : last;
}

class sandbox {
 public:
  explicit sandbox(const settings& task) : task_(task) {
    if (task.has(key::sends_executable))
      add("executable", task[key::executable], last_name_of(task[key::executable]), 0755);
    if (task.has(key::input)) add("input", task[key::input], last_name_of(task[key::input]), 0);
    for (const auto& path : task.list(key::inputs))
      add("transfer_input_files", path, landing_name(task, path), 0);
  }

  store::listing listed() && {
    std::vector<store::file_entry> entries;
    for (auto& [name, file] : files_) entries.push_back(std::move(file));
    return store::listing(std::move(entries));
  }

 private:
  void add(const char* command, const std::string& path, const std::string& name, int mode) {
    const auto whole = path_in(task_[key::folder], path);
    if (std::error_code absent; !fs::exists(whole, absent)) {
      if (task_[key::transfer] != "yes") return;
      throw invalid_input(fmt::format("{}: there is no {}; make it, or mend the name", command,
                                      formats::printable(whole)));
    }
    auto found = data::gather_as(name, whole);
    for (auto& file : found) {
      data::take_digest(file);
      file.mode |= mode;
      files_.insert_or_assign(std::string(file.name), std::move(file));
    }
  }

  const settings& task_;
  std::map<std::string, store::file_entry> files_;
};

bool varies(const store::new_job& row) {
  return std::ranges::any_of(std::array{key::folder, key::executable, key::input, key::inputs,
                                        key::keeps_paths, key::sends_executable, key::transfer},
                             [&](const char* name) {
                               return std::ranges::count(row.columns,
                                                         std::string(column_prefix) + name) > 0;
                             });
}

destination at_path(const settings& task, const std::string& path, const std::string& below = "") {
  const fs::path whole = path_in(task[key::folder], path);
  if (!below.empty()) return {whole, below};
  return {whole.parent_path(), whole.filename()};
}

// A remap may name the file, or a folder above it.
std::optional<destination> remapped(const settings& task, const std::string& name) {
  const auto remaps = task.list(key::remaps);
  for (auto end = name.size(); end != std::string::npos && end > 0;
       end = name.rfind('/', end - 1)) {
    for (std::size_t n = 0; n + 1 < remaps.size(); n += 2) {
      if (remaps[n] != name.substr(0, end)) continue;
      const bool goes_into_folder = end == name.size() && remaps[n + 1].ends_with('/');
      return at_path(
          task, remaps[n + 1],
          goes_into_folder ? last_name_of(name) : name.substr(std::min(end + 1, name.size())));
    }
  }
  return std::nullopt;
}

}  // namespace

void list_inputs(store::new_job& row, const store::parameter_table& cells) {
  for (store::position at = 0; at < row.extent(); ++at) {
    const auto task = settings_of(row, at, cells);
    auto files = task.has(key::transfer) ? sandbox(task).listed() : store::listing();
    if (!varies(row)) {
      if (!files.files.empty())
        row.common_inputs = std::make_shared<const store::listing>(std::move(files));
      return;
    }
    if (!files.files.empty()) row.own_inputs.emplace_back(at, std::move(files));
  }
}

std::optional<destination> destination_of(const settings& task, const std::string& name) {
  if (!data::is_safe_name(name)) return std::nullopt;
  for (const auto& [own, stream] :
       {std::pair{output_name, key::output}, {error_name, key::error}}) {
    if (name == own)
      return task.has(stream) ? std::optional(at_path(task, task[stream])) : std::nullopt;
  }
  std::optional<std::string> landing;
  if (!task.has(key::outputs) && name.find('/') == std::string::npos) landing = name;
  for (const auto& path : task.list(key::outputs)) {
    const auto below = data::name_below(path_in("/sandbox", path), "/sandbox/" + name);
    if (!path.empty() && below && !landing) landing = joined(landing_name(task, path), *below);
  }
  if (!landing || landing->empty()) return std::nullopt;
  if (auto place = remapped(task, *landing)) return place;
  if (auto place = remapped(task, name)) return place;
  const auto slash = landing->find('/');
  return slash == std::string::npos
             ? at_path(task, *landing)
             : at_path(task, landing->substr(0, slash), landing->substr(slash + 1));
}

}  // namespace faust::condor
