#include "hostfiles/host_file.hpp"

#include <fmt/core.h>

#include <faust/error.hpp>
#include <filesystem>

#include "framework/formats/text.hpp"
#include "framework/formats/text_file.hpp"
#include "hostfiles/reading.hpp"

namespace faust::hostfiles {
namespace {

enum class format { xml, original, list };

// Any line may tell, so that a title or a damaged first line gets the right reader's message.
format format_of(std::string_view text) {
  while (!text.empty()) {
    const auto line = formats::trimmed(take_line(text));
    if (line.starts_with('<')) return format::xml;
    if (is_original_entry(line)) return format::original;
  }
  return format::list;
}

void check_size(std::uintmax_t bytes, const std::string& name) {
  if (bytes <= largest_file) return;
  throw invalid_input(fmt::format("{}: the file is larger than the limit of {} MiB; split it",
                                  formats::printable(name), largest_file >> 20U));
}

}  // namespace

std::string_view take_line(std::string_view& text) {
  const auto line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

std::string load_text(const std::string& path) {
  std::error_code not_regular;
  if (const auto size = std::filesystem::file_size(path, not_regular); !not_regular)
    check_size(size, path);
  return formats::read_text_file(path);
}

host_file parse_within(std::string text, const std::string& name, ancestry within) {
  check_size(text.size(), name);
  text = formats::normalised_text(std::move(text), formats::printable(name));
  reading file(name, std::move(within));
  try {
    switch (format_of(text)) {
      case format::xml:
        read_xml(std::move(text), file);
        break;
      case format::original:
        read_original(text, file);
        break;
      case format::list:
        read_list(text, file);
        break;
    }
  } catch (const invalid_input& problem) {
    throw invalid_input(file.place() + ": " + problem.what());
  }
  return std::move(file).finish();
}

host_file parse_host_file(std::string text, const std::string& name) {
  return parse_within(std::move(text), name, {});
}

host_file read_host_file(const std::string& path) { return parse_host_file(load_text(path), path); }

}  // namespace faust::hostfiles
