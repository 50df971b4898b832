#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "hostfiles/description.hpp"
#include "hostfiles/settings.hpp"

namespace faust::hostfiles {

inline constexpr std::size_t largest_file = std::size_t{16} << 20U;
inline constexpr std::size_t most_hosts = 100'000;
inline constexpr std::size_t most_links = 100'000;
/// Directories, queues, attributes and resources, with the inherited ones.
inline constexpr std::size_t most_parts = 1'000'000;

/// The ready-made descriptions that are being read, outermost first.
using ancestry = std::vector<std::string>;

/// Gathers what a reader finds, and makes the checks that do not depend on the format.
class reading {
 public:
  reading(std::string file, ancestry within) : file_(std::move(file)), within_(std::move(within)) {}

  /// The line that refusals and notes are about from now on.
  void move_to(std::size_t line) { line_ = line; }
  [[nodiscard]] std::size_t line() const { return line_; }
  [[nodiscard]] std::string place() const;

  void add(host_draft draft);
  void add(link joint);
  void note(std::string_view what);
  [[nodiscard]] bool has_host(const std::string& name) const { return host_lines_.contains(name); }

  host_file finish() &&;

 private:
  void note_loose_links();

  std::string file_;
  ancestry within_;
  std::size_t line_ = 1;
  std::size_t parts_ = 0;
  host_file content_;
  std::map<std::string, std::size_t> host_lines_;
  std::map<std::pair<std::string, std::string>, std::size_t> link_lines_;
  std::map<std::string, host> ready_made_;
};

// They take normalised text, and throw invalid_input about the reading's current line.
void read_xml(std::string text, reading& into);
void read_original(std::string_view text, reading& into);
void read_list(std::string_view text, reading& into);

bool is_original_entry(std::string_view line);
/// Takes the first line from the text, and returns it without its end.
std::string_view take_line(std::string_view& text);

/// The file's bytes, normalised.
std::string load_text(const std::string& path);
host_file parse_within(std::string text, const std::string& name, ancestry within);

}  // namespace faust::hostfiles
