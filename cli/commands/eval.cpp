#include "cli/commands/commands.hpp"
#include "cli/terminal.hpp"
#include "cli/value_json.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/text_file.hpp"

namespace faust::cli {
namespace {

// An empty file is more likely a failed export than an ad without attributes.
std::string content_of(const std::string& path) {
  if (path.empty()) throw invalid_input("a file's name must follow the @");
  auto text = formats::read_text_file(path);
  if (text.find_first_not_of(" \t\n") == std::string::npos)
    throw invalid_input(formats::printable(path) + " is empty; write [] for an empty ad");
  return text;
}

/// Parses the argument, or the file that it names after an @.
template <class Parsed>
Parsed parsed_from(const std::string& argument, const std::string& label) {
  const bool is_file = argument.starts_with('@');
  try {
    return Parsed::parse(is_file ? content_of(argument.substr(1)) : argument);
  } catch (const classad::syntax_error& problem) {
    const auto source = is_file ? formats::printable(argument.substr(1)) : label;
    throw classad::syntax_error(source + ": " + problem.what());
  }
}

classad::value evaluated(const invocation& line) {
  const auto ad_of = [&](const std::string& name) {
    return parsed_from<classad::ad>(line.value(name).value_or(""), name);
  };
  const auto my = ad_of("--my");
  const auto target = ad_of("--target");
  const auto text = formats::joined(line.operands, " ");
  return evaluate(parsed_from<classad::expression>(text, "syntax error"), my, target);
}

exit_code eval(const invocation& line) {
  if (line.operands.empty())
    throw invalid_input("there is no expression; give one, as in `faust eval -- '1 + 2'`");
  classad::value result;
  try {
    result = evaluated(line);
  } catch (const classad::syntax_error&) {
    if (line.has("--json")) print_json({{"type", "syntax_error"}, {"value", nullptr}});
    flush_output();
    throw;
  }
  if (line.has("--json")) {
    print_json(value_json(result));
  } else {
    print_line(result.text());
  }
  flush_output();
  if (!result.reason().empty()) tell(result.reason());
  return exit_code::success;
}

}  // namespace

command eval_command() {
  return {"eval",
          "Evaluate a ClassAd expression",
          "[OPTIONS] -- EXPR",
          command::operand_kind::words,
          {{"--my", "AD", "The ad to evaluate it in: '[a = 1; b = 2]', or @FILE"},
           {"--target", "AD", "The ad that it is matched against"},
           json_option},
          R"(  faust eval -- 'quantize(3000, 1024)'
  faust eval --my '[Need = 2048]' --target '[Memory = 4096]' -- 'TARGET.Memory >= Need'
  faust eval --my @job.ad --target @machine.ad -- Requirements)",
          eval};
}

}  // namespace faust::cli
