#pragma once

#include <array>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

/// Inside a struct, after its members, lets it be an argument or a result: FAUST_FIELDS(x, y, z);
/// The struct needs a default constructor.
#define FAUST_FIELDS(...)                                                   \
  [[nodiscard]] auto faust_fields() const { return std::tie(__VA_ARGS__); } \
  auto faust_fields() { return std::tie(__VA_ARGS__); }                     \
  static_assert(true)

namespace faust {

/// Appends MessagePack to a string.
class value_writer {
 public:
  explicit value_writer(std::string& bytes) : bytes_(&bytes) {}

  void nil();
  void boolean(bool value);
  void integer(std::int64_t value);
  void natural(std::uint64_t value);
  void real(float value);
  void real(double value);
  void text(std::string_view value);
  void bytes(std::string_view value);
  /// So many values are to follow.
  void array(std::size_t size);
  /// So many keys are to follow, each with its value.
  void map(std::size_t size);
  /// One whole value that is MessagePack already.
  void encoded(std::string_view value) { *bytes_ += value; }

 private:
  std::string* bytes_;
};

namespace detail {
class value_document;
}

/// A value that is being read. Asking it for another kind than it has throws invalid_input.
class value_reader {
 public:
  [[nodiscard]] bool is_nil() const;
  [[nodiscard]] bool is_bytes() const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] std::int64_t integer(std::int64_t least, std::int64_t most) const;
  [[nodiscard]] std::uint64_t natural(std::uint64_t most) const;
  [[nodiscard]] double real() const;
  /// Of bytes too.
  [[nodiscard]] std::string_view text() const;

  /// Of an array.
  [[nodiscard]] std::size_t size() const;
  void expect_size(std::size_t wanted) const;
  value_reader operator[](std::size_t place) const;
  /// Of a map.
  [[nodiscard]] std::size_t pairs() const;
  [[nodiscard]] std::pair<value_reader, value_reader> pair(std::size_t place) const;

 private:
  friend class detail::value_document;
  explicit value_reader(const void* object) : object_(object) {}

  const void* object_;
};

namespace detail {

class value_document {
 public:
  value_document();
  value_document(const value_document&) = delete;
  value_document& operator=(const value_document&) = delete;
  value_document(value_document&&) = delete;
  value_document& operator=(value_document&&) = delete;
  ~value_document();

  /// The result holds until the next call, and as long as the bytes do. Throws invalid_input.
  value_reader parse(std::string_view bytes, std::size_t deepest = UINT32_MAX);

 private:
  struct contents;
  std::unique_ptr<contents> contents_;
};

}  // namespace detail

/// How a type travels. For one that you cannot add FAUST_FIELDS to, specialise it with
/// `static void write(value_writer&, const T&)` and `static T read(value_reader)`.
template <class T>
struct codec {};

/// What functions can take and return.
template <class T>
concept transferable = requires(value_writer& out, value_reader in, const T& value) {
  codec<T>::write(out, value);
  { codec<T>::read(in) } -> std::same_as<T>;
};

template <transferable T>
std::string to_bytes(const T& value) {
  std::string bytes;
  value_writer out(bytes);
  codec<T>::write(out, value);
  return bytes;
}

template <transferable T>
T from_bytes(std::string_view bytes) {
  detail::value_document document;
  return codec<T>::read(document.parse(bytes));
}

namespace detail {

template <class T>
concept byte_like =
    std::same_as<T, char> || std::same_as<T, unsigned char> || std::same_as<T, std::byte>;

template <class T>
concept container = requires(T all, typename T::value_type one) {
  all.size();
  all.insert(all.end(), std::move(one));
};

template <class T>
concept has_fields = requires(T& value) {
  value.faust_fields();
};

template <class T>
concept mapping = container<T> && requires {
  typename T::mapped_type;
};

template <class T>
inline constexpr bool may_be_nil = std::same_as<T, std::monostate>;
template <class T>
inline constexpr bool may_be_nil<std::optional<T>> = true;

template <class... T>
void write_all(value_writer& out, const T&... values) {
  static_assert((transferable<T> && ...),
                "a field cannot travel: give its struct FAUST_FIELDS, or specialise faust::codec");
  out.array(sizeof...(T));
  (codec<T>::write(out, values), ...);
}

template <class Whole, class... T>
Whole read_all(value_reader in) {
  in.expect_size(sizeof...(T));
  const auto read = [&]<std::size_t... Place>(std::index_sequence<Place...>) {
    return Whole(codec<T>::read(in[Place])...);
  };
  return read(std::index_sequence_for<T...>());
}

}  // namespace detail

template <>
struct codec<bool> {
  static void write(value_writer& out, bool value) { out.boolean(value); }
  static bool read(value_reader in) { return in.boolean(); }
};

template <std::integral T>
requires(sizeof(T) <= sizeof(std::int64_t)) struct codec<T> {
  using limits = std::numeric_limits<T>;
  static void write(value_writer& out, T value) {
    limits::is_signed ? out.integer(static_cast<std::int64_t>(value))
                      : out.natural(static_cast<std::uint64_t>(value));
  }
  static T read(value_reader in) {
    if constexpr (limits::is_signed) {
      return static_cast<T>(in.integer(limits::min(), limits::max()));
    } else {
      return static_cast<T>(in.natural(limits::max()));
    }
  }
};

template <std::floating_point T>
requires(sizeof(T) <= sizeof(double)) struct codec<T> {
  static void write(value_writer& out, T value) { out.real(value); }
  static T read(value_reader in) { return static_cast<T>(in.real()); }
};

template <class T>
requires std::is_enum_v<T>
struct codec<T> {
  using number = std::underlying_type_t<T>;
  static void write(value_writer& out, T value) {
    codec<number>::write(out, static_cast<number>(value));
  }
  static T read(value_reader in) { return static_cast<T>(codec<number>::read(in)); }
};

template <>
struct codec<std::monostate> {
  static void write(value_writer& out, std::monostate /*nothing*/) { out.nil(); }
  static std::monostate read(value_reader /*anything*/) { return {}; }
};

template <>
struct codec<std::string> {
  static void write(value_writer& out, const std::string& value) { out.text(value); }
  static std::string read(value_reader in) { return std::string(in.text()); }
};

template <transferable Count, class Period>
struct codec<std::chrono::duration<Count, Period>> {
  using duration = std::chrono::duration<Count, Period>;
  static void write(value_writer& out, duration value) { codec<Count>::write(out, value.count()); }
  static duration read(value_reader in) { return duration(codec<Count>::read(in)); }
};

/// std::complex, without its header.
template <class T>
requires requires(const T& value) {
  { T(value.real(), value.imag()).imag() } -> std::floating_point;
} && transferable<typename T::value_type>
struct codec<T> {
  using part = typename T::value_type;
  static void write(value_writer& out, const T& value) {
    detail::write_all(out, value.real(), value.imag());
  }
  static T read(value_reader in) { return detail::read_all<T, part, part>(in); }
};

template <transferable T>
struct codec<std::optional<T>> {
  static void write(value_writer& out, const std::optional<T>& value) {
    if (!value) return out.nil();
    if constexpr (detail::may_be_nil<T>) out.array(1);
    codec<T>::write(out, *value);
  }
  static std::optional<T> read(value_reader in) {
    if (in.is_nil()) return std::nullopt;
    return std::optional<T>(std::in_place, codec<T>::read(detail::may_be_nil<T> ? in[0] : in));
  }
};

template <transferable First, transferable Second>
struct codec<std::pair<First, Second>> {
  using whole = std::pair<First, Second>;
  static void write(value_writer& out, const whole& value) {
    detail::write_all(out, value.first, value.second);
  }
  static whole read(value_reader in) { return detail::read_all<whole, First, Second>(in); }
};

template <transferable... T>
struct codec<std::tuple<T...>> {
  static void write(value_writer& out, const std::tuple<T...>& value) {
    std::apply([&](const T&... parts) { detail::write_all(out, parts...); }, value);
  }
  static std::tuple<T...> read(value_reader in) {
    return detail::read_all<std::tuple<T...>, T...>(in);
  }
};

template <transferable... T>
struct codec<std::variant<T...>> {
  using whole = std::variant<T...>;
  static void write(value_writer& out, const whole& value) {
    std::visit([&](const auto& held) { detail::write_all(out, value.index(), held); }, value);
  }
  template <std::size_t Index = 0>
  static whole read(value_reader in) {
    if constexpr (Index + 1 < sizeof...(T)) {
      if (in[0].natural(sizeof...(T) - 1) != Index) return read<Index + 1>(in);
    }
    return whole(std::in_place_index<Index>,
                 codec<std::variant_alternative_t<Index, whole>>::read(in[1]));
  }
};

template <transferable T, std::size_t Size>
struct codec<std::array<T, Size>> {
  static void write(value_writer& out, const std::array<T, Size>& value) {
    out.array(Size);
    for (const auto& one : value) codec<T>::write(out, one);
  }
  static std::array<T, Size> read(value_reader in) {
    in.expect_size(Size);
    std::array<T, Size> all{};
    for (std::size_t place = 0; auto& one : all) one = codec<T>::read(in[place++]);
    return all;
  }
};

/// Vectors, lists, deques and sets.
template <detail::container T>
requires(!detail::mapping<T> && !detail::has_fields<T> &&
         transferable<typename T::value_type>) struct codec<T> {
  using element = typename T::value_type;
  static constexpr bool is_of_bytes = detail::byte_like<element> && requires(T all) { all.data(); };

  static void write(value_writer& out, const T& all) {
    if constexpr (is_of_bytes) {
      out.bytes({reinterpret_cast<const char*>(all.data()), all.size()});
    } else {
      out.array(all.size());
      for (const auto& one : all) codec<element>::write(out, one);
    }
  }
  static T read(value_reader in) {
    if constexpr (is_of_bytes) {
      if (in.is_bytes()) {
        const auto* first = reinterpret_cast<const element*>(in.text().data());
        return T(first, first + in.text().size());
      }
    }
    T all;
    const auto size = in.size();
    if constexpr (requires { all.reserve(size); }) all.reserve(size);
    for (std::size_t place = 0; place < size; ++place)
      all.insert(all.end(), codec<element>::read(in[place]));
    return all;
  }
};

template <detail::mapping T>
requires(!detail::has_fields<T> && transferable<typename T::key_type> &&
         transferable<typename T::mapped_type>) struct codec<T> {
  using key_codec = codec<typename T::key_type>;
  using value_codec = codec<typename T::mapped_type>;

  static void write(value_writer& out, const T& all) {
    out.map(all.size());
    for (const auto& [key, value] : all) key_codec::write(out, key), value_codec::write(out, value);
  }
  static T read(value_reader in) {
    T all;
    for (std::size_t place = 0, size = in.pairs(); place < size; ++place) {
      const auto [key, value] = in.pair(place);
      all.emplace_hint(all.end(), key_codec::read(key), value_codec::read(value));
    }
    return all;
  }
};

template <detail::has_fields T>
struct codec<T> {
  static void write(value_writer& out, const T& value) {
    std::apply([&](const auto&... fields) { detail::write_all(out, fields...); },
               value.faust_fields());
  }
  static T read(value_reader in) {
    T value{};
    const auto fill = [&]<class... Field>(Field&... fields) {
      in.expect_size(sizeof...(Field));
      std::size_t place = 0;
      ((fields = codec<Field>::read(in[place++])), ...);
    };
    std::apply(fill, value.faust_fields());
    return value;
  }
};

}  // namespace faust
