#pragma once

#include <filesystem>
#include <string>

namespace faust::dashboard {

/// It is kept in this FAUST_HOME, so that links and Prometheus's settings outlast a restart.
std::string token_of(const std::filesystem::path& home);

/// Takes as long however much of it is right.
bool is_token(std::string_view given, std::string_view token);

}  // namespace faust::dashboard
