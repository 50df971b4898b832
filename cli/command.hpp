#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "framework/formats/units.hpp"

namespace faust::cli {

enum class exit_code {
  success = 0,
  unsuccessful = 1,
  bad_input = 2,
  timed_out = 3,
  store_unreachable = 4
};

struct option {
  std::string names;  // "-c,--cores"; the last is the one to ask an invocation for
  std::string value;  // what help calls the value; empty for a flag
  std::string help;
  std::string group = "Options";
  bool repeats = false;

  [[nodiscard]] std::string name() const { return names.substr(names.rfind(',') + 1); }
};

/// A parsed command line.
struct invocation {
  std::map<std::string, std::vector<std::string>> options;
  std::vector<std::string> operands;
  std::vector<std::string> after_dashes;

  [[nodiscard]] bool has(const std::string& name) const { return options.contains(name); }
  [[nodiscard]] std::optional<std::string> value(const std::string& name) const;
  [[nodiscard]] std::vector<std::string> values(const std::string& name) const;

  /// The option's value through a parser, whose complaints then name the option.
  template <class Parse>
  [[nodiscard]] auto parsed(const std::string& name, Parse parse) const {
    std::optional<decltype(parse(std::string()))> result;
    if (const auto text = value(name)) blame(name, [&] { result = parse(*text); });
    return result;
  }
  [[nodiscard]] std::optional<double> duration(const std::string& name) const;
  [[nodiscard]] std::optional<std::int64_t> size(const std::string& name,
                                                 formats::bare_number bare) const;
  [[nodiscard]] std::optional<std::int64_t> integer(const std::string& name, std::int64_t least,
                                                    std::int64_t most) const;

  void expect_operands(std::size_t least, std::size_t most, const std::string& example) const;

  static void blame(const std::string& name, const std::function<void()>& action);
};

struct command {
  enum class operand_kind { none, words, command_line };

  std::string name;  // may be two words, like `host add`
  std::string summary;
  std::string usage;
  operand_kind operands = operand_kind::words;
  std::vector<option> options;
  std::string examples;
  std::function<exit_code(const invocation&)> run;
  /// Tells a file, which options may follow, from the program of a command line.
  bool (*is_file)(const std::string& operand) = nullptr;
  bool takes_numbers = false;  // so -5 is no option
};

inline const option json_option{"--json", "", "Write JSON"};
inline const option app_option{"--app", "NAME",
                               "Only this application's jobs; all of them if no SEL is given"};
inline const option timeout_option{"--timeout", "DURATION",
                                   "Give up after this long, with exit code 3"};

}  // namespace faust::cli
