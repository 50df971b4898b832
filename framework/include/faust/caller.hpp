#pragma once

#include <faust/call_options.hpp>
#include <faust/future.hpp>

namespace faust {

namespace job {
class service;
}

/// Runs functions on the agents. A job::service is one, and a function may make a service too.
/// Calls are sent at once, but not waited for: they are known to be committed when schedule(),
/// get(), wait() or id() returns. Any argument but a map's items may be a future.
class caller {
 public:  // NOLINTBEGIN(modernize-use-nodiscard)
  /// The same, for calls with these options.
  [[nodiscard]] caller with(const call_options& options) const;

  template <class Function, class... Given>
  auto async(Function function, Given&&... arguments) const {
    return detail::future_access::make<detail::result_of<Function>>(
        start(detail::request_for(function, std::forward<Given>(arguments)...)));
  }

  /// `function(item, shared...)` for each item; the results are in the items' order. The first task
  /// to fail cancels the others, unless `max_fails` says otherwise.
  template <class Function, class Range, class... Given>
  auto map(Function function, Range&& items, Given&&... shared) const {
    auto request = spread(detail::call_form::map, function, std::forward<Given>(shared)...);
    value_writer out(request.items);
    for (auto&& item : items) {
      detail::write_as<first_of<Function>>(out, item);
      request.item_ends.push_back(request.items.size());
    }
    return detail::future_access::make<detail::many<detail::result_of<Function>>>(
        start(std::move(request)));
  }

  /// `body(index, shared...)` for each index of [first, end); the results are in that order. An
  /// iteration may run more than once, and its result counts once.
  template <class Body, class... Given>
  auto parallel_for(std::int64_t first, std::int64_t end, Body body, Given&&... shared) const {
    return detail::future_access::make<detail::many<detail::result_of<Body>>>(
        start(loop(first, end, body, std::forward<Given>(shared)...)));
  }

  /// `initial` and the iterations' results, combined in their order. `combine` must be associative,
  /// and need not be commutative. The grouping depends on the range and the grain alone.
  template <class Body, class Combine, class... Given>
  auto parallel_reduce(std::int64_t first, std::int64_t end, const detail::result_of<Body>& initial,
                       Body body, Combine combine, Given&&... shared) const {
    using value = detail::result_of<Body>;
    if constexpr (std::is_pointer_v<Combine>) {
      using types = detail::signature_of<Combine>;
      static_assert(std::same_as<typename types::result, value> &&
                        std::same_as<typename types::parameters, std::tuple<value, value>>,
                    "`combine` must take two of the body's results, and return one");
    }
    auto request = loop(first, end, body, std::forward<Given>(shared)...);
    request.combine = detail::number_in_program<detail::signature<value, value, value>>(combine);
    request.initial = to_bytes(initial);
    return detail::future_access::make<value>(start(std::move(request)));
  }

  /// By a future's id, or its job's name or key. The program need not have the function. Throws
  /// not_found; a wrong type shows at get().
  template <class T>
  [[nodiscard]] future<T> get_future(const std::string& selector) const {
    return detail::future_access::make<T>(find(selector));
  }

 private:  // NOLINTEND(modernize-use-nodiscard)
  friend class job::service;

  explicit caller(std::shared_ptr<detail::call_site> site) : site_(std::move(site)) {}
  [[nodiscard]] detail::call_site& site() const { return *site_; }

  template <class Function>
  using first_of = std::tuple_element_t<0, typename detail::signature_of<Function>::parameters>;

  template <class Function, class... Given>
  static detail::call_request spread(detail::call_form form, Function function, Given&&... shared) {
    using types = detail::signature_of<Function>;
    return {form, detail::number_in_program<types>(function),
            detail::arguments_for<types, 1>(std::forward<Given>(shared)...)};
  }

  template <class Body, class... Given>
  static detail::call_request loop(std::int64_t first, std::int64_t end, Body body,
                                   Given&&... shared) {
    using index = first_of<Body>;
    static_assert(std::integral<index>, "a loop's body takes its index first, as an integer");
    if (first < end && !(std::in_range<index>(first) && std::in_range<index>(end - 1)))
      throw invalid_input("the loop's indices do not fit its body's first parameter; widen that");
    auto request = spread(detail::call_form::loop, body, std::forward<Given>(shared)...);
    request.first = first;
    request.end = end;
    return request;
  }

  [[nodiscard]] std::shared_ptr<detail::call_state> start(detail::call_request request) const;
  [[nodiscard]] std::shared_ptr<detail::call_state> find(const std::string& selector) const;

  std::shared_ptr<detail::call_site> site_;
};

}  // namespace faust
