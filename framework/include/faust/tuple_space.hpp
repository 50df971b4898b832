#pragma once

#include <faust/error.hpp>
#include <faust/hosting.hpp>
#include <faust/value.hpp>
#include <functional>

namespace faust {

/// The only copy of a part of a hosted space was on an agent that is gone.
class shard_lost : public error {
 public:
  using error::error;
};

/// A module has asked for a boundary that its file does not grant it.
class access_denied : public invalid_input {
 public:
  using invalid_input::invalid_input;
};

/// Up to 1,024 bytes. A plain string will do: to a put, it is a queue.
class tuple_key {
 public:
  enum class kind : std::uint8_t { queue, stack, set, prefix };

  tuple_key(std::string name, kind of = kind::queue) : name_(std::move(name)), kind_(of) {}
  tuple_key(const char* name) : name_(name) {}

  /// For a put. A key keeps the kind of its first tuple until it is empty again.
  static tuple_key stack(std::string name) { return {std::move(name), kind::stack}; }
  /// For a put, which does nothing if the key has that value already.
  static tuple_key set(std::string name) { return {std::move(name), kind::set}; }
  /// For a get or a read: any key that starts so.
  static tuple_key prefix(std::string start) { return {std::move(start), kind::prefix}; }

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] kind get_kind() const { return kind_; }

 private:
  std::string name_;
  kind kind_ = kind::queue;
};

template <class T>
struct keyed {
  std::string key;
  T value;

  bool operator==(const keyed&) const = default;
};

struct key_summary {
  std::string key;
  tuple_key::kind holds = tuple_key::kind::queue;
  std::int64_t tuples = 0;
};

/// A value that travels as it is. It can be read as a std::string or a vector of bytes.
struct raw_bytes {
  std::string_view content;
};

class tuple_space;

namespace detail {

class space;

struct encoded_tuple {
  tuple_key key;
  std::string value;
};

/// Gets values as MessagePack. If it throws, the tuples stay.
using tuple_acceptor = std::function<void(std::vector<keyed<std::string>>&)>;

/// Returns the places of those that found no room in time.
std::vector<std::size_t> put_encoded(const tuple_space& into, std::vector<encoded_tuple> tuples,
                                     std::chrono::duration<double> timeout);
/// False if none came in time.
bool fetch_encoded(const tuple_space& from, const tuple_key& key, bool takes, std::size_t most,
                   std::chrono::duration<double> timeout, const tuple_acceptor& accept);

template <class T>
std::string encode_tuple(const T& value) {
  std::string bytes;
  value_writer out(bytes);
  if constexpr (std::same_as<T, raw_bytes>) {
    out.bytes(value.content);
  } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    out.text(value);
  } else {
    static_assert(
        transferable<T>,
        "a value cannot travel: give its struct FAUST_FIELDS, or specialise faust::codec");
    codec<T>::write(out, value);
  }
  return bytes;
}

}  // namespace detail

/// Values under keys, for programs that need not know where or when the others run. A handle is a
/// value that any thread may use, and that can be passed to a function.
class tuple_space {
 public:  // NOLINTBEGIN(modernize-use-nodiscard)
  using duration = std::chrono::duration<double>;
  static constexpr duration forever = duration::max();
  static constexpr std::size_t largest_value = std::size_t{16} << 20U;

  /// Refers to no space.
  tuple_space() = default;
  /// The space of that name, of either kind. If there is none, it is made, and is durable.
  explicit tuple_space(const std::string& name);
  /// The same for a hosted one. Throws invalid_input if it exists with other settings.
  tuple_space(const std::string& name, const hosting& how);

  [[nodiscard]] std::string name() const;
  /// The same space, for a task: what it takes through the result goes back unless it succeeds.
  [[nodiscard]] tuple_space tied() const;
  /// Removes the space with all its tuples. Whoever still uses it gets not_found.
  void dispose() const;

  /// Waits only while a hosted space is full.
  template <class T>
  void put(const tuple_key& key, const T& value) const {
    try_put(key, value, forever);
  }
  template <class T>
  bool try_put(const tuple_key& key, const T& value, duration timeout = {}) const {
    std::vector<detail::encoded_tuple> one;
    one.push_back({key, detail::encode_tuple(value)});
    return detail::put_encoded(*this, std::move(one), timeout).empty();
  }
  /// Each of the values under one key. Returns the places of those that found no room in time.
  template <class Range>
  std::vector<std::size_t> put_many(const tuple_key& key, const Range& values,
                                    duration timeout = forever) const {
    std::vector<detail::encoded_tuple> all;
    all.reserve(std::size(values));
    for (const auto& value : values) all.push_back({key, detail::encode_tuple(value)});
    return detail::put_encoded(*this, std::move(all), timeout);
  }
  /// The same for pairs of a key and a value.
  template <class Range>
  requires requires(const Range& all) { std::begin(all)->second; }
  std::vector<std::size_t> put_many(const Range& pairs, duration timeout = forever) const {
    std::vector<detail::encoded_tuple> all;
    all.reserve(std::size(pairs));
    for (const auto& [key, value] : pairs) all.push_back({key, detail::encode_tuple(value)});
    return detail::put_encoded(*this, std::move(all), timeout);
  }

  /// Takes the key's first tuple, and waits for one if need be. One that is not a T stays, and
  /// invalid_input is thrown.
  template <transferable T>
  T get(const tuple_key& key) const {
    return *try_get<T>(key, forever);
  }
  template <transferable T>
  std::optional<T> try_get(const tuple_key& key, duration timeout = {}) const {
    return first_of(fetch<T>(key, true, 1, timeout));
  }
  /// Waits for the first tuple only, and then takes as many as there are, up to `most`.
  template <transferable T>
  std::vector<keyed<T>> get_many(const tuple_key& key, std::size_t most,
                                 duration timeout = forever) const {
    return fetch<T>(key, true, most, timeout);
  }

  /// Like the three above, but these leave the tuples where they are.
  template <transferable T>
  T read(const tuple_key& key) const {
    return *try_read<T>(key, forever);
  }
  template <transferable T>
  std::optional<T> try_read(const tuple_key& key, duration timeout = {}) const {
    return first_of(fetch<T>(key, false, 1, timeout));
  }
  template <transferable T>
  std::vector<keyed<T>> read_many(const tuple_key& key, std::size_t most,
                                  duration timeout = forever) const {
    return fetch<T>(key, false, most, timeout);
  }

  /// The keys that start so and have tuples, in order.
  [[nodiscard]] std::vector<key_summary> keys(const std::string& prefix = "") const;
  // NOLINTEND(modernize-use-nodiscard)

 private:
  friend class detail::space;
  friend struct codec<tuple_space>;

  template <class T>
  [[nodiscard]] std::vector<keyed<T>> fetch(const tuple_key& key, bool takes, std::size_t most,
                                            duration timeout) const {
    std::vector<keyed<T>> found;
    detail::fetch_encoded(*this, key, takes, most, timeout, [&](auto& tuples) {
      found.reserve(tuples.size());
      detail::value_document document;
      for (auto& one : tuples)
        found.push_back({std::move(one.key), codec<T>::read(document.parse(one.value))});
    });
    return found;
  }
  template <class T>
  static std::optional<T> first_of(std::vector<keyed<T>> found) {
    return found.empty() ? std::nullopt : std::optional<T>(std::move(found[0].value));
  }
  void write(value_writer& out) const;
  static tuple_space read_handle(value_reader in);

  std::shared_ptr<detail::space> space_;
  bool is_tied_ = false;
};

template <>
struct codec<tuple_space> {
  static void write(value_writer& out, const tuple_space& space) { space.write(out); }
  static tuple_space read(value_reader in) { return tuple_space::read_handle(in); }
};

/// For a program that `faust run FILE.xml` has started. Anywhere else these throw invalid_input.
namespace this_module {

std::string name();
/// Which of the module's copies this is, from 0.
int copy();
int copies_of(const std::string& module);

/// The simulation's own. A key is a boundary's name, alone or with "/" and anything after it.
tuple_space space();

struct address {
  address(std::string name, int number = 0) : module(std::move(name)), copy(number) {}
  address(const char* name, int number = 0) : module(name), copy(number) {}

  std::string module;
  int copy;
};

}  // namespace this_module

namespace detail {

void send_encoded(const this_module::address& to, std::string value);
bool receive_encoded(const this_module::address& from, tuple_space::duration timeout,
                     const tuple_acceptor& accept);

}  // namespace detail

namespace this_module {

/// Straight to the memory of the receiver's host, and in order. It does not wait for the receiver.
template <class T>
void send(const address& to, const T& value) {
  detail::send_encoded(to, detail::encode_tuple(value));
}

template <transferable T>
std::optional<T> try_receive(const address& from, tuple_space::duration timeout = {}) {
  std::optional<T> value;
  detail::receive_encoded(from, timeout,
                          [&](auto& tuples) { value.emplace(from_bytes<T>(tuples[0].value)); });
  return value;
}

template <transferable T>
T receive(const address& from) {
  return *try_receive<T>(from, tuple_space::forever);
}

}  // namespace this_module
}  // namespace faust
