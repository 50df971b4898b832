#pragma once

#include <map>
#include <optional>

#include "framework/condor/lines.hpp"

namespace faust::condor {

/// A submit file's names and values. Case does not matter in names, and `+Name` is `MY.Name`.
class macros {
 public:
  struct definition {
    std::string name;  // as it was written
    std::string value;
    place where;
    bool varies = false;  // from task to task, or from node to node
    mutable bool is_used = false;
  };

  /// `folder` is where the file is submitted from.
  explicit macros(std::string folder) : folder_(std::move(folder)) {}

  /// A reference to the name itself stands for its value so far. Others are replaced when it is
  /// used.
  void define(std::string_view name, std::string_view value, const place& where,
              bool varies = false);
  /// One that FAUST provides, and that varies.
  void provide(std::string_view name, std::string value);

  [[nodiscard]] const definition* find(std::string_view name) const;
  [[nodiscard]] const auto& all() const { return table_; }
  [[nodiscard]] const std::string& folder() const { return folder_; }

  /// Throws invalid_input.
  [[nodiscard]] std::string expand(std::string_view text) const;
  /// The expanded value, if the name has one.
  [[nodiscard]] std::optional<std::string> value_of(std::string_view name) const;
  /// Whether anything that varies has been expanded since the last call.
  bool take_variation() const;  // NOLINT(modernize-use-nodiscard)

 private:
  void expand_into(std::string& result, std::string_view text) const;
  [[nodiscard]] std::optional<std::string> reference(std::string_view inside) const;

  std::string folder_;
  std::map<std::string, definition, std::less<>> table_;
  mutable int depth_ = 0;
  mutable std::int64_t steps_ = 0;
  mutable bool has_varied_ = false;
};

bool is_function(std::string_view name);
/// `$NAME(arguments)`, with the arguments expanded.
std::string call_function(const macros& known, std::string_view name, const std::string& arguments);

/// A number, or an expression that comes to one. Throws invalid_input.
double number_in(const std::string& text);
std::int64_t integer_in(const std::string& text, std::int64_t least, std::int64_t most);
bool truth_in(const std::string& text);

}  // namespace faust::condor
