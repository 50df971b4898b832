#include "advert/bytes.hpp"

#include <faust/error.hpp>

namespace faust::store {

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string hex = "\\x";
  hex.reserve(2 + 2 * bytes.size());
  for (const unsigned char byte : bytes) {
    hex += digits[byte >> 4U];
    hex += digits[byte & 15U];
  }
  return hex;
}

std::string from_hex(std::string_view hex) {
  const auto value = [](char digit) { return digit <= '9' ? digit - '0' : digit - 'a' + 10; };
  std::string bytes;
  bytes.reserve(hex.size() / 2);
  for (std::size_t at = 2; at + 1 < hex.size(); at += 2) {
    bytes += static_cast<char>(value(hex[at]) * 16 + value(hex[at + 1]));
  }
  return bytes;
}

std::string pack(const std::vector<std::string>& elements) {
  std::string packed;
  for (const auto& element : elements) packed.append(element).push_back('\0');
  return packed;
}

std::vector<std::string> unpack(std::string_view packed) {
  std::vector<std::string> elements;
  for (std::size_t end = 0; (end = packed.find('\0')) != std::string_view::npos;) {
    elements.emplace_back(packed.substr(0, end));
    packed.remove_prefix(end + 1);
  }
  return elements;
}

void add_frame(std::string& frames, std::string_view content) {
  auto size = content.size();
  for (; size >= 0x80; size >>= 7U) frames += static_cast<char>(size | 0x80U);
  (frames += static_cast<char>(size)) += content;
}

std::string_view take_frame(std::string_view& frames) {
  std::size_t size = 0;
  for (unsigned shift = 0; !frames.empty() && shift < 63; shift += 7) {
    const auto digit = static_cast<unsigned char>(frames.front());
    frames.remove_prefix(1);
    size |= std::size_t{digit & 0x7fU} << shift;
    if (digit >= 0x80) continue;
    if (size > frames.size()) break;
    const auto content = frames.substr(0, size);
    frames.remove_prefix(size);
    return content;
  }
  throw error("a list of values is cut short");
}

}  // namespace faust::store
