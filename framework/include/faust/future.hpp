#pragma once

#include <faust/function.hpp>
#include <faust/job/job.hpp>
#include <vector>

namespace faust {

template <class T>
class future;

namespace detail {

class call_state;

/// A value, or the call that will give it.
struct argument {
  std::string value;
  std::shared_ptr<call_state> source;
};

enum class call_form { call, map, loop, fold, all, first };

struct call_request {
  call_form form = call_form::call;
  int function = -1;
  std::vector<argument> arguments = {};
  std::shared_ptr<call_state> after = {};  // a call without a value, that must be done first

  std::string items = {};  // of a map, one after the other
  std::vector<std::size_t> item_ends = {};

  std::int64_t first = 0;  // of a loop
  std::int64_t end = 0;
  int combine = -1;
  std::string initial = {};
};

/// With the service of the first future in it, and no options.
std::shared_ptr<call_state> follow(call_request request);
std::shared_ptr<call_state> find_call(const std::string& id);

/// What futures of all types have in common. They are values, may be used from any thread, and
/// outlive their service.
class any_future {
 public:
  /// Returns once the call is committed. `faust` and get_future() take it, in any later process.
  [[nodiscard]] std::string id() const;
  [[nodiscard]] job::state get_state() const;
  /// Inside a function, waiting frees its cores for other tasks.
  job::state wait() const;  // NOLINT(modernize-use-nodiscard)
  /// Returns whether it ended in time.
  bool wait(std::chrono::duration<double> timeout) const;  // NOLINT(modernize-use-nodiscard)
  /// Also all that it has started, or that it joins; and what waits for it.
  void cancel() const;
  /// Its tasks, for their output, files and the rest. Throws for a local call.
  [[nodiscard]] job::job get_job() const;

 protected:
  any_future() = default;

  /// Waits for it, and throws what get() does.
  [[nodiscard]] std::string bytes(bool is_wanted) const;

 private:
  friend struct future_access;

  /// Throws if the future was made by default.
  [[nodiscard]] const std::shared_ptr<call_state>& state() const;

  std::shared_ptr<call_state> state_;
};

struct future_access {
  static const std::shared_ptr<call_state>& state_of(const any_future& one) { return one.state(); }

  template <class T>
  static future<T> make(const std::shared_ptr<call_state>& state) {
    future<T> made;
    static_cast<any_future&>(made).state_ = state;
    return made;
  }
};

template <class T>
using value_of = std::conditional_t<std::is_void_v<T>, std::monostate, T>;

template <class T>
inline constexpr bool is_future = false;
template <class T>
inline constexpr bool is_future<future<T>> = true;

template <class Parameter, class Given>
void write_as(value_writer& out, Given&& given) {
  static_assert(std::is_convertible_v<Given, Parameter>,
                "an argument does not convert to the function's parameter");
  if constexpr (std::same_as<std::remove_cvref_t<Given>, Parameter>) {
    codec<Parameter>::write(out, given);
  } else {
    codec<Parameter>::write(out, static_cast<Parameter>(std::forward<Given>(given)));
  }
}

template <class Parameter, class Given>
argument argument_for(Given&& given) {
  argument made;
  if constexpr (is_future<std::remove_cvref_t<Given>> && !is_future<Parameter>) {
    static_assert(std::same_as<std::remove_cvref_t<Given>, future<Parameter>>,
                  "a future's value must have the very type of the function's parameter");
    made.source = future_access::state_of(given);
  } else {
    value_writer out(made.value);
    write_as<Parameter>(out, std::forward<Given>(given));
  }
  return made;
}

/// For the function's parameters from number `First` on.
template <class Signature, std::size_t First, class... Given>
std::vector<argument> arguments_for(Given&&... given) {
  using parameters = typename Signature::parameters;
  static_assert(First + sizeof...(Given) == std::tuple_size_v<parameters>,
                "the function takes another number of arguments");
  std::vector<argument> all;
  all.reserve(sizeof...(Given));
  [&]<std::size_t... Place>(std::index_sequence<Place...>) {
    (all.push_back(
         argument_for<std::tuple_element_t<First + Place, parameters>>(std::forward<Given>(given))),
     ...);
  }
  (std::index_sequence_for<Given...>());
  return all;
}

template <class Function, class... Given>
call_request request_for(Function function, Given&&... given) {
  using types = signature_of<Function>;
  return {call_form::call, number_in_program<types>(function),
          arguments_for<types, 0>(std::forward<Given>(given)...)};
}

template <class Function>
using result_of = typename signature_of<Function>::result;

template <class T>
std::shared_ptr<call_state> join(call_form form, const std::vector<future<T>>& members) {
  call_request request{form};
  for (const auto& member : members)
    request.arguments.push_back({{}, future_access::state_of(member)});
  return follow(std::move(request));
}

template <class T>
using many = std::conditional_t<std::is_void_v<T>, void, std::vector<value_of<T>>>;

}  // namespace detail

/// The result of a call that may be yet to end. As an argument, it has the call wait for it.
template <class T>
class future : public detail::any_future {
 public:
  /// Refers to no call, and throws until it is assigned.
  future() = default;

  /// Waits, and may be called again. Throws what the function threw, which is a remote_error too;
  /// or task_failed or task_canceled. If the call waited for one that failed, throws what that
  /// would.
  T get() const {  // NOLINT(modernize-use-nodiscard)
    if constexpr (std::is_void_v<T>) {
      static_cast<void>(bytes(false));
    } else {
      return from_bytes<T>(bytes(true));
    }
  }

  /// Calls the function with this value, if there is one, and the further arguments. It needs no
  /// application to be running.
  template <class Function, class... Given>
  auto then(Function function, Given&&... more) const {  // NOLINT(modernize-use-nodiscard)
    using next = detail::result_of<Function>;
    if constexpr (std::is_void_v<T>) {
      auto request = detail::request_for(function, std::forward<Given>(more)...);
      request.after = detail::future_access::state_of(*this);
      return detail::future_access::make<next>(detail::follow(std::move(request)));
    } else {
      return detail::future_access::make<next>(
          detail::follow(detail::request_for(function, *this, std::forward<Given>(more)...)));
    }
  }
};

/// A parameter or a result that is itself a future travels as its id, and nothing waits for it.
template <class T>
struct codec<future<T>> {
  static void write(value_writer& out, const future<T>& value) { out.text(value.id()); }
  static future<T> read(value_reader in) {
    return detail::future_access::make<T>(detail::find_call(std::string(in.text())));
  }
};

/// All the values, in order. The first member to fail cancels the others.
template <class T>
future<detail::many<T>> when_all(const std::vector<future<T>>& members) {
  return detail::future_access::make<detail::many<T>>(
      detail::join(detail::call_form::all, members));
}

template <class... T>
future<std::tuple<detail::value_of<T>...>> when_all(const future<T>&... members) {
  return detail::future_access::make<std::tuple<detail::value_of<T>...>>(
      detail::follow({detail::call_form::all,
                      -1,
                      {detail::argument{{}, detail::future_access::state_of(members)}...}}));
}

/// The first result, which cancels the other members. An empty optional is no result, nor is a
/// failure. If none has a result, it fails as a member did, or else is empty.
template <class T>
future<T> choice(const std::vector<future<T>>& members) {
  static_assert(!std::is_void_v<T>, "a choice is among results, and these functions return none");
  if (members.empty() && !detail::may_be_nil<T>)
    throw invalid_input("a choice among no futures has no result; give it at least one");
  return detail::future_access::make<T>(detail::join(detail::call_form::first, members));
}

template <class T, std::same_as<future<T>>... More>
future<T> choice(const future<T>& first, const More&... more) {
  return choice(std::vector<future<T>>{first, more...});
}

}  // namespace faust
