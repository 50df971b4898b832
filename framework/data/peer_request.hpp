#pragma once

#include "advert/relay.hpp"

namespace faust::data {

/// What one host asks of another's agent. The answer is why not, or else an empty message and the
/// bytes.
struct peer_request {
  store::remote_file file;
  std::int64_t start = 0;
  std::int64_t size = 0;

  /// Throws error.
  static peer_request parse(std::string_view message);
  [[nodiscard]] std::string text() const;
};

}  // namespace faust::data
