#pragma once

#include <ctime>

#include "framework/classad/classad.hpp"

namespace faust::classad {

/// In this machine's time zone, unless one is given. An error outside the years 0 to 9999.
value instant(double seconds, std::optional<double> zone = std::nullopt);
/// An error if it is no number, or too long to be split into whole seconds.
value duration(double seconds);

/// Such as 2020-01-02T03:04:05+01:00. The separators, the time and the zone may be left out.
value parse_instant(std::string_view text);
/// Such as 1+02:03:04.5 or 1d 2h 3m 4.5s. Any part may be left out.
value parse_duration(std::string_view text);

/// What a clock and a calendar show at an absolute time, in its own zone.
std::tm calendar_of(const value& absolute_time);

struct duration_parts {
  explicit duration_parts(double signed_seconds);

  bool negative;
  std::int64_t days, hours, minutes;
  double seconds;
};

/// Of an absolute or a relative time, in the form that the parsers read.
std::string time_text(const value& time);

}  // namespace faust::classad
