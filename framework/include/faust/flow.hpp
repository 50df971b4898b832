#pragma once

#include <faust/flow/steps.hpp>

namespace faust {

/// How many tasks a shuffle has, and so how many files if it is saved. With no function each has a
/// range of keys, of about equal bytes; with 0 their number follows from the bytes. With one, a key
/// goes to `function(key) % count`. Keys are in order within each.
template <class Function = std::monostate>
struct partitions {
  partitions() = default;
  explicit partitions(int tasks, Function task_for_key = {})
      : count(tasks), function(task_for_key) {}

  int count = 0;
  Function function = {};
};

template <class T>
class persisted;

/// A sequence that is yet to be computed. Operators only describe it; each call that returns a
/// future submits a job, which goes on without the application. Functions are as for
/// caller::async(), get their further arguments after the element, and may be run more than once
/// for it.
template <class T>
class flow {
  template <class Function, class... Given>
  using made_by =
      detail::lasting<std::invoke_result_t<Function, const T&, const detail::lasting<Given>&...>>;

 public:  // NOLINTBEGIN(modernize-use-nodiscard)
  using value_type = T;

  template <class Function, class... Given>
  [[nodiscard]] auto map(Function function, Given&&... shared) const {
    using out = made_by<Function, Given...>;
    auto bound = detail::travelling(function, std::forward<Given>(shared)...);
    return then<out, detail::mapping_step<T, out, decltype(bound)>>(bound);
  }

  template <class Function, class... Given>
  [[nodiscard]] flow filter(Function keeps, Given&&... shared) const {
    auto bound = detail::travelling(keeps, std::forward<Given>(shared)...);
    return then<T, detail::filtering<T, decltype(bound)>>(bound);
  }

  /// The function returns a range, whose elements may be views of its argument.
  template <class Function, class... Given>
  [[nodiscard]] auto flat_map(Function function, Given&&... shared) const {
    using out = detail::lasting<std::ranges::range_value_t<made_by<Function, Given...>>>;
    auto bound = detail::travelling(function, std::forward<Given>(shared)...);
    return then<out, detail::flat_mapping<T, out, decltype(bound)>>(bound);
  }

  /// For pairs: one for each key. `combine` must be associative; it gets the values in their order,
  /// and runs before the shuffle too.
  template <class Function, class By = std::monostate>
  [[nodiscard]] flow reduce_by_key(Function combine, const partitions<By>& into = {}) const {
    return reduced<T, detail::second_of_pair>(detail::first_of_pair(), combine, into);
  }

  /// Pairs of each key and how many elements have it.
  template <class KeyOf = detail::itself, class By = std::monostate>
  [[nodiscard]] auto count_by(KeyOf key_of = {}, const partitions<By>& into = {}) const {
    using counted = std::pair<made_by<KeyOf>, std::int64_t>;
    return reduced<counted, detail::once>(key_of, std::plus<>(), into);
  }

  template <class By>
  [[nodiscard]] auto count_by(const partitions<By>& into) const {
    return count_by(detail::itself(), into);
  }

  /// Pairs of each key and a vector of its elements, in their order. A group must fit in memory.
  template <class KeyOf, class By = std::monostate>
  [[nodiscard]] auto group_by(KeyOf key_of, const partitions<By>& into = {}) const {
    using key = made_by<KeyOf>;
    return after<std::pair<key, std::vector<T>>,
                 detail::grouping<T, key, detail::flow_function<KeyOf>>>(
        shuffle(keyed(key_of, into, {}), into), detail::travelling(key_of));
  }

  /// For pairs: (key, (left, right)) for all that have equal keys. A key's right values must fit in
  /// memory.
  template <class Key, class Right, class By = std::monostate>
  [[nodiscard]] auto join(const flow<std::pair<Key, Right>>& right,
                          const partitions<By>& into = {}) const {
    using left = typename T::second_type;
    static_assert(std::same_as<Key, typename T::first_type>,
                  "both sides of a join need one type of key");
    const auto rights = right.keyed(detail::first_of_pair(), into, {.tag = "r"});
    return after<std::pair<Key, std::pair<left, Right>>, detail::joining<Key, left, Right>>(
        shuffle(keyed(detail::first_of_pair(), into, {.tag = "l"}), into, &rights), {});
  }

  template <class By = std::monostate>
  [[nodiscard]] flow distinct(const partitions<By>& into = {}) const {
    return count_by(detail::itself(), into).map(detail::first_of_pair());
  }

  /// Strings are in the order of their bytes, and structs in that of their fields. Equal ones keep
  /// theirs.
  template <class KeyOf = detail::itself>
  [[nodiscard]] flow sort(KeyOf key_of = {}, const partitions<>& into = {}) const {
    return sorted(key_of, into, false);
  }
  template <class KeyOf = detail::itself>
  [[nodiscard]] flow sort_descending(KeyOf key_of = {}, const partitions<>& into = {}) const {
    return sorted(key_of, into, true);
  }

  [[nodiscard]] flow sort(const partitions<>& into) const { return sort({}, into); }
  [[nodiscard]] flow sort_descending(const partitions<>& into) const {
    return sort_descending({}, into);
  }

  /// The elements with the greatest keys, the greatest first.
  template <class KeyOf = detail::itself>
  future<std::vector<T>> top(std::size_t count, KeyOf key_of = {}) const {
    using best = detail::topping<T, detail::flow_function<KeyOf>>;
    const auto choice = detail::step<best>({detail::travelling(key_of), count});
    return flow(plan_.then(choice))
        .template gather<std::vector<T>>({choice, detail::step<detail::collecting<T>>()});
  }

  future<std::int64_t> count() const {
    return map([](const T& /*item*/) { return std::int64_t{1}; }).sum();
  }

  /// With +=, from T().
  future<T> sum() const {
    return then<T, detail::summing<T>>({}).template gather<T>({detail::step<detail::summing<T>>()});
  }

  future<std::vector<T>> collect() const {
    return gather<std::vector<T>>({detail::step<detail::collecting<T>>()});
  }

  /// A line for each element, with tabs between the fields of a pair or a tuple, in the files
  /// part-00000… of an "fs:" folder, which appears whole. The result is the number of elements.
  future<std::int64_t> save_text(std::string folder) const {
    return detail::future_access::make<std::int64_t>(
        plan_.then(detail::step<detail::printing<T>>()).save(folder, true));
  }

  /// Computes it once, from now on, and keeps it on the hosts that made it: in an "fs:" folder for
  /// flows::sequence(), or with none until its job is purged.
  persisted<T> persist(std::string folder = "") const {
    auto saving = plan_.then(detail::step<detail::encoding<T>>()).save(folder, false);
    return {decoded(plan_.from_saved(folder, saving), detail::record_form::packed),
            detail::future_access::make<std::int64_t>(saving)};
  }

 private:  // NOLINTEND(modernize-use-nodiscard)
  template <class>
  friend class flow;
  friend class flows;

  explicit flow(detail::flow_plan plan) : plan_(std::move(plan)) {}

  template <class Out, class Step>
  static flow<Out> after(const detail::flow_plan& plan, const typename Step::terms& terms) {
    return flow<Out>(plan.then(detail::step<Step>(terms)));
  }

  template <class Out, class Step>
  [[nodiscard]] flow<Out> then(const typename Step::terms& terms) const {
    return after<Out, Step>(plan_, terms);
  }

  static flow decoded(const detail::flow_plan& plan, detail::record_form form) {
    return after<T, detail::decoding<T>>(plan, form);
  }

  template <class KeyOf, class By>
  [[nodiscard]] detail::flow_plan keyed(KeyOf key_of, const partitions<By>& into,
                                        detail::keying_terms how) const {
    using key = made_by<KeyOf>;
    if constexpr (!std::same_as<By, std::monostate>) {
      how.partitions = into.count;
      how.partitioner = detail::number_in_flows<&detail::partition_by<key, By>>;
      how.its_function = detail::travelling(into.function).number;
    }
    return plan_.then(detail::step<detail::keying<T, key, detail::flow_function<KeyOf>>>(
        {detail::travelling(key_of), how}));
  }

  template <class By>
  static detail::flow_plan shuffle(const detail::flow_plan& records, const partitions<By>& into,
                                   const detail::flow_plan* first = nullptr) {
    return records.shuffled(into.count, !std::same_as<By, std::monostate>, first);
  }

  template <class Pair, class ValueOf, class KeyOf, class Function, class By>
  [[nodiscard]] flow<Pair> reduced(KeyOf key_of, Function combine,
                                   const partitions<By>& into) const {
    auto bound = detail::travelling(combine);
    using combining =
        detail::combining<T, Pair, detail::flow_function<KeyOf>, ValueOf, decltype(bound)>;
    const auto combined = then<Pair, combining>({detail::travelling(key_of), bound});
    return after<Pair, detail::reducing<Pair, decltype(bound)>>(
        shuffle(combined.keyed(detail::first_of_pair(), into, {}), into), bound);
  }

  template <class KeyOf>
  [[nodiscard]] flow sorted(KeyOf key_of, const partitions<>& into, bool descends) const {
    using enum detail::record_form;
    const auto form = !std::same_as<T, std::string>                      ? packed
                      : std::same_as<KeyOf, detail::itself> && !descends ? plain_key
                                                                         : plain_value;
    return decoded(shuffle(keyed(key_of, into, {form, descends}), into), form);
  }

  template <class Result>
  [[nodiscard]] future<Result> gather(std::vector<detail::step_call> last) const {
    last.insert(last.begin(), detail::step<detail::decoding<T>>());
    last.push_back(detail::step<detail::encoding<Result>>());
    return detail::future_access::make<Result>(
        plan_.then(detail::step<detail::encoding<T>>()).gather(std::move(last)));
  }

  detail::flow_plan plan_;
};

/// It can be used at once: its flows wait for it.
template <class T>
class persisted : public flow<T> {
 public:
  /// The number of its elements, once they are all kept.
  future<std::int64_t> saved;

 private:
  friend class flow<T>;
  persisted(flow<T> elements, future<std::int64_t> count)
      : flow<T>(std::move(elements)), saved(std::move(count)) {}
};

/// Where flows begin. A path is a file's, a folder's or a glob: a replicated one after "fs:", or
/// else a local one, which is copied to the hosts. A flow reads them as they are when its job is
/// submitted.
class flows {
 public:
  explicit flows(const job::service& runs_on, const flow_options& options = {})
      : plan_(runs_on, options) {}

  /// Lines, without their ends. In a folder, names that begin with "." or "_" are passed over.
  [[nodiscard]] flow<std::string> text(const std::vector<std::string>& paths) const {
    return flow<std::string>::decoded(plan_.from_files(paths, true),
                                      detail::record_form::plain_value);
  }
  [[nodiscard]] flow<std::string> text(std::initializer_list<std::string> paths) const {
    return text(std::vector(paths));
  }
  [[nodiscard]] flow<std::string> text(const std::string& path) const {
    return text(std::vector{path});
  }

  template <transferable T>
  [[nodiscard]] flow<T> of(const std::vector<T>& elements) const {
    std::string items;
    std::vector<std::size_t> ends;
    value_writer out(items);
    for (const auto& element : elements)
      codec<T>::write(out, element), ends.push_back(items.size());
    return flow<T>::decoded(plan_.from_items(items, ends), detail::record_form::packed);
  }

  /// What flow::persist() has saved, in any program.
  template <transferable T>
  [[nodiscard]] flow<T> sequence(const std::string& folder) const {
    return flow<T>::decoded(plan_.from_files({folder}, false), detail::record_form::packed);
  }

 private:
  detail::flow_plan plan_;
};

}  // namespace faust
