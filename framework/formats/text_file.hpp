#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace faust::formats {

inline constexpr std::size_t largest_text_file = std::size_t{256} << 20U;

/// Drops a byte-order mark, turns UTF-16 and UTF-32 into UTF-8, and line ends into LF. All other
/// bytes stay as they are. `name` is for messages.
std::string normalised_text(std::string bytes, const std::string& name);

/// The start of a regular file, without blanks, byte-order marks and the zeros of wide encodings,
/// for telling its kind. Empty for anything else.
std::string squeezed_start(const std::string& path);

/// All of a file or pipe, or of standard input for `-`. Nothing if that is more than `most`.
std::optional<std::string> read_bytes(const std::string& path, std::size_t most);

/// Reads and normalises a file, or standard input for `-`.
std::string read_text_file(const std::string& path);

}  // namespace faust::formats
