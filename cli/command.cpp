#include "cli/command.hpp"

#include <faust/error.hpp>

#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"

namespace faust::cli {

std::optional<std::string> invocation::value(const std::string& name) const {
  return has(name) ? std::optional(options.at(name).back()) : std::nullopt;
}

std::vector<std::string> invocation::values(const std::string& name) const {
  return has(name) ? options.at(name) : std::vector<std::string>{};
}

std::optional<double> invocation::duration(const std::string& name) const {
  return parsed(name, [](const std::string& text) {
    return formats::parse_duration(text, formats::bare_number::refused);
  });
}

std::optional<std::int64_t> invocation::size(const std::string& name,
                                             formats::bare_number bare) const {
  return parsed(name, [=](const std::string& text) { return formats::parse_size(text, bare); });
}

std::optional<std::int64_t> invocation::integer(const std::string& name, std::int64_t least,
                                                std::int64_t most) const {
  return parsed(name,
                [=](const std::string& text) { return formats::parse_integer(text, least, most); });
}

void invocation::expect_operands(std::size_t least, std::size_t most,
                                 const std::string& example) const {
  if (operands.size() < least)
    throw invalid_input("something is missing; write it like `faust " + example + "`");
  if (operands.size() > most)
    throw invalid_input("unexpected " + formats::in_quotes(operands[most]));
}

void invocation::blame(const std::string& name, const std::function<void()>& action) {
  try {
    action();
  } catch (const invalid_input& problem) {
    throw invalid_input(name + ": " + problem.what());
  }
}

}  // namespace faust::cli
