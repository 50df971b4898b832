#include "framework/batch/parsing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "framework/formats/text.hpp"

namespace faust::batch {

std::string complaint_of(const words& command, const reply& answer) {
  words lines;
  for (const auto line : formats::split(answer.err.empty() ? answer.out : answer.err, '\n')) {
    if (!formats::trimmed(line).empty()) lines.emplace_back(formats::trimmed(line));
  }
  if (lines.empty()) return fmt::format("{} exited with {}", command.at(0), answer.exit_code);
  const auto said = formats::printable(formats::joined(lines, "; "), 600);
  return mentions(said, {command.at(0)}) ? said : command.at(0) + ": " + said;
}

std::string output_of(const runner& run, const words& command) {
  auto answer = run(command);
  if (answer.exit_code != 0) throw error(complaint_of(command, answer));
  return std::move(answer.out);
}

void throw_unreadable(const std::string& program, std::string_view output) {
  const auto text = formats::trimmed(output);
  throw error(program + " printed " + (text.empty() ? "nothing" : formats::in_quotes(text)));
}

bool mentions(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) {
    return text.find(phrase) != std::string_view::npos;
  });
}

std::optional<std::int64_t> leading_number(std::string_view text) {
  std::int64_t number = 0;
  const bool is_read = std::from_chars(text.begin(), text.end(), number).ec == std::errc();
  return is_read && number >= 0 && number < 1'000'000'000'000 ? std::optional(number)
                                                              : std::nullopt;
}

int count_in(std::string_view text) {
  return static_cast<int>(std::min<std::int64_t>(leading_number(text).value_or(0), 1'000'000));
}

bool is_among(std::string_view word, std::string_view list) {
  return std::ranges::count(formats::split(list, ','), word) > 0;
}

std::string value_of(const variables& environment, const std::string& name) {
  const auto found = environment.find(name);
  return found == environment.end() ? "" : found->second;
}

words devices_in(std::string_view list) {
  words devices;
  for (const auto piece : formats::split(list, ',')) {
    // CUDA stops at the first that names no device, such as -1 or Slurm's NoDevFiles.
    const std::string device(formats::trimmed(piece));
    if (device.empty() || device.starts_with('-') || device == "NoDevFiles" || device == "none")
      break;
    if (std::ranges::count(devices, device) == 0) devices.push_back(device);
  }
  return devices;
}

std::string clock_time(double seconds) {
  const auto whole = static_cast<std::int64_t>(std::ceil(seconds));
  return fmt::format("{:02}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::int64_t mebibytes(std::int64_t bytes) { return bytes == 0 ? 0 : ((bytes - 1) >> 20U) + 1; }

void refuse_argument(const std::string& argument, std::string_view instead) {
  throw invalid_input(fmt::format("{} cannot be passed on, as FAUST sets that itself; {}",
                                  formats::in_quotes(argument),
                                  instead.empty() ? "leave it out" : instead));
}

}  // namespace faust::batch
