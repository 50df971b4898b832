#pragma once

#include <functional>

#include "framework/condor/proc.hpp"

namespace faust::condor {

/// A name that is defined from outside a submit file: by VARS, or on the command line.
struct variable {
  std::string name;
  std::string value;
  bool comes_last = false;  // so that it overrides the file's own
};

bool is_assignable(std::string_view name);

struct submit_context {
  std::string folder;
  std::vector<variable> variables = {};
  std::vector<variable> provided = {};  // by a DAG, such as JOB
  /// Gives the number of each cluster.
  std::function<std::int64_t()> next_cluster = [] { return 1; };
  /// Before a DAG has started: no command is run, and no folder is looked into.
  bool is_early = false;
};

/// HTCondor's submit description language.
class submit_file {
 public:
  struct statement {
    enum class kind { assign, if_, elif, else_, endif, include, error, warning, queue };
    kind what = kind::assign;
    std::string name;  // or an `include`'s options
    std::string value;
    std::optional<std::string> block;
    place where;
  };

  /// `start` is the place of its first line. Within a DAG it needs no `queue`. Throws
  /// invalid_input.
  submit_file(std::string_view text, const place& start, bool is_inline);
  static submit_file read(const std::string& folder, const std::string& name);

  struct result {
    std::int64_t tasks = 0;
    bool is_early_enough = true;  // it would give the same later on
  };

  /// Visits each task that it queues. If it `is_early`, it stops at the second. Throws
  /// invalid_input, with the place.
  result run(const submit_context& context, notes& noted,
             const std::function<void(proc)>& visit) const;

  [[nodiscard]] const std::vector<statement>& statements() const { return statements_; }
  [[nodiscard]] const place& whole() const { return whole_; }

 private:
  std::vector<statement> statements_;
  place whole_;
  bool is_inline_;
};

}  // namespace faust::condor
