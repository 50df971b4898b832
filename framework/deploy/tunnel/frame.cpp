#include "framework/deploy/tunnel/frame.hpp"

#include <algorithm>

namespace faust::deploy {
namespace {

void append_number(std::string& out, std::size_t number, unsigned bytes) {
  while (bytes-- > 0) out += static_cast<char>(number >> (8 * bytes));
}

std::uint32_t number_in(std::string_view bytes) {
  std::uint32_t number = 0;
  for (const unsigned char c : bytes) number = number << 8U | c;
  return number;
}

[[noreturn]] void refuse(std::string_view bytes) {
  std::string sample(bytes.substr(0, 80));
  std::ranges::replace_if(
      sample, [](unsigned char c) { return c < ' ' || c > '~'; }, '.');
  throw tunnel_ended("the other end sent something that is not part of a tunnel: " + sample);
}

}  // namespace

void append_frame(std::string& out, const frame& one) {
  out += static_cast<char>(one.what);
  append_number(out, one.payload.size(), 3);
  append_number(out, one.connection, 4);
  out += one.payload;
}

std::optional<frame> take_frame(std::string_view& bytes) {
  using enum frame::kind;
  if (bytes.empty()) return std::nullopt;
  const auto what = static_cast<frame::kind>(bytes[0]);
  if (what < open || what > goodbye) refuse(bytes);
  if (bytes.size() < frame::header_size) return std::nullopt;

  const std::size_t size = number_in(bytes.substr(1, 3));
  const bool has_payload = what == data || what == message_part || what == message_end;
  if (size > (has_payload ? frame::largest_payload : 0)) refuse(bytes);
  if (bytes.size() < frame::header_size + size) return std::nullopt;

  const frame whole{what, number_in(bytes.substr(4, 4)), bytes.substr(frame::header_size, size)};
  bytes.remove_prefix(frame::header_size + size);
  return whole;
}

}  // namespace faust::deploy
