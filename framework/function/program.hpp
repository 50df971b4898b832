#pragma once

#include <filesystem>
#include <map>
#include <memory>

#include "advert/records.hpp"

// An application's own executable and libraries, as hosts get them.
namespace faust::function {

/// In the listing. A library is named by its file's name in `own_libraries`, or by its path after
/// store::system_prefix. The loader's name ends with `loader_mark`.
inline constexpr std::string_view executable_name = "program";
inline constexpr std::string_view own_libraries = "lib/";
inline constexpr std::string_view loader_mark = "*";

/// Digests of libraries so large are kept on disk, or each run of each program would read them all.
inline constexpr std::int64_t worth_remembering = 200'000;

struct loaded_files {
  std::string loader;                            // none if the program is static
  std::map<std::string, std::string> libraries;  // their paths, by their files' names
};

loaded_files files_of_this_process();
store::listing list_program(const std::filesystem::path& executable, const loaded_files& needs);

/// Notes what the program has loaded by the start of main(), which is what it needs in order to
/// start.
void note_program();
/// Throws invalid_input unless that was done.
std::shared_ptr<const store::listing> this_program();

}  // namespace faust::function
