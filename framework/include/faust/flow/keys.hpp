#pragma once

#include <bit>
#include <faust/value.hpp>

// A flow's key as bytes that compare as the key does, so that shuffles need not know its type.
namespace faust::detail {

inline void append_ordered_bits(std::string& out, std::uint64_t bits, std::size_t bytes) {
  while (bytes-- > 0) out += static_cast<char>(bits >> (8 * bytes));
}

/// No key's bytes are the start of another's, so fields can follow each other.
template <class Key>
void append_key(std::string& out, const Key& key) {
  if constexpr (std::is_convertible_v<const Key&, std::string_view>) {
    for (const char c : std::string_view(key)) c == '\0' ? out.append("\0\xff", 2) : out += c;
    out.append(2, '\0');
  } else if constexpr (std::is_enum_v<Key>) {
    append_key(out, static_cast<std::underlying_type_t<Key>>(key));
  } else if constexpr (std::integral<Key>) {
    const auto sign = std::is_signed_v<Key> ? std::uint64_t{1} << (8 * sizeof key - 1) : 0;
    append_ordered_bits(out, static_cast<std::uint64_t>(key) ^ sign, sizeof key);
  } else if constexpr (std::floating_point<Key>) {
    // The two zeros are one key, and so are all that are no number, which come last.
    const auto bits = std::bit_cast<std::uint64_t>(static_cast<double>(key) + 0.0);
    const auto sign = std::uint64_t{1} << 63U;
    append_ordered_bits(out,
                        __builtin_isnan(key) ? UINT64_MAX
                        : bits >= sign       ? ~bits
                                             : bits | sign,
                        8);
  } else if constexpr (has_fields<Key>) {
    append_key(out, key.faust_fields());
  } else if constexpr (requires { std::tuple_size<Key>::value; }) {
    std::apply([&](const auto&... fields) { (append_key(out, fields), ...); }, key);
  } else if constexpr (requires { key.has_value(); }) {
    out += key.has_value() ? '\1' : '\0';
    if (key.has_value()) append_key(out, *key);
  } else if constexpr (requires { typename Key::period; }) {
    append_key(out, key.count());
  } else if constexpr (requires { std::variant_size<Key>::value; }) {
    append_key(out, key.index());
    std::visit([&](const auto& held) { append_key(out, held); }, key);
  } else if constexpr (!std::same_as<Key, std::monostate>) {
    static_assert(
        container<Key> && !requires { typename Key::hasher; },
        "a flow's key has to have an order: use numbers, strings, tuples, vectors, or a struct "
        "with FAUST_FIELDS");
    for (const auto& element : key) append_key(out += '\1', element);
    out += '\0';
  }
}

/// The view lasts as long as the key and the buffer stay as they are.
template <class Key>
std::string_view key_bytes(const Key& key, std::string& buffer, bool descends = false) {
  if constexpr (std::is_convertible_v<const Key&, std::string_view>) {
    if (!descends) return key;
  }
  buffer.clear();
  append_key(buffer, key);
  if (descends) {
    for (char& c : buffer) c = static_cast<char>(~c);
  }
  return buffer;
}

}  // namespace faust::detail
