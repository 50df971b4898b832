#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace faust::loop {

/// In the order of faust::scheme.
inline constexpr std::array<std::string_view, 11> scheme_names{
    "auto", "static", "gss", "fss", "tss", "dgss", "dfss", "dtss", "hdgss", "hdfss", "hdtss"};

enum class rule { gss, fss, tss };

inline std::int64_t divided_up(std::int64_t whole, std::int64_t part) {
  return (whole + part - 1) / part;
}

/// The plain scheme by which an agent cuts its ranges, if the loop's scheme has two levels.
std::optional<rule> masters_rule(std::string_view scheme);

/// Cuts a range for a master's workers. It starts anew when their number changes.
class chunker {
 public:
  explicit chunker(rule scheme) : scheme_(scheme) {}

  std::int64_t next(std::int64_t remaining, std::int64_t workers);

 private:
  rule scheme_;
  std::int64_t workers_ = 0;
  std::int64_t served_ = 0;
  std::int64_t size_ = 0;  // of this round's chunks, or of the first
  std::int64_t step_ = 0;
};

}  // namespace faust::loop
