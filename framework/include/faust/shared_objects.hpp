#pragma once

#include <algorithm>
#include <deque>
#include <faust/tuple_space.hpp>
#include <map>

// Objects that many programs share. A handle is a small value that any thread may use, and that can
// be passed to a function. One that was made with no arguments refers to nothing: use create().
namespace faust {

struct object_options {
  /// Any program that creates it with the same name gets the same object, as it then is.
  std::string name = {};
  /// In the agents' memory, rather than in the store.
  std::optional<hosting> hosted = {};
};

namespace detail {

/// What all the objects below have in common.
class shared_object {
 public:
  /// As `faust tuple ls` shows it.
  [[nodiscard]] std::string name() const { return space_.name(); }
  /// Removes it with all that it holds. Whoever still uses it gets not_found.
  void dispose() const { space_.dispose(); }

  FAUST_FIELDS(space_);

 protected:  // NOLINTBEGIN(modernize-use-nodiscard)
  using encoded = std::optional<std::string>;

  void open(const char* kind, const object_options& options);
  [[nodiscard]] const tuple_space& space() const { return space_; }
  [[nodiscard]] encoded load(const std::string& key) const;
  /// For the one key that never changes; the process remembers it.
  [[nodiscard]] std::string load_constant(const std::string& key) const;
  /// Returns what was there.
  encoded replace(const std::string& key, encoded value) const;
  /// Unless the key has another value than `expected`, which then becomes that.
  bool replace_if(const std::string& key, encoded& expected, encoded value) const;
  /// Calls `next` again for as long as another program changes the value meanwhile.
  void transact(const std::string& key, const std::function<encoded(const encoded&)>& next) const;
  /// As a file, which each host fetches once.
  void store_file(std::string value) const;
  [[nodiscard]] std::string load_file() const;
  // NOLINTEND(modernize-use-nodiscard)

  template <class T>
  static std::optional<T> decoded(const encoded& bytes) {
    return bytes ? std::optional<T>(from_bytes<T>(*bytes)) : std::nullopt;
  }

 private:
  tuple_space space_;
};

}  // namespace detail

/// One value that changes by transactions.
template <transferable T>
class atom : public detail::shared_object {
 public:  // NOLINTBEGIN(modernize-use-nodiscard)
  static atom create(const T& initial, const object_options& options = {}) {
    atom made;
    made.open("atom", options);
    encoded none;
    made.replace_if("", none, to_bytes(initial));
    return made;
  }

  [[nodiscard]] T get() const { return space().template read<T>(""); }
  void set(const T& value) const { replace("", to_bytes(value)); }
  /// Replaces the value by `change(value)`, with no other change between, and returns the new one.
  /// `change` may be called several times.
  template <class Change>
  T update(Change change) const {
    std::optional<T> next;
    transact("", [&](const encoded& old) {
      return to_bytes(next.emplace(change(old ? from_bytes<T>(*old) : get())));
    });
    return std::move(*next);
  }
};  // NOLINTEND(modernize-use-nodiscard)

/// Values by their keys. Each call on one key is a transaction.
template <transferable T>
class dictionary : public detail::shared_object {
 public:  // NOLINTBEGIN(modernize-use-nodiscard)
  static dictionary create(const object_options& options = {}) {
    dictionary made;
    made.open("dictionary", options);
    return made;
  }

  [[nodiscard]] std::optional<T> get(const std::string& key) const { return decoded<T>(load(key)); }
  [[nodiscard]] bool contains(const std::string& key) const { return load(key).has_value(); }
  void set(const std::string& key, const T& value) const { replace(key, to_bytes(value)); }
  /// Only if the key has no value. Returns whether it had none.
  bool add(const std::string& key, const T& value) const {
    encoded none;
    return replace_if(key, none, to_bytes(value));
  }
  /// Returns whether it had a value.
  bool remove(const std::string& key) const { return replace(key, std::nullopt).has_value(); }
  /// As for an atom. `change` gets a std::optional<T>.
  template <class Change>
  T update(const std::string& key, Change change) const {
    std::optional<T> next;
    transact(key,
             [&](const encoded& old) { return to_bytes(next.emplace(change(decoded<T>(old)))); });
    return std::move(*next);
  }

  [[nodiscard]] std::vector<std::string> keys() const {
    std::vector<std::string> all;
    for (auto& one : space().keys()) all.push_back(std::move(one.key));
    return all;
  }
  [[nodiscard]] std::size_t size() const { return space().keys().size(); }
  /// Not one transaction: what changes meanwhile may show or not.
  [[nodiscard]] std::map<std::string, T> to_map() const {
    std::map<std::string, T> all;
    for (auto& one : space().template read_many<T>(tuple_key::prefix(""), SIZE_MAX, {}))
      all.emplace(std::move(one.key), std::move(one.value));
    for (const auto& key : keys()) {
      if (auto value = all.contains(key) ? std::nullopt : get(key))
        all.emplace(key, std::move(*value));
    }
    return all;
  }
};  // NOLINTEND(modernize-use-nodiscard)

/// A queue. Each value reaches one receiver.
template <transferable T>
class channel : public detail::shared_object {
 public:
  static channel create(const object_options& options = {}) {
    channel made;
    made.open("channel", options);
    return made;
  }

  void send(const T& value) const { space().put("", value); }
  [[nodiscard]] T receive() const { return space().template get<T>(""); }
  [[nodiscard]] std::optional<T> try_receive(tuple_space::duration timeout = {}) const {
    return space().template try_get<T>("", timeout);
  }
};

/// A value of any size that never changes. Each host's agent fetches it once.
template <transferable T>
class shared_value : public detail::shared_object {
 public:
  static shared_value create(const T& value, const std::string& name = {}) {
    shared_value made;
    made.open("value", {name});
    made.store_file(to_bytes(value));
    return made;
  }

  [[nodiscard]] T get() const { return from_bytes<T>(load_file()); }
};

/// Elements that never change. They are fetched a page at a time, as they are read.
template <transferable T>
class shared_sequence : public detail::shared_object {
 public:
  /// For one thread at a time.
  class iterator {
   public:
    using iterator_category = std::input_iterator_tag;
    using value_type = T;
    using difference_type = std::ptrdiff_t;
    using reference = const T&;
    using pointer = const T*;

    iterator() = default;
    const T& operator*() const {
      if (!page_ || place_ - first_ >= page_->size()) {
        const auto start = *(std::upper_bound(starts_->begin(), starts_->end(), place_) - 1);
        page_ = std::make_shared<const page>(space_.read<page>(std::to_string(start)));
        first_ = start;
      }
      return (*page_)[place_ - first_];
    }
    const T* operator->() const { return &**this; }
    iterator& operator++() { return ++place_, *this; }
    iterator operator++(int) {  // NOLINT(cert-dcl21-cpp)
      auto before = *this;
      return ++place_, before;
    }
    bool operator==(const iterator& other) const { return place_ == other.place_; }

   private:
    friend class shared_sequence;
    using page = std::deque<T>;

    tuple_space space_;
    std::shared_ptr<const std::vector<std::size_t>> starts_;
    std::size_t place_ = 0;
    mutable std::size_t first_ = 0;
    mutable std::shared_ptr<const page> page_;
  };

  /// The range is read once, and need not be in memory as a whole.
  template <class Range>
  static shared_sequence create(Range&& elements) {
    constexpr std::size_t page_bytes = std::size_t{256} << 10U;
    shared_sequence made;
    made.open("sequence", {});
    std::vector<std::size_t> starts{0};
    std::string encoded_page;
    std::size_t count = 0;
    const auto end_page = [&] {
      std::string head;
      value_writer(head).array(count - starts.back());
      made.replace(std::to_string(starts.back()), head + std::exchange(encoded_page, {}));
      starts.push_back(count);
    };
    try {
      for (value_writer out(encoded_page); const auto& element : elements) {
        codec<T>::write(out, element);
        ++count;
        if (encoded_page.size() >= page_bytes) end_page();
      }
      if (!encoded_page.empty()) end_page();
      made.replace("starts", to_bytes(starts));
    } catch (...) {
      made.dispose();
      throw;
    }
    return made;
  }

  [[nodiscard]] std::size_t size() const { return starts().back(); }
  [[nodiscard]] iterator begin() const { return from(0); }
  [[nodiscard]] iterator end() const { return from(SIZE_MAX); }
  /// At that place, or at the end.
  [[nodiscard]] iterator from(std::size_t place) const {
    iterator there;
    there.space_ = space();
    there.starts_ = std::make_shared<const std::vector<std::size_t>>(starts());
    there.place_ = std::min(place, there.starts_->back());
    return there;
  }
  /// Throws std::out_of_range.
  [[nodiscard]] T at(std::size_t place) const {
    const auto there = from(place);
    if (there.place_ == there.starts_->back())
      throw std::out_of_range("the shared sequence is shorter than that");
    return *there;
  }

 private:
  [[nodiscard]] std::vector<std::size_t> starts() const {
    return from_bytes<std::vector<std::size_t>>(load_constant("starts"));
  }
};

/// Disposes of an object, or a tuple space, at the end of its scope.
template <class Object>
class scoped : public Object {
 public:
  scoped(Object object) : Object(std::move(object)) {}
  scoped(const scoped&) = delete;
  scoped& operator=(const scoped&) = delete;
  ~scoped() {
    try {
      this->dispose();
    } catch (const error&) {
      // The store is away. What is left is there for `faust purge --objects`.
    }
  }
};

}  // namespace faust
