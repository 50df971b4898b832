#include "framework/classad/conversions.hpp"
#include "framework/classad/functions.hpp"
#include "framework/classad/times.hpp"

namespace faust::classad {
namespace {

using kind = value_kind;

value now() { return instant(static_cast<double>(std::time(nullptr))); }

value seconds_now(const call& /*given*/) { return value::integer(std::time(nullptr)); }

value instant_now(const call& /*given*/) { return now(); }

value local_zone(const call& /*given*/) { return duration(now().zone()); }

value time_of_day(const call& /*given*/) {
  const value present = now();
  return duration(static_cast<double>((present.whole() + present.zone()) % 86400));
}

value as_instant(const call& given) {
  given.run.spend(100);  // the C library may look at the time zone's file
  if (given.size() == 0) return now();
  if (given.size() == 1 && given[0].is(kind::absolute_time)) return given[0];
  if (given[0].is(kind::string)) {
    return given.size() == 1 ? parse_instant(given.text(0))
                             : given.failure("put the time zone in the string");
  }
  value seconds = to_real(given[0]);
  if (!seconds.is(kind::real)) return seconds;
  if (given.size() == 1) return instant(seconds.fractional());
  const value zone = to_real(given[1]);
  return zone.is(kind::real) ? instant(seconds.fractional(), zone.fractional()) : zone;
}

value as_duration(const call& given) {
  if (given[0].is(kind::relative_time)) return given[0];
  if (given[0].is(kind::string)) return parse_duration(given.text(0));
  const value seconds = to_real(given[0]);
  return seconds.is(kind::real) ? duration(seconds.fractional()) : seconds;
}

value interval(const call& given) {
  value seconds = to_integer(given[0]);
  if (seconds.is(kind::integer)) seconds = duration(static_cast<double>(seconds.whole()));
  if (seconds.is(kind::error)) return seconds;
  auto text = time_text(seconds);
  const std::size_t first = text.starts_with('-') ? 1 : 0;
  if (text[first] == '0') text.erase(first, 1);
  return value::string(std::move(text));
}

/// The time that formatTime() and splitTime() are asked about.
value instant_meant(const call& given) {
  if (given.size() == 0) return now();
  if (given[0].is(kind::absolute_time)) return given[0];
  if (given[0].is(kind::integer) || given[0].is(kind::real))
    return instant(given[0].as_number().value_or(0));
  return given.refusal(given[0], "a time");
}

value format_time(const call& given) {
  value time = instant_meant(given);
  if (time.is(kind::error)) return time;
  std::tm shown = calendar_of(time);
  shown.tm_gmtoff = time.zone();
  if (const std::time_t seconds = time.whole(); given.size() == 0 || given[0].as_number())
    localtime_r(&seconds, &shown);
  // The blank tells an empty result from one that does not fit.
  const auto format = " " + std::string(given.text(1, "%c"));
  std::string text(1024 + 16 * format.size(), '\0');
  given.run.spend_on(text);
  text.resize(std::strftime(text.data(), text.size(), format.c_str(), &shown));
  return text.empty() ? given.failure("the format's fields are too wide")
                      : given.run.string(std::string_view(text).substr(1));
}

ad fields_of_instant(const value& time) {
  const std::tm shown = calendar_of(time);
  return ad({{"Type", expression::literal("AbsoluteTime")},
             {"Year", expression::literal(shown.tm_year + 1900)},
             {"Month", expression::literal(shown.tm_mon + 1)},
             {"Day", expression::literal(shown.tm_mday)},
             {"Hours", expression::literal(shown.tm_hour)},
             {"Minutes", expression::literal(shown.tm_min)},
             {"Seconds", expression::literal(shown.tm_sec)},
             {"Offset", expression::literal(time.zone())}});
}

// The first part that is not zero carries the sign.
ad fields_of_duration(duration_parts parts) {
  if (parts.negative) {
    auto& first = parts.days != 0 ? parts.days : parts.hours != 0 ? parts.hours : parts.minutes;
    if (first == 0) parts.seconds = -parts.seconds;
    first = -first;
  }
  return ad({{"Type", expression::literal("RelativeTime")},
             {"Days", expression::literal(parts.days)},
             {"Hours", expression::literal(parts.hours)},
             {"Minutes", expression::literal(parts.minutes)},
             {"Seconds", expression::literal(parts.seconds)}});
}

value split_time(const call& given) {
  value time = given[0].is(kind::relative_time) ? given[0] : instant_meant(given);
  if (time.is(kind::error)) return time;
  given.run.spend(200);
  auto fields = time.is(kind::absolute_time)
                    ? fields_of_instant(time)
                    : fields_of_duration(duration_parts(time.fractional()));
  return given.run.evaluate(given.run.keep(record_of(std::move(fields))), given.where);
}

template <int std::tm::*Field, int First = 0>
value calendar_field(const call& given) {
  if (!given[0].is(kind::absolute_time)) return given.refusal(given[0], "an absolute time");
  return value::integer(calendar_of(given[0]).*Field + First);
}

template <int std::tm::*Field, int Seconds, int Modulus>
value clock_field(const call& given) {
  if (!given[0].is(kind::relative_time)) return calendar_field<Field>(given);
  return value::integer(static_cast<std::int64_t>(given[0].fractional()) / Seconds % Modulus);
}

value whole_days(const call& given) {
  if (!given[0].is(kind::relative_time)) return given.refusal(given[0], "a relative time");
  return truncated(given[0].fractional() / 86400);
}

constexpr auto table = std::to_array<function>({
    {"time", "", seconds_now, never},
    {"currentTime", "", instant_now, never},
    {"timeZoneOffset", "", local_zone, never},
    {"dayTime", "", time_of_day, never},
    {"absTime", "|vV", as_instant, 1},
    {"relTime", "v", as_duration},
    {"interval", "V", interval},
    {"formatTime", "|VS", format_time, 1},
    {"splitTime", "v", split_time},
    {"getYear", "V", calendar_field<&std::tm::tm_year, 1900>},
    {"getMonth", "V", calendar_field<&std::tm::tm_mon, 1>},
    {"getDayOfYear", "V", calendar_field<&std::tm::tm_yday>},
    {"getDayOfMonth", "V", calendar_field<&std::tm::tm_mday>},
    {"getDayOfWeek", "V", calendar_field<&std::tm::tm_wday>},
    {"getDays", "V", whole_days},
    {"getHours", "V", clock_field<&std::tm::tm_hour, 3600, 24>},
    {"getMinutes", "V", clock_field<&std::tm::tm_min, 60, 60>},
    {"getSeconds", "V", clock_field<&std::tm::tm_sec, 1, 60>},
});

}  // namespace

std::span<const function> time_functions() { return table; }

}  // namespace faust::classad
