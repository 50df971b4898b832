#pragma once

#include <functional>

#include "framework/condor/dag.hpp"

namespace faust::condor {

/// The words of a line in a DAG file. Its calls throw invalid_input, with the form of the line.
class dag_words {
 public:
  dag_words(std::string_view rest, const char* form) : rest_(rest), form_(form) {}

  std::string take();
  int take_integer(int least, int most);
  /// In any case. If it is not next, nothing is taken.
  bool take_keyword(std::string_view keyword);
  [[nodiscard]] std::string_view rest() const { return rest_; }
  void expect_end() const;
  [[noreturn]] void refuse(const std::string& problem) const;

 private:
  std::string_view rest_;
  const char* form_;
};

/// A line such as RETRY or VARS, which says something of one node or of ALL_NODES.
struct node_command {
  std::string node_name;
  std::function<void(node&)> apply;
};

/// Nothing if the keyword, in lower case, is of another kind. `scope` comes before a category.
std::optional<node_command> read_node_command(const std::string& keyword, std::string_view rest,
                                              const std::string& scope, const place& where,
                                              notes& noted);

/// One that starts with a plus is the same in all splices.
std::string category_in(const std::string& scope, const std::string& name);

}  // namespace faust::condor
