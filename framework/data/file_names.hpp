#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "advert/records.hpp"

// What a task's files are called, in the submitter's folder and in a sandbox alike.
namespace faust::data {

/// Where in a sandbox a program from outside the task's folder is put.
inline constexpr std::string_view program_folder = ".faust/";

/// Comes before the path of a replicated file, where a local one could be meant.
inline constexpr std::string_view replicated_prefix = "fs:";
inline bool is_replicated(std::string_view path) { return path.starts_with(replicated_prefix); }
bool names_replicated_files(const store::launch& job);
/// Among a job's inputs, a replicated file stands under its whole path, with no content.
inline bool is_replicated_input(const store::file_entry& file) {
  return file.name.starts_with('/');
}
/// With one slash before each name, and no prefix. Throws invalid_input.
std::string replicated_path(std::string_view written);

/// A flow works in a replicated folder whose path starts so.
inline constexpr std::string_view flow_folder_prefix = "/.flow-";
inline bool is_in_flow_folder(std::string_view path) {
  return path.starts_with(flow_folder_prefix);
}

/// Relative, and with no `.` or `..` in it.
bool is_safe_name(std::string_view name);
bool has_wildcards(std::string_view pattern);

/// The path's name below the folder, going by the text alone; empty for the folder itself.
std::optional<std::string> name_below(const std::string& folder, const std::string& path);
/// The same, and for a path outside the folder its last component.
std::string name_in_sandbox(const std::string& folder, const std::string& path);
std::string program_in_sandbox(const std::string& folder, const std::string& path);

/// The file to send with a command, if its first word names one that hosts cannot be expected to
/// have.
std::optional<std::string> own_program(const std::string& first_word, bool is_shell_code);

}  // namespace faust::data
