#pragma once

#include <cstdint>
#include <faust/error.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace faust::deploy {

/// The tunnel cannot go on. Its text is what tunnel::run() returns.
class tunnel_ended : public error {
 public:
  using error::error;
};

/// On the wire: a byte of kind, three of the payload's size, four of the connection, the payload.
struct frame {
  // No text begins with one of these, so stray output is noticed at once.
  enum class kind : std::uint8_t {
    open = 0xf5,
    data,
    credit,  // the receiver may send `credit_step` more bytes
    end,     // the sender has no more data
    deaf,    // the sender takes no more data
    message_part,
    message_end,
    ping,
    goodbye
  };

  static constexpr std::size_t header_size = 8;
  static constexpr std::size_t largest_payload = 32U << 10U;

  kind what;
  /// As the sender knows it: even if it was accepted there, and odd if it was accepted here.
  std::uint32_t connection = 0;
  std::string_view payload = {};
};

void append_frame(std::string& out, const frame& one);

/// Removes the first frame from the bytes, if it is whole. Throws tunnel_ended if it is no frame.
std::optional<frame> take_frame(std::string_view& bytes);

}  // namespace faust::deploy
