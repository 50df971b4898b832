#pragma once

#include "framework/deploy/ssh/carrier.hpp"

// Command lines for the system's ssh. All refuse a host key that is not known.
namespace faust::ssh {

/// It asks nothing, and logs its progress to the file.
std::vector<std::string> line_to_carry(way legs, const errand& task, const std::string& log);
/// It may ask about the last machine only, and leaves a master behind.
std::vector<std::string> line_to_log_in(way legs, const std::string& master);
std::vector<std::string> line_to_log_out(const std::string& master);

}  // namespace faust::ssh
