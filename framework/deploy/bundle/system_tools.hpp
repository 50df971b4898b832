#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace faust::deploy {

/// Runs sh code with these as $1 and on, and returns its output. Throws error with that output.
std::string run_tool(const std::string& code, const std::vector<std::string>& arguments);
bool has_tool(const std::string& name);

/// What a dynamically linked program needs in order to start.
struct linkage {
  std::filesystem::path loader;
  std::map<std::string, std::filesystem::path> libraries;  // by the name that is asked for
};

/// Libraries in the folder `stand_ins` come first, provided that the program starts with them.
linkage linkage_of(const std::filesystem::path& program, const std::filesystem::path& stand_ins);

}  // namespace faust::deploy
