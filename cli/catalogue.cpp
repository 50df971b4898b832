#include "cli/catalogue.hpp"

#include <algorithm>
#include <set>

#include "cli/commands/commands.hpp"
#include "framework/formats/text.hpp"

namespace faust::cli {

std::vector<section> all_sections() {
  auto changing = control_commands();
  changing.insert(changing.end() - 1, {edit_command(), retry_command()});
  auto tuples = tuple_commands();
  std::ranges::move(space_commands(), std::back_inserter(tuples));
  auto files = fs_commands();
  std::ranges::move(fs_name_commands(), std::back_inserter(files));
  return {{"Run",
           {run_command(), submit_command(), mapreduce_command(), wait_command(), watch_command(),
            fetch_command()}},
          {"Look",
           {ls_command(), show_command(), logs_command(), why_command(), failures_command(),
            export_command(), plan_command(), dashboard_command(), eval_command()}},
          {"Change", changing},
          {"Hosts",
           {host_add_command(), host_ls_command(), host_probe_command(), host_check_command(),
            host_drain_command(), host_rm_command(), host_bundle_command()}},
          {"Batch systems",
           {pool_add_command(), pool_ls_command(), pool_resume_command(), pool_rm_command()}},
          {"Users", user_commands()},
          {"The store and the agents",
           {up_command(), down_command(), doctor_command(), uri_command(), backup_command(),
            restore_command(), retention_command()}},
          {"Replicated files", files},
          {"Tuple spaces", tuples},
          {"The advert tree", advert_commands()}};
}

std::string completions(const std::vector<section>& sections,
                        const std::vector<std::string>& words) {
  if (words.empty() || std::find(words.begin(), words.end() - 1, "--") != words.end() - 1)
    return "";
  const auto& begun = words.back();
  const auto before =
      formats::joined({words.begin(), words.end() - 1}, " ") + (words.size() > 1 ? " " : "");
  std::set<std::string> candidates;
  if (words.size() == 1 && begun.starts_with('-')) candidates = {"--help", "--version"};
  for (const auto& part : sections) {
    for (const auto& each : part.commands) {
      if (each.name.starts_with(before)) {
        const auto rest = each.name.substr(before.size());
        candidates.insert(rest.substr(0, rest.find(' ')));
      } else if (before.starts_with(each.name + " ") && begun.starts_with('-')) {
        candidates.insert("--help");
        for (const auto& flag : each.options) candidates.insert(flag.name());
      }
    }
  }
  std::string lines;
  for (const auto& one : candidates) lines += one.starts_with(begun) ? one + "\n" : "";
  return lines;
}

}  // namespace faust::cli
