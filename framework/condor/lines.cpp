#include "framework/condor/lines.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "advert/descriptor.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/text_file.hpp"

namespace faust::condor {
namespace {

using formats::trimmed;

file_kind kind_of_name(const std::string& path) {
  const auto name = formats::lower_case(path);
  if (name.ends_with(".dag")) return file_kind::dag;
  const bool is_submit =
      name.ends_with(".sub") || name.ends_with(".submit") || name.ends_with(".condor");
  return is_submit ? file_kind::submit_file : file_kind::other;
}

// A script with no #! line may well have one of a submit file's two signs.
file_kind kind_of_text(std::string_view text, bool is_executable) {
  bool has_queue = false;
  bool has_program = false;
  for (auto line : formats::split(text, '\n')) {
    const auto equals = line.find('=');
    const auto assigned = formats::lower_case(trimmed(line.substr(0, equals)));
    has_program |= equals != std::string_view::npos &&
                   (assigned == "executable" || assigned == "universe" || assigned == "shell");
    const auto first = formats::lower_case(take_word(line));
    if (line.starts_with('=') || line.starts_with(':')) continue;
    has_queue |= first == "queue";
    const auto keywords = {"job",    "node", "splice", "subdag", "final", "submit-description",
                           "include"};
    if (std::ranges::count(keywords, first) > 0 && !has_queue && !has_program &&
        (first == "include" ? !is_executable && line.find(':') == std::string_view::npos
                            : !take_word(line).empty() && !line.empty()))
      return file_kind::dag;
  }
  return (is_executable ? has_queue && has_program : has_queue || has_program)
             ? file_kind::submit_file
             : file_kind::other;
}

}  // namespace

std::string place::text() const {
  return formats::printable(*file) + (line > 0 ? fmt::format(":{}", line) : "");
}

void place::refuse(const std::string& problem, bool is_unsupported) const {
  // A queue variable has no place, and takes that of whoever blames it.
  if (!file) throw invalid_input(problem);
  throw placed_error(text() + ": " + problem, is_unsupported);
}

void notes::add(const place& where, const std::string& words) {
  constexpr std::size_t most = 20;
  if (known_.size() > most || !known_.insert(words).second) return;
  all_.push_back(known_.size() > most ? "there are more notes like these"
                                      : where.text() + ": " + words);
}

line_reader::line_reader(std::string_view text, place start)
    : rest_(text), next_(std::move(start)) {}

std::string_view line_reader::take() {
  const auto line = rest_.substr(0, rest_.find('\n'));
  rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
  ++next_.line;
  return line;
}

bool line_reader::next(std::string& line, place& where) {
  line.clear();
  for (bool goes_on = false; !rest_.empty();) {
    if (!goes_on) where = next_;
    const auto part = trimmed(take());
    if (part.starts_with('#') || (part.empty() && !goes_on)) continue;
    goes_on = part.ends_with('\\');
    line += part.substr(0, part.size() - (goes_on ? 1 : 0));
    if (!goes_on && !trimmed(line).empty()) break;
  }
  line = trimmed(line);
  return !line.empty();
}

std::string line_reader::block(std::string_view end, const place& opening, std::string* after) {
  std::string lines;
  while (!rest_.empty()) {
    const auto line = take();
    if (trimmed(line).starts_with(end)) {
      if (after != nullptr) *after = trimmed(line).substr(end.size());
      return lines;
    }
    lines.append(line).push_back('\n');
  }
  opening.refuse(fmt::format("what starts here never ends; add a line with {} after it",
                             formats::printable(end, 40)));
}

std::string_view take_word(std::string_view& text) {
  text = trimmed(text);
  const auto word = text.substr(0, text.find_first_of(" \t"));
  text = trimmed(text.substr(word.size()));
  return word;
}

file_kind kind_of_file(const std::string& path) {
  constexpr std::size_t enough = std::size_t{1} << 20U;
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return kind_of_name(path);
  if (!S_ISREG(status.st_mode)) return file_kind::other;
  const auto file = store::descriptor::open(path, O_RDONLY);
  if (const auto magic = file.read_at(0, 4); magic.starts_with("#!") || magic == "\177ELF")
    return file_kind::other;
  try {
    const auto kind = kind_of_text(formats::normalised_text(file.read_at(0, enough), path),
                                   ::access(path.c_str(), X_OK) == 0);
    return kind == file_kind::other ? kind_of_name(path) : kind;
  } catch (const invalid_input&) {
    return kind_of_name(path);
  }
}

}  // namespace faust::condor
