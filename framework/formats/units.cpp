#include "framework/formats/units.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>
#include <csignal>
#include <cstring>
#include <faust/error.hpp>
#include <optional>

#include "framework/formats/text.hpp"

namespace faust::formats {
namespace {

constexpr double minute = 60;
constexpr double hour = 60 * minute;
constexpr double day = 24 * hour;
constexpr double longest_duration = 100 * 365 * day;
constexpr double largest_size = 0x1p60;

struct quantity {
  double number;
  std::string unit;
};

// Takes a number and the letters after it from the front of the text.
std::optional<quantity> take_quantity(std::string_view& text) {
  double number = 0;
  if (text.empty() || (!is_digits(text.substr(0, 1)) && text[0] != '.')) return std::nullopt;
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), number);
  if (problem != std::errc()) return std::nullopt;
  text = trimmed(text.substr(static_cast<std::size_t>(end - text.begin())));
  const auto unit = text.substr(0, text.find_first_of("0123456789. "));
  text = trimmed(text.substr(unit.size()));
  return quantity{number, lower_case(unit)};
}

std::optional<double> bytes_per(std::string_view unit) {
  if (unit.empty() || unit == "b") return 1;
  const auto power = std::string_view("kmgtp").find(unit[0]);
  const auto rest = unit.substr(1);
  if (power == std::string_view::npos ||
      !(rest.empty() || rest == "b" || rest == "i" || rest == "ib"))
    return std::nullopt;
  return std::pow(rest == "b" ? 1000 : 1024, power + 1);
}

std::optional<double> seconds_per(std::string_view unit) {
  struct spelling {
    std::string_view names;
    double seconds;
  };
  constexpr std::array<spelling, 6> units{{{"ms", 0.001},
                                           {"s sec secs second seconds", 1},
                                           {"m min mins minute minutes", minute},
                                           {"h hr hrs hour hours", hour},
                                           {"d day days", day},
                                           {"w week weeks", 7 * day}}};
  for (const auto& [names, seconds] : units) {
    for (const auto name : split(names, ' ')) {
      if (name == unit) return seconds;
    }
  }
  return std::nullopt;
}

std::optional<double> clock_duration(std::string_view text) {
  const auto dash = text.find('-');
  auto fields = split(text.substr(dash + 1), ':');
  fields.insert(fields.begin(), dash == std::string_view::npos ? "0" : text.substr(0, dash));
  constexpr std::array scales{day, hour, minute, 1.0};
  if (fields.size() != scales.size()) return std::nullopt;
  double seconds = 0;
  for (std::size_t n = 0; n < fields.size(); ++n) {
    const auto field = take_quantity(fields[n]);
    if (!field || !field->unit.empty() || !fields[n].empty() || (n >= 2 && field->number >= 60))
      return std::nullopt;
    seconds += field->number * scales.at(n);
  }
  return seconds;
}

std::optional<double> worded_duration(std::string_view text) {
  double seconds = 0;
  do {
    const auto part = take_quantity(text);
    const auto scale = part ? seconds_per(part->unit) : std::nullopt;
    if (!scale) return std::nullopt;
    seconds += part->number * *scale;
  } while (!text.empty());
  return seconds;
}

// `unit` is in lower case, and `written` ends with it as it was typed: B is a byte and b a bit.
// Where all letters have one case and go against custom, as in mb/s and MBPS, that tells nothing.
std::optional<double> rate_per(std::string_view unit, std::string_view written) {
  if (!unit.ends_with("/s") && !unit.ends_with("ps")) return std::nullopt;
  written.remove_prefix(written.size() - unit.size());
  const bool slashed = unit.ends_with("/s");
  unit.remove_suffix(2);
  bool bits = true;
  if (unit.ends_with("bit") || unit.ends_with("bits")) {
    unit = unit.substr(0, unit.rfind("it"));
  } else if (unit.ends_with('b')) {
    bits = written[unit.size() - 1] == 'b';
    if (slashed ? written.starts_with(unit) : written.ends_with("BPS")) return std::nullopt;
  } else {
    return std::nullopt;
  }
  const auto bytes = bytes_per(unit);
  return bytes && bits ? *bytes / 8 : bytes;
}

}  // namespace

std::int64_t parse_integer(std::string_view text, std::int64_t least, std::int64_t most) {
  auto digits = trimmed(text);
  if (digits.starts_with('+') && is_digits(digits.substr(1))) digits.remove_prefix(1);
  std::int64_t value = 0;
  const auto [end, problem] = std::from_chars(digits.begin(), digits.end(), value);
  if (problem != std::errc() || end != digits.end() || value < least || value > most) {
    throw invalid_input(
        fmt::format("{} is not a whole number from {} to {}", in_quotes(text), least, most));
  }
  return value;
}

std::optional<double> real_within(std::string_view text, double least, double most) {
  double number = 0;
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), number);
  const bool holds =
      problem == std::errc() && end == text.end() && number >= least && number <= most;
  return holds ? std::optional(number) : std::nullopt;
}

bool parse_flag(std::string_view text) {
  const auto word = lower_case(trimmed(text));
  if (word == "true" || word == "yes" || word == "1") return true;
  if (word == "false" || word == "no" || word == "0") return false;
  throw invalid_input(in_quotes(text) + " is neither true nor false");
}

std::int64_t parse_size(std::string_view text, bare_number bare) {
  auto rest = trimmed(text);
  const auto size = take_quantity(rest);
  const auto scale = size && rest.empty() ? bytes_per(size->unit) : std::nullopt;
  if (!scale)
    throw invalid_input(in_quotes(text) + " is not a size; write it like 500MB, 0.5GB or 512MiB");
  if (size->unit.empty() && size->number != 0 && bare == bare_number::refused) {
    throw invalid_input(fmt::format("{} has no unit; write {}MB or {}GB", in_quotes(text),
                                    size->number, size->number));
  }
  if (size->number * *scale > largest_size)
    throw invalid_input(in_quotes(text) + " is more than the limit of 1024PiB");
  return std::llround(size->number * *scale);
}

double parse_duration(std::string_view text, bare_number bare) {
  auto rest = trimmed(text);
  auto seconds =
      rest.find(':') == std::string_view::npos ? worded_duration(rest) : clock_duration(rest);
  if (const auto lone = take_quantity(rest); lone && lone->unit.empty() && rest.empty()) {
    if (bare == bare_number::refused && lone->number != 0) {
      throw invalid_input(fmt::format("{} has no unit; write {}s or {}m", in_quotes(text),
                                      lone->number, lone->number));
    }
    seconds = lone->number;
  }
  if (!seconds)
    throw invalid_input(in_quotes(text) +
                        " is not a duration; write it like 250ms, 90s, 1h30m or 01:30:00");
  if (*seconds > longest_duration)
    throw invalid_input(in_quotes(text) + " is more than the limit of 100 years");
  return *seconds;
}

double parse_rate(std::string_view text) {
  auto rest = trimmed(text);
  const auto rate = take_quantity(rest);
  const auto scale = rate && rest.empty() ? rate_per(rate->unit, trimmed(text)) : std::nullopt;
  if (!scale) {
    throw invalid_input(in_quotes(text) +
                        " is not a rate; write it like 100MB/s for bytes, or 1Gbit/s for bits");
  }
  if (rate->number * *scale > largest_size)
    throw invalid_input(in_quotes(text) + " is more than the limit of 1024PiB/s");
  return rate->number * *scale;
}

std::string signal_name(int number) {
  const char* name = ::sigabbrev_np(number);
  return name == nullptr ? std::to_string(number) : name;
}

double parse_node_hours(std::string_view text) {
  if (const auto hours = real_within(trimmed(text), 0, 1e9)) return *hours;
  throw invalid_input(in_quotes(text) +
                      " is not a number of node hours; write one like 500 or 2.5");
}

int parse_signal(std::string_view text) {
  const auto wanted = lower_case(trimmed(text));
  for (int number = 1; number <= SIGRTMAX; ++number) {
    const auto name = lower_case(signal_name(number));
    if (wanted == name || wanted == "sig" + name || wanted == std::to_string(number)) return number;
  }
  throw invalid_input(in_quotes(text) + " is not a signal; write it like USR1, SIGTERM or 10");
}

std::pair<std::string, std::int64_t> parse_resource(std::string_view text) {
  const auto equals = text.find('=');
  const std::string name(trimmed(text.substr(0, equals)));
  if (name.empty() || name.size() > 64 || printable(name) != name ||
      name.find_first_of(" ,") != std::string::npos) {
    throw invalid_input(in_quotes(text) + " is not a resource; write it like licence=2");
  }
  return {name, equals == std::string_view::npos
                    ? 1
                    : parse_integer(text.substr(equals + 1), 0, 1'000'000'000'000)};
}

std::string format_size(std::int64_t bytes) {
  constexpr std::array units{"B", "kB", "MB", "GB", "TB", "PB", "EB"};
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= 999.5; value /= 1000) ++unit;
  return fmt::format("{:.3g}{}", value, units.at(unit));
}

std::string format_rate(double bytes_per_second) {
  return format_size(std::llround(bytes_per_second)) + "/s";
}

std::string format_duration(double seconds) {
  if (seconds < 0.9995) return fmt::format("{:.0f}ms", seconds * 1000);
  if (seconds < 9.95) return fmt::format("{:.2g}s", seconds);
  const auto whole = std::llround(seconds);
  const auto two_units = [](long long large, char large_unit, long long small, char small_unit) {
    return small == 0 ? fmt::format("{}{}", large, large_unit)
                      : fmt::format("{}{}{:02}{}", large, large_unit, small, small_unit);
  };
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return two_units(whole / 60, 'm', whole % 60, 's');
  if (whole < 86400) return two_units(whole / 3600, 'h', whole % 3600 / 60, 'm');
  return two_units(whole / 86400, 'd', whole % 86400 / 3600, 'h');
}

}  // namespace faust::formats
