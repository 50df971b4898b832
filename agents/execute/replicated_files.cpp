#include <algorithm>
#include <thread>

#include "agents/execute/porter.hpp"
#include "framework/data/file_names.hpp"
#include "framework/formats/text.hpp"
#include "framework/replicated/copying.hpp"

namespace faust::agent {
namespace {

replicated::station station_of(depot& files, const task_files& task) {
  return {files.store(), task.key.job, files.host(), files.cache().folder(), &files, [&task] {
            if (task.abandoned) throw abandonment{};
          }};
}

std::vector<store::file_entry> made_for(const task_files& task, const std::string& output) {
  const auto pattern = data::name_in_sandbox(task.folder, output);
  std::vector<store::file_entry> made;
  for (auto& file : data::gather(task.folder, pattern.empty() ? "." : pattern)) {
    const auto input = task.input_stamps.find(file.name);
    const bool is_input =
        input != task.input_stamps.end() && input->second == data::stamp_of(file.status);
    if (!is_input || !data::has_wildcards(pattern)) made.push_back(std::move(file));
  }
  if (made.empty()) {
    throw missing_output("it ended well, but did not make " + formats::in_quotes(pattern) +
                         " for " + formats::printable(output));
  }
  return made;
}

}  // namespace

void bring_replicated_inputs(depot& files, task_files& task,
                             const std::vector<store::input_file>& others) {
  if (task.replicated_inputs.empty()) return;
  const auto at = station_of(files, task);
  std::vector<std::pair<std::string, store::stored_file>> wanted;
  for (const auto& input : task.replicated_inputs)
    std::ranges::move(matches_of(at, data::replicated_path(input)), std::back_inserter(wanted));
  for (const auto& [name, file] : wanted) {
    if (!file.is_folder && std::ranges::binary_search(others, name, {}, &store::file_entry::name))
      throw error("fs:" + file.path + " and another input would both be " +
                  formats::in_quotes(name) + "; rename one");
  }
  get_files(at, wanted, data::safe_folder(task.folder));
  for (const auto& [name, file] : wanted) {
    struct stat status {};
    if (::stat((task.folder / name).c_str(), &status) == 0)
      task.input_stamps[name] = data::stamp_of(status);
  }
}

void write_replicated_outputs(depot& files, const task_files& task) {
  store::draft_terms terms;
  terms.attempt = task.key;
  for (auto output = task.replicated_outputs.begin(); output != task.replicated_outputs.end();) {
    const std::filesystem::path path = data::replicated_path(*output);
    try {
      put_files(station_of(files, task), made_for(task, *output), path.parent_path(), terms);
      ++output;
    } catch (const store_unreachable&) {
      if (task.abandoned) throw abandonment{};
      std::this_thread::sleep_for(std::chrono::milliseconds(500));
    }
  }
}

}  // namespace faust::agent
