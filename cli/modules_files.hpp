#pragma once

#include "framework/job/session.hpp"

namespace faust::cli {

/// A modules file's programs as the rows of one gang.
struct coupled_gang {
  std::vector<store::new_job> rows;
  std::vector<job::description> descriptions;
  std::vector<std::string> names;
  std::vector<std::string> notes;
};

bool is_modules_file(const std::string& operand);

/// Each module gets the options in `model`, unless the file has its own.
coupled_gang draft_modules(const std::string& path, const job::description& model);

}  // namespace faust::cli
