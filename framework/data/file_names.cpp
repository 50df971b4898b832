#include "framework/data/file_names.hpp"

#include <algorithm>
#include <faust/error.hpp>
#include <filesystem>

#include "framework/formats/text.hpp"

namespace faust::data {
namespace {

namespace fs = std::filesystem;

fs::path plain(const fs::path& path) { return (path / "").lexically_normal().parent_path(); }

}  // namespace

bool names_replicated_files(const store::launch& job) {
  return std::ranges::any_of(job.inputs, is_replicated) ||
         std::ranges::any_of(job.outputs, is_replicated);
}

std::string replicated_path(std::string_view written) {
  constexpr std::size_t longest = 1024;
  const auto refuse = [&](const std::string& cause) {
    throw invalid_input(formats::in_quotes(written) + " cannot name a replicated file: " + cause);
  };
  const auto names = written.substr(is_replicated(written) ? replicated_prefix.size() : 0);
  if (names.empty()) refuse("it is empty; write a path, like fs:/data/words.txt");
  if (names.size() >= longest) refuse("it is too long; use less than 1024 bytes");
  if (!formats::is_utf8(names) ||
      std::ranges::any_of(names, [](unsigned char c) { return c < ' ' || c == 0x7f; }))
    refuse("it has a control character, or is not UTF-8; use plain text");
  std::string path;
  for (const auto name : formats::split(names, '/')) {
    if (name == "..") refuse("it has \"..\"; write the path from the top");
    if (!name.empty() && name != ".") path.append("/").append(name);
  }
  return path.empty() ? "/" : path;
}

bool is_safe_name(std::string_view name) {
  return name.find('\0') == std::string_view::npos &&
         std::ranges::none_of(formats::split(name, '/'), [](std::string_view component) {
           return component.empty() || component == "." || component == "..";
         });
}

bool has_wildcards(std::string_view pattern) {
  return pattern.find_first_of("*?[") != std::string_view::npos;
}

std::optional<std::string> name_below(const std::string& folder, const std::string& path) {
  if (is_replicated(path)) return std::nullopt;
  const std::string name = plain(fs::path(folder) / path).lexically_relative(plain(folder));
  if (name == ".") return "";
  return is_safe_name(name) ? std::optional(name) : std::nullopt;
}

std::string name_in_sandbox(const std::string& folder, const std::string& path) {
  if (is_replicated(path)) return fs::path(replicated_path(path)).filename();
  return name_below(folder, path).value_or(plain(fs::path(folder) / path).filename());
}

std::string program_in_sandbox(const std::string& folder, const std::string& path) {
  return name_below(folder, path)
      .value_or(std::string(program_folder) + name_in_sandbox(folder, path));
}

std::optional<std::string> own_program(const std::string& first_word, bool is_shell_code) {
  if (is_shell_code) {
    if (!first_word.starts_with("./")) return std::nullopt;
    return first_word.substr(0, first_word.find_first_of(" \t\n;|&<>"));
  }
  const auto system_folders = {"/bin/", "/sbin/", "/usr/", "/opt/", "/cvmfs/"};
  const bool is_installed = std::ranges::any_of(
      system_folders, [&](const char* folder) { return first_word.starts_with(folder); });
  if (is_installed || first_word.find('/') == std::string::npos) return std::nullopt;
  return first_word;
}

}  // namespace faust::data
