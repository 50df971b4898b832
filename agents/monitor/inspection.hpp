#pragma once

#include <string>
#include <vector>

#include "hostfiles/description.hpp"

namespace faust::agent {

/// Each line names the cause and the way out.
struct fit {
  std::vector<std::string> problems;  // an agent must not run with these
  std::vector<std::string> notes;
};

/// Compares a description with this machine. Its probe commands are tried only if `thorough`.
fit check_fit(const hostfiles::host& description, bool thorough);

/// What `faust host probe` finds here: all but the name, the url and how to log in.
hostfiles::host describe_machine();

}  // namespace faust::agent
