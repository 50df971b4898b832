#pragma once

#include "cli/command.hpp"

// All commands, and what is made from their descriptions.
namespace faust::cli {

struct section {
  std::string title;
  std::vector<command> commands;
};

std::vector<section> all_sections();

/// A line for each command or option that the last word may become. None if it may be a file.
std::string completions(const std::vector<section>& sections,
                        const std::vector<std::string>& words);
/// In roff.
std::string manual_page(const std::vector<section>& sections);

}  // namespace faust::cli
