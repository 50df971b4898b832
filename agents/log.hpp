#pragma once

#include <filesystem>
#include <string_view>

/// The agent's own log: three files of at most 4 MiB, in turn.
namespace faust::agent::log {

void open(const std::filesystem::path& file, bool also_to_terminal);
void info(std::string_view message);
void warn(std::string_view message);

}  // namespace faust::agent::log
