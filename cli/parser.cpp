// CLI11 takes long to compile, so only this file includes it.
#include "cli/parser.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <faust/error.hpp>

#include "cli/terminal.hpp"
#include "framework/formats/text.hpp"

namespace faust::cli {
namespace {

using kind = command::operand_kind;

class help_format : public CLI::Formatter {
 public:
  explicit help_format(std::string usage) : usage_(std::move(usage)) { column_width(28); }
  std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
    return "\nUsage: " + usage_ + "\n";
  }
  std::string make_option_opts(const CLI::Option* flag) const override {
    return flag->get_items_expected_max() == 0 ? "" : " " + flag->get_type_name();
  }

 private:
  std::string usage_;
};

void declare(CLI::App& app, const option& spec) {
  CLI::Option* flag = spec.value.empty() ? app.add_flag(spec.names)
                                         : app.add_option(spec.names)->type_name(spec.value);
  flag->description(spec.help)->group(spec.group);
  if (!spec.value.empty()) flag->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void check_operands(const command& which, const std::vector<std::string>& operands,
                    bool only_the_first) {
  std::vector<std::string> names;
  for (const auto& spec : which.options) names.push_back(spec.name());
  const std::string see_help = "; see `faust " + which.name + " --help`";
  for (const auto& operand : operands) {
    if (operand == ":::") return;
    if (operand.size() > 1 && operand[0] == '-' &&
        !(which.takes_numbers && std::isdigit(operand[1]) != 0)) {
      const auto name = operand.substr(0, operand.find('='));
      const auto hint = formats::spelling_hint(name, {names.begin(), names.end()});
      throw invalid_input("unknown option " + formats::printable(name, 60) +
                          (hint.empty() ? see_help : hint));
    }
    if (which.operands == kind::none)
      throw invalid_input("unexpected " + formats::in_quotes(operand) + see_help);
    if (only_the_first) return;
  }
}

std::optional<invocation> parse(const command& which, std::vector<std::string> arguments,
                                bool has_file) {
  invocation line;
  const auto dashes = std::find(arguments.begin(), arguments.end(), "--");
  const bool has_dashes = dashes != arguments.end();
  if (has_dashes) line.after_dashes.assign(dashes + 1, arguments.end());
  arguments.erase(dashes, arguments.end());

  CLI::App app(which.summary + ".", "faust " + which.name);
  app.formatter(std::make_shared<help_format>("faust " + which.name + " " + which.usage));
  app.footer("Examples:\n" + which.examples);
  app.allow_extras();
  const bool options_end_at_command =
      which.operands == kind::command_line && !has_dashes && !has_file;
  if (options_end_at_command) app.prefix_command();
  for (const auto& spec : which.options) declare(app, spec);
  try {
    std::reverse(arguments.begin(), arguments.end());
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    print(app.help());
    return std::nullopt;
  } catch (const CLI::ParseError& problem) {
    throw invalid_input(formats::printable(problem.what()) + "; see `faust " + which.name +
                        " --help`");
  }

  for (const auto& spec : which.options) {
    const auto& given = app.get_option(spec.name())->results();
    if (given.size() > 1 && !spec.repeats && !spec.value.empty())
      throw invalid_input(spec.name() + " is given twice; keep one");
    if (!given.empty() && !(spec.value.empty() && given.back() == "false"))
      line.options[spec.name()] = given;
  }
  line.operands = app.remaining();
  check_operands(which, line.operands, options_end_at_command);
  if (which.operands != kind::command_line)
    line.operands.insert(line.operands.end(), line.after_dashes.begin(), line.after_dashes.end());
  return line;
}

}  // namespace

std::optional<invocation> parse(const command& which, const std::vector<std::string>& arguments) {
  const auto line = parse(which, arguments, false);
  const bool has_file = line && which.is_file != nullptr && !line->operands.empty() &&
                        which.is_file(line->operands[0]);
  return has_file ? parse(which, arguments, true) : line;
}

}  // namespace faust::cli
