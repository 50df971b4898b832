#include "framework/classad/times.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>

#include "framework/classad/letters.hpp"
#include "framework/formats/text.hpp"

namespace faust::classad {
namespace {

constexpr int minute = 60;
constexpr int hour = 60 * minute;
constexpr int day = 24 * hour;

/// Takes exactly so many digits, after whatever separates them from the field before.
std::optional<int> take_field(std::string_view& text, std::size_t digits) {
  while (!text.empty() && !is_digit(text[0])) text.remove_prefix(1);
  if (text.size() < digits || !formats::is_digits(text.substr(0, digits))) return std::nullopt;
  int field = 0;
  std::from_chars(text.data(), text.data() + digits, field);
  text.remove_prefix(digits);
  return field;
}

/// Takes Z, +hh:mm or -hhmm off the end.
std::optional<int> take_zone(std::string_view& text) {
  if (text.ends_with('Z') || text.ends_with('z')) {
    text.remove_suffix(1);
    return 0;
  }
  const auto sign = text.find_last_of("+-");
  if (sign == std::string_view::npos || sign < 8) return std::nullopt;
  auto rest = text.substr(sign);
  if (rest.size() != 5 && !(rest.size() == 6 && rest[3] == ':')) return std::nullopt;
  const auto hours = take_field(rest, 2);
  const auto minutes = take_field(rest, 2);
  if (!hours || !minutes) return std::nullopt;
  const int zone = (*hours * hour + *minutes * minute) * (text[sign] == '-' ? -1 : 1);
  text = text.substr(0, sign);
  return zone;
}

std::string instant_text(const value& time) {
  const std::tm shown = calendar_of(time);
  const int zone = std::abs(time.zone());
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}{:02}:{:02}", shown.tm_year + 1900,
                     shown.tm_mon + 1, shown.tm_mday, shown.tm_hour, shown.tm_min, shown.tm_sec,
                     time.zone() > 0 ? '+' : '-', zone / hour, zone % hour / minute);
}

std::string duration_text(const duration_parts& parts) {
  std::string text = parts.negative ? "-" : "";
  if (parts.days > 0) text += fmt::format("{}+", parts.days);
  if (parts.days + parts.hours > 0) text += fmt::format("{:02}:", parts.hours);
  if (parts.days + parts.hours + parts.minutes > 0) text += fmt::format("{:02}:", parts.minutes);
  return text + fmt::format("{:02g}", parts.seconds);
}

}  // namespace

value instant(double seconds, std::optional<double> zone) {
  constexpr double year_0 = -62'167'219'200;
  constexpr double year_10000 = 253'402'300'800;
  if (!(seconds >= year_0 && seconds < year_10000))
    return value::error("a time must lie in the years 0 to 9999");
  if (zone && !(std::abs(*zone) <= day))
    return value::error("a time zone must lie within a day of Greenwich");
  const auto whole = static_cast<std::time_t>(seconds);
  if (zone) return value::absolute_time(whole, static_cast<std::int32_t>(*zone));
  std::tm local{};
  localtime_r(&whole, &local);
  return value::absolute_time(whole, static_cast<std::int32_t>(local.tm_gmtoff));
}

value duration(double seconds) {
  if (std::abs(seconds) <= 0x1p53) return value::relative_time(seconds);
  return value::error("a relative time must be at most 2^53 seconds");
}

value parse_instant(std::string_view text) {
  auto rest = formats::trimmed(text);
  const auto zone = take_zone(rest);
  const auto year = take_field(rest, 4);
  std::array<int, 5> fields{1, 1, 0, 0, 0};
  for (int& field : fields) field = take_field(rest, 2).value_or(field);
  if (!year || !formats::trimmed(rest).empty())
    return value::error(formats::in_quotes(text) + " is not a time like 2020-01-31T12:00:00+01:00");
  std::tm shown{};
  shown.tm_year = *year - 1900;
  shown.tm_mon = fields[0] - 1;
  shown.tm_mday = fields[1];
  shown.tm_hour = fields[2];
  shown.tm_min = fields[3];
  shown.tm_sec = fields[4];
  shown.tm_isdst = -1;
  if (!zone) return instant(static_cast<double>(std::mktime(&shown)));
  return instant(static_cast<double>(timegm(&shown) - *zone), *zone);
}

value parse_duration(std::string_view text) {
  auto rest = formats::trimmed(text);
  const bool negative = rest.starts_with('-');
  rest.remove_prefix(negative ? 1 : 0);
  double total = 0;
  int last_unit = day + 1;
  while (!rest.empty()) {
    double count = 0;
    const auto read = std::from_chars(rest.data(), rest.data() + rest.size(), count);
    rest = formats::trimmed(rest.substr(static_cast<std::size_t>(read.ptr - rest.data())));
    const char mark = rest.empty() ? 's' : lower(rest[0]);
    rest = formats::trimmed(rest.substr(rest.empty() ? 0 : 1));
    auto which = std::string_view("d+hms").find(mark);
    if (mark == ':') which = rest.find_first_of(":mM") == std::string_view::npos ? 3 : 2;
    const int unit = which < 5 ? std::array{day, day, hour, minute, 1}[which] : last_unit;
    if (read.ec != std::errc() || count < 0 || unit >= last_unit)
      return value::error(formats::in_quotes(text) + " is not a relative time like 1+02:03:04");
    total += count * unit;
    last_unit = unit;
  }
  return duration(negative ? -total : total);
}

std::tm calendar_of(const value& absolute_time) {
  const std::time_t shifted = absolute_time.whole() + absolute_time.zone();
  std::tm shown{};
  gmtime_r(&shifted, &shown);
  return shown;
}

duration_parts::duration_parts(double signed_seconds)
    : negative(signed_seconds < 0), seconds(std::fmod(std::abs(signed_seconds), minute)) {
  const auto whole = static_cast<std::int64_t>(std::abs(signed_seconds));
  days = whole / day;
  hours = whole % day / hour;
  minutes = whole % hour / minute;
}

std::string time_text(const value& time) {
  return time.is(value_kind::absolute_time) ? instant_text(time)
                                            : duration_text(duration_parts(time.fractional()));
}

}  // namespace faust::classad
