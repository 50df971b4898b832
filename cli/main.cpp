#include <fmt/core.h>

#include <algorithm>
#include <faust/error.hpp>
#include <faust/function.hpp>

#include "advert/client.hpp"
#include "cli/catalogue.hpp"
#include "cli/condor_files.hpp"
#include "cli/parser.hpp"
#include "cli/terminal.hpp"
#include "framework/condor/plan.hpp"
#include "framework/deploy/store_host.hpp"
#include "framework/formats/text.hpp"
#include "framework/function/protocol.hpp"

namespace {

using namespace faust;
using namespace faust::cli;

void print_overview(const std::vector<section>& sections) {
  print_line(
      "FAUST runs your jobs, and goes on when you log out.\n\nUsage: faust COMMAND [OPTIONS]");
  for (const auto& [title, commands] : sections) {
    print_line("\n" + title + ":");
    for (const auto& each : commands)
      print_line(fmt::format("  {:<14}{}", each.name, each.summary));
  }
  print_line(R"(
Examples:
  faust run -- echo hello
  faust host add me@node1 me@node2
  faust pool add slurm --via me@cluster -t 4h --max-nodes 8
  faust submit -J sweep --csv runs.csv -- ./simulate --rate {rate}
  faust wait sweep && faust export sweep > results.csv

SEL selects jobs or tasks: 12, 12.5-9, a name, or last.
Exit codes: 0 all done, 1 some failed or were canceled, 2 bad input, 3 timed out, 4 store unreachable.
`faust COMMAND --help` has each command's options and examples.)");
}

bool has_subcommands(const std::string& word) {
  return word == "advert" || word == "fs" || word == "host" || word == "pool" || word == "tuple" ||
         word == "user";
}

const command& take_command(const std::vector<section>& sections, std::vector<std::string>& words) {
  const auto name_words = has_subcommands(words[0]) && words.size() > 1 ? 2 : 1;
  const auto name = formats::joined({words.begin(), words.begin() + name_words}, " ");
  words.erase(words.begin(), words.begin() + name_words);
  std::vector<std::string_view> names;
  for (const auto& part : sections) {
    for (const auto& each : part.commands) {
      if (each.name == name) return each;
      names.emplace_back(each.name);
    }
  }
  const auto hint = formats::spelling_hint(name, names);
  throw invalid_input("unknown command " + formats::in_quotes(name) +
                      (hint.empty() ? "; `faust --help` lists them" : hint));
}

exit_code dispatch(std::vector<std::string> words) {
  if (!words.empty() && words[0] == condor::step_flag) return be_step();
  const auto sections = all_sections();
  if (!words.empty() && (words[0] == "--complete" || words[0] == "--manual")) {
    print(words[0] == "--manual" ? manual_page(sections)
                                 : completions(sections, {words.begin() + 1, words.end()}));
    return exit_code::success;
  }
  const auto is_help = [](const std::string& word) {
    return word == "--help" || word == "-h" || word == "help";
  };
  // `faust --app NAME ls` is `faust ls --app NAME`, and `faust help ls` is `faust ls --help`.
  std::vector<std::string> leading;
  while (!words.empty() &&
         (is_help(words[0]) || words[0].starts_with("--app") || words[0] == "--json")) {
    const auto count = words[0] == "--app" && words.size() > 1 ? 2 : 1;
    if (is_help(words[0])) words[0] = "--help";
    leading.insert(leading.end(), words.begin(), words.begin() + count);
    words.erase(words.begin(), words.begin() + count);
  }
  if (words.empty() || (has_subcommands(words[0]) && (words.size() == 1 || is_help(words[1])))) {
    print_overview(sections);
    return words.size() > 1 || std::any_of(leading.begin(), leading.end(), is_help)
               ? exit_code::success
               : exit_code::bad_input;
  }
  if (words[0] == "--version") {
    print_line("faust " FAUST_VERSION);
    return exit_code::success;
  }
  const command& chosen = take_command(sections, words);
  words.insert(words.begin(), leading.begin(), leading.end());
  const auto line = parse(chosen, words);
  store::client::mend_login = deploy::mend_store_login;
  return line ? chosen.run(*line) : exit_code::success;
}

int fail(const std::exception& problem, exit_code code) {
  tell(problem.what());
  return static_cast<int>(code);
}

}  // namespace

int main(int argc, char** argv) {
  // The tasks of `faust mapreduce` are this program's functions.
  if (std::getenv(function::worker_variable) != nullptr) init(argc, argv);
  try {
    const exit_code code = dispatch({argv + 1, argv + argc});
    flush_output();
    return static_cast<int>(code);
  } catch (const invalid_input& problem) {
    return fail(problem, exit_code::bad_input);
  } catch (const store_unreachable& problem) {
    return fail(problem, exit_code::store_unreachable);
  } catch (const std::exception& problem) {
    return fail(problem, exit_code::unsuccessful);
  }
}
