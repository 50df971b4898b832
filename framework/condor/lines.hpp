#pragma once

#include <faust/error.hpp>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

// What submit files and DAG files have in common.
namespace faust::condor {

inline constexpr std::int64_t most_tasks = 1'000'000;  // of a submit file, and nodes of a DAG
inline constexpr int deepest_nesting = 100;            // of files, conditions and macros
inline constexpr std::size_t longest_value = std::size_t{16} << 20U;

/// Right for HTCondor, so nothing that a script or a parent does will mend it.
class unsupported : public invalid_input {
 public:
  using invalid_input::invalid_input;
};

/// Its message starts with the place.
class placed_error : public invalid_input {
 public:
  placed_error(const std::string& message, bool unsupported)
      : invalid_input(message), is_unsupported(unsupported) {}

  bool is_unsupported;
};

struct place {
  std::shared_ptr<const std::string> file;
  int line = 0;

  [[nodiscard]] std::string text() const;
  [[noreturn]] void refuse(const std::string& problem, bool is_unsupported = false) const;

  /// Gives what `action` throws this place and a prefix, unless it has a place already.
  template <class Action>
  auto blame(std::string_view prefix, Action action) const {  // NOLINT(modernize-use-nodiscard)
    try {
      return action();
    } catch (const placed_error&) {
      throw;
    } catch (const invalid_input& problem) {
      refuse(std::string(prefix) + (prefix.empty() ? "" : ": ") + problem.what(),
             dynamic_cast<const unsupported*>(&problem) != nullptr);
    }
  }
};

/// What the user should know, each thing once.
class notes {
 public:
  void add(const place& where, const std::string& words);
  [[nodiscard]] const std::vector<std::string>& all() const { return all_; }

 private:
  std::set<std::string> known_;
  std::vector<std::string> all_;
};

class line_reader {
 public:
  /// `text` must outlive this. `start` has the number of its first line.
  line_reader(std::string_view text, place start);

  /// Passes over blank lines and comments, and joins lines that end in a backslash.
  bool next(std::string& line, place& where);
  /// The lines as they are, up to one that starts with `end`, of which the rest goes to `after`.
  std::string block(std::string_view end, const place& opening, std::string* after = nullptr);

 private:
  std::string_view take();

  std::string_view rest_;
  place next_;
};

/// Removes and returns the first word.
std::string_view take_word(std::string_view& text);

enum class file_kind { other, submit_file, dag };
/// By content, or else by name.
file_kind kind_of_file(const std::string& path);

}  // namespace faust::condor
