#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Parsers throw invalid_input, with an example of what they take.
namespace faust::formats {

std::int64_t parse_integer(std::string_view text, std::int64_t least, std::int64_t most);
/// Nothing unless the whole text is a number in that range; the caller knows what to say.
std::optional<double> real_within(std::string_view text, double least, double most);
bool parse_flag(std::string_view text);

enum class bare_number { accepted, refused };

/// `0.5GB`, `512MiB`; a lone letter, as in `4G`, is binary, as it is for Slurm. A bare number is
/// bytes.
std::int64_t parse_size(std::string_view text, bare_number bare);
/// Seconds from `250ms`, `1h30m`, `01:30:00` or `2-12:00:00`. A bare number is seconds.
double parse_duration(std::string_view text, bare_number bare);
/// Bytes a second from `100MB/s`, `1Gbit/s` or `100Mbps`.
double parse_rate(std::string_view text);

double parse_node_hours(std::string_view text);

/// `USR1`, `SIGUSR1` or `10`.
int parse_signal(std::string_view text);
std::string signal_name(int number);

/// `NAME=N`, or `NAME` for 1.
std::pair<std::string, std::int64_t> parse_resource(std::string_view text);

/// Rounded, for people.
std::string format_size(std::int64_t bytes);
std::string format_duration(double seconds);
std::string format_rate(double bytes_per_second);

}  // namespace faust::formats
