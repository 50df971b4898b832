#include <fmt/core.h>

#include <faust/advert.hpp>

#include "cli/attending.hpp"
#include "cli/commands/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/terminal.hpp"
#include "framework/formats/text.hpp"

namespace faust::cli {
namespace {

using formats::printable;

const std::string& path_in(const invocation& line, std::size_t most_operands) {
  if (line.operands.empty()) throw invalid_input("name a path, such as /apps/demo/progress");
  if (line.operands.size() > most_operands)
    throw invalid_input("unexpected " + formats::in_quotes(line.operands[most_operands]));
  return line.operands[0];
}

// A word with no name is the attribute `value`.
advert::attributes attributes_in(const std::vector<std::string>& words) {
  advert::attributes content;
  for (const auto& word : words) {
    const auto equals = word.find('=');
    const auto name = equals == std::string::npos ? "value" : word.substr(0, equals);
    if (!content.emplace(name, word.substr(equals + 1)).second)
      throw invalid_input(formats::in_quotes(name) + " is given twice; write each as NAME=VALUE");
  }
  return content;
}

json as_json(const advert::entry& entry) {
  return {{"path", entry.path}, {"version", entry.version}, {"attributes", entry.attributes}};
}

std::string as_line(const advert::entry& entry) {
  std::string text = entry.path + (entry.removed ? " (removed)" : "");
  for (const auto& [name, value] : entry.attributes)
    text += fmt::format(" {}={}", printable(name), printable(value));
  return text;
}

[[noreturn]] void refuse_unknown(const advert& tree, const std::string& path,
                                 const char* advice_for_folder) {
  throw not_found(
      "there is no entry " + formats::in_quotes(path) + "; " +
      (tree.list(path).empty() ? "`faust advert ls -r /` lists them all" : advice_for_folder));
}

exit_code ls(const invocation& line) {
  const std::string path = line.operands.empty() ? "/" : path_in(line, 1);
  const advert tree;
  const bool is_pattern = path.find_first_of("*?[") != std::string::npos;
  json all = json::array();
  if (is_pattern || line.has("--recursive") || line.has("--where")) {
    for (const auto& entry :
         tree.find(is_pattern ? path : path + "/**", attributes_in(line.values("--where")))) {
      line.has("--json") ? all.push_back(as_json(entry)) : print_line(as_line(entry));
    }
  } else {
    for (const auto& child : tree.list(path))
      line.has("--json") ? all.push_back(child) : print_line(child);
  }
  if (line.has("--json")) print_json(all);
  return exit_code::success;
}

exit_code get(const invocation& line) {
  const auto& path = path_in(line, 2);
  const advert tree;
  const auto entry = tree.get(path);
  if (!entry) refuse_unknown(tree, path, "it is a folder, which `faust advert ls` lists");
  if (line.operands.size() == 2) {
    const auto found = entry->attributes.find(line.operands[1]);
    if (found == entry->attributes.end())
      throw not_found(
          fmt::format("{} has no attribute {}", entry->path, formats::in_quotes(line.operands[1])));
    line.has("--json") ? print_json(found->second) : print_line(found->second);
  } else if (line.has("--json")) {
    print_json(as_json(*entry));
  } else {
    for (const auto& [name, value] : entry->attributes)
      print_line(printable(name) + "=" + printable(value));
  }
  return exit_code::success;
}

exit_code set(const invocation& line) {
  const auto& path = path_in(line, SIZE_MAX);
  const auto content = attributes_in({line.operands.begin() + 1, line.operands.end()});
  const auto expected = line.integer("--if-version", 0, INT64_MAX);
  advert::options how{line.has("--replace")};
  if (const auto lifetime = line.duration("--ttl")) how.lifetime.emplace(*lifetime);
  advert tree;
  const auto version =
      expected ? tree.compare_and_set(path, *expected, content, how) : tree.set(path, content, how);
  if (!version) {
    tell(fmt::format(
        "{} is not at version {}, so it stays as it is; `faust advert get --json` has its version",
        printable(path), *expected));
    return exit_code::unsuccessful;
  }
  print_line(std::to_string(*version));
  return exit_code::success;
}

exit_code rm(const invocation& line) {
  const auto& path = path_in(line, 1);
  advert tree;
  if (line.has("--recursive") ? tree.remove_all(path) == 0 : !tree.remove(path))
    refuse_unknown(tree, path, "it is a folder, which -r removes");
  return exit_code::success;
}

exit_code watch(const invocation& line) {
  const auto& path = path_in(line, 1);
  const auto deadline = deadline_of(line);
  auto left = line.integer("--count", 1, INT64_MAX).value_or(INT64_MAX);
  const advert tree;
  auto changes = tree.watch(path);
  std::map<std::string, std::int64_t> at_first;
  const auto print_entry = [&](const advert::entry& entry) {
    json shown = as_json(entry);
    shown["removed"] = entry.removed;
    line.has("--json") ? print_json(shown) : print_line(as_line(entry));
  };
  for (const auto& entry : tree.find(path + "/**")) {
    at_first[entry.path] = entry.version;
    print_entry(entry);
  }
  tell("watching " + printable(path));
  while (left > 0) {
    const auto next = changes.next(deadline - store::clock::now());
    if (next.empty()) return exit_code::timed_out;
    for (const auto& entry : next) {
      const bool shown_already =
          at_first.contains(entry.path) && entry.version <= at_first[entry.path];
      if (!shown_already && left-- > 0) print_entry(entry);
    }
    flush_output();
  }
  return exit_code::success;
}

}  // namespace

std::vector<command> advert_commands() {
  constexpr auto words = command::operand_kind::words;
  return {
      {"advert ls",
       "List a folder, or find entries by pattern",
       "[OPTIONS] [PATH|PATTERN]",
       words,
       {{"-r,--recursive", "", "All entries below, with their attributes"},
        {"--where", "NAME=PATTERN", "Only entries with such an attribute", "Options", true},
        json_option},
       "  faust advert ls /resources\n  faust advert ls '/resources/*/monitor' --where state=up",
       ls},
      {"advert get",
       "Print an entry's attributes, or one's value",
       "[OPTIONS] PATH [NAME]",
       words,
       {json_option},
       "  faust advert get /apps/demo/progress step",
       get},
      {"advert set",
       "Set attributes, and print the entry's new version",
       "[OPTIONS] PATH [NAME=VALUE...]",
       words,
       {{"--replace", "", "Drop the other attributes"},
        {"--ttl", "DURATION", "Remove the entry after this long"},
        {"--if-version", "N",
         "Only if the entry is at this version, or absent for 0; else exit code 1"}},
       "  faust advert set /apps/demo/progress step=3\n  faust advert set /apps/demo/lock owner=me "
       "--if-version 0 --ttl 1m\n"
       "  faust advert set /resources/HOST/commands command=drain",
       set},
      {"advert rm",
       "Remove an entry",
       "[OPTIONS] PATH",
       words,
       {{"-r,--recursive", "", "And all below it"}},
       "  faust advert rm -r /apps/demo",
       rm},
      {"advert watch",
       "Print the entries at and below a path, and then each change",
       "[OPTIONS] PATH",
       words,
       {{"--count", "N", "End after so many changes"}, timeout_option, json_option},
       "  faust advert watch /apps/demo",
       watch}};
}

}  // namespace faust::cli
