#pragma once

#include <optional>

#include "framework/condor/lines.hpp"

namespace faust::condor {

/// What follows `queue`, with its macros expanded.
struct queue_statement {
  enum class source { none, list, rows, file, command, matches };
  struct item {
    std::int64_t row = 0;  // counted before any slice
    std::string text;
  };

  /// `block` has the lines after one that ends in an opening parenthesis. Throws invalid_input.
  queue_statement(std::string_view text, const std::optional<std::string>& block);

  /// Whether its items depend on the files that there are.
  [[nodiscard]] bool looks_at_files() const { return from >= source::file; }
  /// Paths start from the folder.
  [[nodiscard]] std::vector<item> items(const std::string& folder) const;
  /// One for each variable; the last takes the rest.
  [[nodiscard]] std::vector<std::string> values_in(std::string_view row) const;

  std::int64_t count = 1;
  std::vector<std::string> variables;
  source from = source::none;

 private:
  void read_head(std::string_view head);
  void read_tail(std::string_view tail, const std::optional<std::string>& block);
  [[nodiscard]] std::vector<std::string> all_items(const std::string& folder) const;

  std::string slice_;
  std::string operand_;
  bool takes_files_ = true;
  bool takes_folders_ = true;
};

/// Of a command line, run in the folder with no shell. Throws invalid_input if it fails.
std::string output_of(const std::string& command, const std::string& folder);

}  // namespace faust::condor
