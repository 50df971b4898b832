#include <fmt/core.h>

#include <algorithm>
#include <faust/file_system.hpp>

#include "advert/stored_files.hpp"
#include "cli/commands/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/replicated_files.hpp"
#include "cli/terminal.hpp"
#include "cli/wording.hpp"
#include "framework/data/file_names.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"
#include "framework/replicated/limits.hpp"

// The commands that list and manage replicated files.
namespace faust::cli {
namespace {

using formats::format_size;

using store::access_names;

std::string name_of(file_access right) {
  return std::string(access_names.at(static_cast<std::size_t>(right)));
}

double seconds_of(const file_info& file) {
  return std::chrono::duration<double>(file.modified.time_since_epoch()).count();
}

json json_of(const file_info& file) {
  json one{{"path", file.path},
           {"name", file.path.substr(file.path.rfind('/') + 1)},
           {"is_folder", file.is_folder},
           {"owner", file.owner},
           {"modified_at", universal_time(seconds_of(file))}};
  if (!file.is_folder) {
    one.update({{"size", file.size},
                {"replicas", file.replicas},
                {"copies", file.copies},
                {"chunks", file.chunks},
                {"hosts", file.hosts}});
    return one;
  }
  one["access"] = json::object();
  for (const auto& [user, right] : file.access) one["access"][user] = name_of(right);
  one.update(
      {{"quota", or_null(file.quota)}, {"quota_used", file.quota ? json(file.used) : json()}});
  return one;
}

void print_files(const std::vector<file_info>& files, const invocation& line) {
  json all = json::array();
  std::vector<std::vector<std::string>> rows{
      {"PATH", "SIZE", "COPIES", "OWNER", "MODIFIED", "HOSTS"}};
  for (const auto& file : files) {
    if (line.has("--json")) all.push_back(json_of(file));
    const auto quota =
        file.quota ? format_size(file.used) + " of " + format_size(*file.quota) : "-";
    rows.push_back({formats::printable(file.path) + (file.is_folder ? "/" : ""),
                    file.is_folder ? quota : format_size(file.size),
                    file.is_folder ? "-" : fmt::format("{}/{}", file.copies, file.replicas),
                    formats::printable(file.owner), local_time(seconds_of(file)),
                    file.hosts.empty() ? (file.size > 0 && file.copies > 0 ? "(the store)" : "-")
                                       : formats::printable(formats::joined(file.hosts, ","), 60)});
  }
  line.has("--json") ? print_json(all) : print_table(rows);
}

exit_code list(const invocation& line) {
  const file_system files;
  std::vector<file_info> all;
  for (const auto& path : line.operands.empty() ? std::vector<std::string>{"/"} : line.operands) {
    const bool is_glob = data::has_wildcards(path) && !files.exists(path);
    auto found = is_glob ? files_matching(path, line.has("--recursive"))
                         : files.list(path, line.has("--recursive"));
    if (!line.has("--all") && data::replicated_path(path) == "/")
      std::erase_if(found,
                    [](const file_info& file) { return data::is_in_flow_folder(file.path); });
    std::ranges::move(found, std::back_inserter(all));
  }
  print_files(all, line);
  return exit_code::success;
}

exit_code remove(const invocation& line) {
  line.expect_operands(1, SIZE_MAX, "fs rm /data/words.txt");
  for (const auto& pattern : line.operands) {
    try {
      for (const auto& file : files_matching(pattern, false))
        file_system().remove(file.path, line.has("--recursive"));
    } catch (const not_found&) {
      if (!line.has("--force")) throw;
    }
  }
  return exit_code::success;
}

exit_code make_folder(const invocation& line) {
  line.expect_operands(1, SIZE_MAX, "fs mkdir /data");
  for (const auto& path : line.operands) file_system().make_folder(path);
  return exit_code::success;
}

exit_code rename(const invocation& line) {
  line.expect_operands(2, 2, "fs mv /data/new.txt /data/words.txt");
  const file_system files;
  const auto from = data::replicated_path(line.operands[0]);
  const auto& to = line.operands[1];
  const bool goes_inside = to.ends_with('/') || (files.exists(to) && files.info(to).is_folder);
  files.rename(from, goes_inside ? to + from.substr(from.rfind('/')) : to);
  return exit_code::success;
}

exit_code snapshot(const invocation& line) {
  line.expect_operands(2, 2, "fs snapshot /data /data-monday");
  file_system().snapshot(line.operands[0], line.operands[1]);
  return exit_code::success;
}

exit_code check(const invocation& line) {
  line.expect_operands(0, 1, "fs check /data");
  const file_system files;
  const auto path = line.operands.empty() ? "/" : line.operands[0];
  if (const auto replicas = line.integer("--replicas", 1, replicated::most_replicas))
    files.set_replicas(path, static_cast<int>(*replicas));
  auto all = files.check(path);
  if (data::replicated_path(path) == "/")
    std::erase_if(all, [](const file_info& file) { return data::is_in_flow_folder(file.path); });
  print_files(all, line);
  tell_of_missing_copies(all);
  std::erase_if(all, [](const file_info& file) { return file.copies > 0; });
  for (const auto& lost : all)
    tell("a part of fs:" + lost.path +
         " has no live copy; `faust fs get` names the hosts that had it");
  return all.empty() ? exit_code::success : exit_code::unsuccessful;
}

std::pair<std::string, std::optional<file_access>> grant_in(const std::string& word) {
  const auto sign = word.rfind('=');
  if (sign == 0 || sign == std::string::npos)
    throw invalid_input(formats::in_quotes(word) +
                        " grants nothing; write USER=read, USER=write or USER=none");
  const auto right = formats::lower_case(word.substr(sign + 1));
  if (right.empty()) return {word.substr(0, sign), std::nullopt};
  const auto* const known = std::ranges::find(access_names, right);
  if (known == access_names.end())
    formats::refuse_unknown("access", right, {access_names.begin(), access_names.end()});
  return {word.substr(0, sign), static_cast<file_access>(known - access_names.begin())};
}

exit_code show_folder(const std::string& path, const invocation& line) {
  const auto folder = file_system().info(path);
  if (line.has("--json")) return print_json(json_of(folder)), exit_code::success;
  std::vector<std::vector<std::string>> rows{{"owner", formats::printable(folder.owner)}};
  for (const auto& [user, right] : folder.access)
    rows.push_back({name_of(right), formats::printable(user)});
  rows.push_back({"quota", folder.quota
                               ? fmt::format("{}, with {} used", format_size(*folder.quota),
                                             format_size(folder.used))
                               : "none"});
  print_table(rows);
  return exit_code::success;
}

exit_code access(const invocation& line) {
  line.expect_operands(1, SIZE_MAX, "fs access /data alice=read");
  const auto& folder = line.operands[0];
  std::vector<std::pair<std::string, std::optional<file_access>>> grants;
  std::transform(line.operands.begin() + 1, line.operands.end(), std::back_inserter(grants),
                 grant_in);
  for (const auto& [user, right] : grants) file_system().set_access(folder, user, right);
  const auto owner = line.value("--owner");
  if (!owner) return show_folder(folder, line);
  // Afterwards it may be closed to its giver.
  auto given = file_system().info(folder);
  file_system().set_owner(folder, given.owner = *owner);
  if (line.has("--json")) print_json(json_of(given));
  return exit_code::success;
}

exit_code quota(const invocation& line) {
  line.expect_operands(1, 2, "fs quota /data 500GB");
  if (line.operands.size() == 2) {
    const auto& size = line.operands[1];
    file_system().set_quota(
        line.operands[0],
        size == "none" ? std::nullopt
                       : std::optional(formats::parse_size(size, formats::bare_number::accepted)));
  }
  return show_folder(line.operands[0], line);
}

}  // namespace

std::vector<command> fs_name_commands() {
  using kind = command::operand_kind;
  return {{"fs ls",
           "List replicated files, with their copies and hosts",
           "[OPTIONS] [PATH...]",
           kind::words,
           {{"-r,-R,--recursive", "", "Also what is in the folders"},
            {"-a,--all", "", "Also the folders that flows work in"},
            json_option},
           "  faust fs ls /data",
           list},
          {"fs rm",
           "Remove replicated files",
           "[OPTIONS] PATH...",
           kind::words,
           {{"-r,-R,--recursive", "", "Folders, with all that is in them"},
            {"-f,--force", "", "Pass over what is not there"}},
           "  faust fs rm -r /counts",
           remove},
          {"fs mv",
           "Rename a file or a folder, in one step",
           "FROM TO",
           kind::words,
           {},
           "  faust fs mv /data/new.txt /data/words.txt",
           rename},
          {"fs snapshot",
           "Keep a file or a folder as it is now, without copying its contents",
           "FROM TO",
           kind::words,
           {},
           "  faust fs snapshot /data /data-monday",
           snapshot},
          {"fs mkdir",
           "Make folders",
           "PATH...",
           kind::words,
           {},
           "  faust fs mkdir /data",
           make_folder},
          {"fs check",
           "Verify all copies of files, and wait until the missing ones are made",
           "[OPTIONS] [PATH]",
           kind::words,
           {{"--replicas", "N", "Keep so many copies from now on"}, json_option},
           "  faust fs check /data\n  faust fs check /data/words.txt --replicas 5",
           check},
          {"fs access",
           "Show or change who may read and write in a folder",
           "[OPTIONS] FOLDER [USER=read|write|none...]",
           kind::words,
           {{"--owner", "USER", "Give the folder away"}, json_option},
           "  faust fs access /data alice=write '*=read'\n  faust fs access /data alice=",
           access},
          {"fs quota",
           "Show or limit the size of a folder's files",
           "[OPTIONS] FOLDER [SIZE|none]",
           kind::words,
           {json_option},
           "  faust fs quota /data 500GB",
           quota}};
}

}  // namespace faust::cli
