#pragma once

#include <algorithm>
#include <charconv>
#include <faust/flow/keys.hpp>
#include <faust/flow/plan.hpp>
#include <functional>

// The typed steps of flows' tasks. Each is made from its `terms`, which travel.
namespace faust::detail {

/// What stands for a T once the record that it may point into is gone.
template <class T>
struct lasting_type : std::conditional<std::is_convertible_v<T, std::string_view> && !has_fields<T>,
                                       std::string, T> {};
template <class T>
using lasting = typename lasting_type<std::decay_t<T>>::type;
template <class First, class Second>
struct lasting_type<std::pair<First, Second>>
    : std::type_identity<std::pair<lasting<First>, lasting<Second>>> {};
template <class... T>
struct lasting_type<std::tuple<T...>> : std::type_identity<std::tuple<lasting<T>...>> {};

/// A function, a lambda or a field, with the arguments that follow the element.
template <class Function, class... Shared>
struct flow_function {
  int number = -1;
  std::tuple<Shared...> shared;
  FAUST_FIELDS(number, shared);

  template <class... Element>
  decltype(auto) operator()(Element&&... elements) {
    if constexpr (std::is_pointer_v<Function>) {
      if (found == nullptr) found = reinterpret_cast<Function>(address_of(number));
    } else if constexpr (std::is_member_object_pointer_v<Function>) {
      found = std::bit_cast<Function>(std::ptrdiff_t{number});
    }
    return std::apply(
        [&](const auto&... more) -> decltype(auto) {
          return std::invoke(found, std::forward<Element>(elements)..., more...);
        },
        shared);
  }

  Function found{};
};

template <class Function, class... Given>
auto travelling(Function function, Given&&... shared) {
  int number = -1;
  if constexpr (std::is_pointer_v<Function>) {
    number = number_of(reinterpret_cast<function_address>(function));
  } else if constexpr (std::is_member_object_pointer_v<Function>) {
    number = static_cast<int>(std::bit_cast<std::ptrdiff_t>(function));
  } else {
    static_assert(std::is_empty_v<Function> && std::default_initializable<Function>,
                  "use a function, a pointer to a field, or a lambda that captures nothing; map(), "
                  "filter() and flat_map() take further arguments for it");
  }
  return flow_function<Function, lasting<Given>...>{
      number, {lasting<Given>(std::forward<Given>(shared))...}};
}

template <class In, class Out, class Terms = std::monostate>
class linked_step : public flow_sink<In> {
 public:
  using terms = Terms;

  linked_step(Terms given, flow_step& next, const flow_context& context)
      : terms_(std::move(given)), next_(static_cast<flow_sink<Out>&>(next)), context_(context) {}

 protected:
  template <class Made>
  void emit(const Made& made) {
    if constexpr (std::same_as<Made, Out>) {
      next_.push(made);
    } else {
      next_.push(Out(made));
    }
  }

  Terms terms_;
  flow_sink<Out>& next_;
  const flow_context& context_;
};

template <class Step>
std::unique_ptr<flow_step> make_step(value_reader terms, flow_step& next,
                                     const flow_context& context) {
  return std::make_unique<Step>(codec<typename Step::terms>::read(terms), next, context);
}

template <class Step>
step_call step(const typename Step::terms& terms = {}) {
  return {number_in_flows<&make_step<Step>>, to_bytes(terms)};
}

// Between bytes and types ------------------------------------------------------------------------

/// A string may stand in a record as it is; anything else is MessagePack.
enum class record_form { packed, plain_value, plain_key };

template <class T>
std::string_view value_bytes(const T& item, std::string& buffer) {
  buffer.clear();
  value_writer out(buffer);
  codec<T>::write(out, item);
  return buffer;
}

template <class T>
class unpacker {
 public:
  T operator()(std::string_view bytes) { return codec<T>::read(document_.parse(bytes)); }

 private:
  value_document document_;
};

template <class T>
struct decoding : linked_step<flow_record, T, record_form> {
  using decoding::linked_step::linked_step;
  void push(const flow_record& record) override {
    if constexpr (std::same_as<T, std::string>) {
      if (this->terms_ != record_form::packed)
        return this->emit(
            text.assign(this->terms_ == record_form::plain_key ? record.key : record.value));
    }
    this->emit(unpack(record.value));
  }
  unpacker<T> unpack;
  std::string text;
};

template <class T>
struct encoding : linked_step<T, flow_record> {
  using encoding::linked_step::linked_step;
  void push(const T& item) override { this->emit(flow_record{{}, value_bytes(item, buffer)}); }
  std::string buffer;
};

template <class T>
void append_text(std::string& out, const T& item) {
  if constexpr (std::same_as<T, std::string> || std::same_as<T, char>) {
    out += item;
  } else if constexpr (std::same_as<T, bool>) {
    out += item ? "true" : "false";
  } else if constexpr (has_fields<T>) {
    append_text(out, item.faust_fields());
  } else if constexpr (std::is_arithmetic_v<T>) {
    std::array<char, 32> digits{};
    out.append(digits.data(),
               std::to_chars(digits.data(), digits.data() + digits.size(), item).ptr);
  } else {
    static_assert(
        requires { std::tuple_size<T>::value; },
        "only strings, numbers, and pairs and tuples of those are lines of text: map to one first");
    std::apply(
        [&](const auto& first, const auto&... rest) {
          append_text(out, first), (append_text(out += '\t', rest), ...);
        },
        item);
  }
}

template <class T>
struct printing : linked_step<T, flow_record> {
  using printing::linked_step::linked_step;
  void push(const T& item) override {
    line.clear();
    append_text(line, item);
    this->emit(flow_record{{}, line});
  }
  std::string line;
};

// Element by element -----------------------------------------------------------------------------

template <class T, class Out, class Function>
struct mapping_step : linked_step<T, Out, Function> {
  using mapping_step::linked_step::linked_step;
  void push(const T& item) override { this->emit(this->terms_(item)); }
};

template <class T, class Function>
struct filtering : linked_step<T, T, Function> {
  using filtering::linked_step::linked_step;
  void push(const T& item) override {
    if (this->terms_(item)) this->emit(item);
  }
};

template <class T, class Out, class Function>
struct flat_mapping : linked_step<T, Out, Function> {
  using flat_mapping::linked_step::linked_step;
  void push(const T& item) override {
    for (auto&& made : this->terms_(item)) this->emit(made);
  }
};

// Into a shuffle ---------------------------------------------------------------------------------

struct itself {
  template <class T>
  const T& operator()(const T& item) const {
    return item;
  }
};

struct first_of_pair {
  template <class Pair>
  const auto& operator()(const Pair& pair) const {
    return pair.first;
  }
};

struct second_of_pair {
  template <class Pair>
  const auto& operator()(const Pair& pair) const {
    return pair.second;
  }
};

struct once {
  template <class T>
  std::int64_t operator()(const T& /*item*/) const {
    return 1;
  }
};

struct keying_terms {
  record_form form = record_form::packed;
  bool descends = false;
  std::string tag = {};  // comes before each value
  int partitions = 0;
  int partitioner = -1;  // a partition_by(), and the number that it is to be given
  int its_function = -1;
  FAUST_FIELDS(form, descends, tag, partitions, partitioner, its_function);
};

template <class Key, class Function>
std::size_t partition_by(int number, const Key& key) {
  return static_cast<std::size_t>(flow_function<Function>{number, {}}(key));
}

template <class T, class Key, class KeyOf>
struct keying : linked_step<T, flow_record, std::pair<KeyOf, keying_terms>> {
  using keying::linked_step::linked_step;
  void push(const T& item) override {
    const auto& how = this->terms_.second;
    const auto& key = this->terms_.first(item);
    flow_record record{key_bytes(key, key_buffer, how.descends), {}};
    if (how.partitioner >= 0) {
      const auto choose =
          reinterpret_cast<std::size_t (*)(int, const Key&)>(address_in_flows(how.partitioner));
      numbered.clear();
      append_ordered_bits(
          numbered, choose(how.its_function, Key(key)) % static_cast<std::size_t>(how.partitions),
          2);
      record.key = numbered.append(record.key);
    }
    if constexpr (std::same_as<T, std::string>) {
      if (how.form == record_form::plain_value) record.value = item;
    }
    if (how.form == record_form::packed) {
      value_writer out(value_buffer = how.tag);
      codec<T>::write(out, item);
      record.value = value_buffer;
    }
    this->emit(record);
  }
  std::string key_buffer;
  std::string numbered;
  std::string value_buffer;
};

/// Combines the values of equal keys while they fit in its share of the memory.
template <class T, class Pair, class KeyOf, class ValueOf, class Function>
class combining : public linked_step<T, Pair, std::pair<KeyOf, Function>> {
 public:
  using combining::linked_step::linked_step;

  void push(const T& item) override {
    const auto& key = this->terms_.first(item);
    if constexpr (std::same_as<decltype(key), const key_type&>) {
      enqueue(key, ValueOf()(item));
    } else {
      enqueue(key_type(key), ValueOf()(item));
    }
    if (waiting_ < batch_size) return;
    combine();
    if (held_ + index_.bytes() > std::min<std::size_t>(this->context_.memory / 4, INT32_MAX))
      finish();
  }

  void finish() override {
    combine();
    index_ = {};
    held_ = 0;
    for (auto& total : std::exchange(totals_, {})) this->emit(total);
  }

 private:
  using key_type = typename Pair::first_type;
  using value_type = typename Pair::second_type;

  // Finding a key is mostly waiting for memory, which can fetch many at once.
  static constexpr std::size_t batch_size = std::is_trivially_copyable_v<value_type> ? 32 : 1;

  void enqueue(const key_type& key, const value_type& value) {
    probes_[waiting_] = index_.probe_for(key_bytes(key, buffer_));
    if (waiting_ < batch_.size()) {
      batch_[waiting_].first = key;
      batch_[waiting_].second = value;
    } else {
      batch_.emplace_back(key, value);
    }
    ++waiting_;
  }

  void combine() {
    std::array<std::pair<std::size_t, bool>, batch_size> places;
    for (std::size_t n = 0; n < waiting_; ++n) {
      const auto key = key_bytes(batch_[n].first, buffer_);
      places[n] = index_.place_of(key, probes_[n]);
      if (places[n].second)
        totals_.push_back(batch_[n]), held_ += 2 * sizeof batch_[n] + key.size();
      __builtin_prefetch(&totals_[places[n].first].second);
    }
    for (std::size_t n = 0; n < waiting_; ++n) {
      auto& total = totals_[places[n].first].second;
      if constexpr (batch_size == 1) held_ += 4 * value_bytes(batch_[n].second, buffer_).size();
      if (!places[n].second)
        total = this->terms_.second(std::move(total), std::move(batch_[n].second));
    }
    waiting_ = 0;
  }

  key_index index_;
  std::vector<Pair> totals_;
  std::size_t held_ = 0;
  std::vector<Pair> batch_;
  std::array<key_index::probe, batch_size> probes_{};
  std::size_t waiting_ = 0;
  std::string buffer_;
};

// Out of a shuffle -------------------------------------------------------------------------------

template <class Out, class Terms = std::monostate>
class by_key : public linked_step<flow_record, Out, Terms> {
 public:
  using by_key::linked_step::linked_step;
  void push(const flow_record& record) final {
    if (!has_key_ || key_ != record.key) {
      finish();
      key_ = record.key;
      has_key_ = true;
    }
    add(record.value);
  }
  void finish() final {
    if (std::exchange(has_key_, false)) end_key();
  }

 private:
  virtual void add(std::string_view value) = 0;
  virtual void end_key() = 0;

  std::string key_;
  bool has_key_ = false;
};

template <class Pair, class Function>
struct reducing : by_key<Pair, Function> {
  using reducing::by_key::by_key;
  void add(std::string_view value) override {
    auto next = unpack(value);
    if (total) next.second = this->terms_(std::move(total->second), std::move(next.second));
    total = std::move(next);
  }
  void end_key() override { this->emit(*std::exchange(total, std::nullopt)); }
  unpacker<Pair> unpack;
  std::optional<Pair> total;
};

template <class T, class Key, class KeyOf>
struct grouping : by_key<std::pair<Key, std::vector<T>>, KeyOf> {
  using grouping::by_key::by_key;
  void add(std::string_view value) override { members.push_back(unpack(value)); }
  void end_key() override {
    Key key(this->terms_(std::as_const(members)[0]));
    this->emit(std::pair(std::move(key), std::exchange(members, {})));
  }
  unpacker<T> unpack;
  std::vector<T> members;
};

/// A key's right values come first, and are tagged "r".
template <class Key, class Left, class Right>
struct joining : by_key<std::pair<Key, std::pair<Left, Right>>> {
  using joining::by_key::by_key;
  void add(std::string_view value) override {
    if (value[0] == 'r') return rights.push_back(unpack_right(value.substr(1)).second);
    if (rights.empty()) return;
    const auto left = unpack_left(value.substr(1));
    for (const auto& right : rights)
      this->emit(std::pair(left.first, std::pair<Left, Right>(left.second, right)));
  }
  void end_key() override { rights.clear(); }
  unpacker<std::pair<Key, Left>> unpack_left;
  unpacker<std::pair<Key, Right>> unpack_right;
  std::vector<Right> rights;
};

// Toward one result ------------------------------------------------------------------------------

template <class T>
struct summing : linked_step<T, T> {
  using summing::linked_step::linked_step;
  void push(const T& item) override { total += item; }
  void finish() override { this->emit(total); }
  T total{};
};

template <class T>
struct collecting : linked_step<T, std::vector<T>> {
  using collecting::linked_step::linked_step;
  void push(const T& item) override { all.push_back(item); }
  void finish() override { this->emit(all); }
  std::vector<T> all;
};

/// Gives the greatest first, and of equal ones the earlier.
template <class T, class KeyOf>
struct topping : linked_step<T, T, std::pair<KeyOf, std::size_t>> {
  using topping::linked_step::linked_step;
  void push(const T& item) override {
    const auto& key = this->terms_.first(item);
    const auto bytes = key_bytes(key, buffer);
    if (bar && bytes <= *bar) return;
    best.emplace_back(bytes, item);
    if (best.size() / 2 > this->terms_.second + 32) thin_out();
  }
  void finish() override {
    thin_out();
    for (const auto& one : best) this->emit(one.second);
  }
  void thin_out() {
    std::stable_sort(best.begin(), best.end(),
                     [](const auto& a, const auto& b) { return a.first > b.first; });
    while (best.size() > this->terms_.second) bar = std::move(best.back().first), best.pop_back();
  }
  std::vector<std::pair<std::string, T>> best;
  std::optional<std::string> bar;
  std::string buffer;
};

}  // namespace faust::detail
