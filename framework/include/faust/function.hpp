#pragma once

#include <faust/remote_error.hpp>
#include <faust/value.hpp>

/// At namespace scope, lets agents run the function. Lambdas that capture nothing need no such
/// line.
#define FAUST_FUNCTION(...)                                            \
  [[maybe_unused]] static const int FAUST_DETAIL_UNIQUE(__COUNTER__) = \
      ::faust::detail::register_named<&__VA_ARGS__>(#__VA_ARGS__)

namespace faust {

/// Comes first in the main() of a program that calls functions. Agents start that same program as
/// their workers, and in those it never returns.
void init(int argc, char** argv);

namespace detail {

/// `into = combine(into, next)`, both of the function's result type.
using accumulator = void (*)(void* into, void* next);

/// A function with all its arguments but the first.
class bound_function {
 public:
  bound_function() = default;
  bound_function(const bound_function&) = delete;
  bound_function& operator=(const bound_function&) = delete;
  virtual ~bound_function() = default;

  virtual void call(value_reader first, value_writer& result) = 0;
  /// Writes an array: the results, or only their combination if there is an accumulator.
  virtual void iterate(std::int64_t first, std::int64_t end, accumulator combine,
                       value_writer& results) = 0;
};

struct function_entry {
  void (*call)(value_reader arguments, value_writer& result) = nullptr;
  std::unique_ptr<bound_function> (*bind)(value_reader rest) = nullptr;
  accumulator accumulate = nullptr;
  /// Its arguments are a value, and an array of more.
  void (*fold)(value_reader arguments, value_writer& result) = nullptr;
};

using function_address = void (*)();
/// These return the function's number in this program.
int register_function(const char* name, function_address address, const function_entry& entry);
int number_of(function_address address);
function_address address_of(int number);

template <class Result, class... Parameter>
struct signature {
  using result = std::remove_cvref_t<Result>;
  using parameters = std::tuple<std::remove_cvref_t<Parameter>...>;

  static_assert(std::is_void_v<result> || transferable<result>,
                "this function's result cannot travel: give its struct FAUST_FIELDS");
  static_assert((transferable<std::remove_cvref_t<Parameter>> && ...),
                "a parameter of this function cannot travel: give its struct FAUST_FIELDS, and use "
                "values in place of pointers and views");
  static_assert((!std::is_same_v<Parameter, std::remove_cvref_t<Parameter>&> && ...),
                "a function runs elsewhere, so it cannot change its arguments: take them by value "
                "or by const reference");
};

template <class Result, class... Parameter>
signature<Result, Parameter...> signature_in(Result (*)(Parameter...));
template <class Result, class Class, class... Parameter>
signature<Result, Parameter...> signature_in(Result (Class::*)(Parameter...) const);
template <class Class>
auto signature_in(const Class&) -> decltype(signature_in(&Class::operator()));

template <class Function>
using signature_of = decltype(signature_in(std::declval<Function>()));

template <class Call>
void write_result(value_writer& out, const Call& call) {
  using result = std::remove_cvref_t<decltype(call())>;
  if constexpr (std::is_void_v<result>) {
    call();
    out.nil();
  } else {
    codec<result>::write(out, call());
  }
}

template <class Callable, class Result, class First, class... Rest>
class binding final : public bound_function {
 public:
  explicit binding(value_reader rest) : rest_(codec<shared>::read(rest)) {}

  void call(value_reader first, value_writer& result) override {
    write_result(result, [&] { return with(codec<First>::read(first)); });
  }

  void iterate(std::int64_t first, std::int64_t end, accumulator combine,
               value_writer& results) override {
    if constexpr (std::integral<First> && std::is_void_v<Result>) {
      for (auto index = first; index < end; ++index) with(static_cast<First>(index));
      results.array(0);
    } else if constexpr (std::integral<First>) {
      Result latest = with(static_cast<First>(first));
      results.array(combine != nullptr ? 1 : static_cast<std::size_t>(end - first));
      for (auto index = first + 1; index < end; ++index) {
        Result next = with(static_cast<First>(index));
        if (combine != nullptr) {
          combine(&latest, &next);
        } else {
          codec<Result>::write(results, std::exchange(latest, std::move(next)));
        }
      }
      codec<Result>::write(results, latest);
    }
  }

 private:
  using shared = std::tuple<std::remove_cvref_t<Rest>...>;

  template <class Parameter, class Value>
  static decltype(auto) lend(const Value& value) {
    if constexpr (std::is_rvalue_reference_v<Parameter>) {
      return Value(value);
    } else {
      return value;
    }
  }

  Result with(First first) {
    return std::apply(
        [&](const auto&... rest) { return Callable()(std::move(first), lend<Rest>(rest)...); },
        rest_);
  }

  shared rest_;
};

template <class Callable, class Result, class First, class... Rest>
void add_binding(function_entry& entry) {
  entry.bind = [](value_reader rest) -> std::unique_ptr<bound_function> {
    return std::make_unique<binding<Callable, Result, std::remove_cvref_t<First>, Rest...>>(rest);
  };
}

template <class Callable, class Value>
void add_folding(function_entry& entry) {
  entry.accumulate = [](void* into, void* next) {
    auto& total = *static_cast<Value*>(into);
    total = Callable()(std::move(total), std::move(*static_cast<Value*>(next)));
  };
  entry.fold = [](value_reader arguments, value_writer& result) {
    Value total = codec<Value>::read(arguments[0]);
    for (std::size_t place = 0; place < arguments[1].size(); ++place)
      total = Callable()(std::move(total), codec<Value>::read(arguments[1][place]));
    codec<Value>::write(result, total);
  };
}

template <class Callable, class Result, class... Parameter>
function_entry entry_of(signature<Result, Parameter...> types) {
  using result = typename decltype(types)::result;
  using parameters = typename decltype(types)::parameters;
  function_entry entry;
  entry.call = [](value_reader arguments, value_writer& out) {
    write_result(out, [&]() -> result {
      return std::apply(Callable(), codec<parameters>::read(arguments));
    });
  };
  if constexpr (sizeof...(Parameter) > 0) add_binding<Callable, result, Parameter...>(entry);
  if constexpr (sizeof...(Parameter) == 2 &&
                (std::same_as<std::remove_cvref_t<Parameter>, result> && ...))
    add_folding<Callable, result>(entry);
  return entry;
}

template <auto Function>
struct constant {
  template <class... Argument>
  auto operator()(Argument&&... arguments) const {
    return Function(std::forward<Argument>(arguments)...);
  }
};

template <auto Function>
int register_named(const char* name) {
  return register_function(name, reinterpret_cast<function_address>(Function),
                           entry_of<constant<Function>>(signature_of<decltype(Function)>()));
}

// Its use anywhere has it initialised before main(), so workers know it too.
template <class Callable, class Signature>
inline const int unnamed = register_function("lambda", nullptr, entry_of<Callable>(Signature()));

template <class Signature, class Function>
int number_in_program(Function function) {
  if constexpr (std::is_pointer_v<Function>) {
    return number_of(reinterpret_cast<function_address>(function));
  } else {
    static_assert(std::is_empty_v<Function> && std::default_initializable<Function>,
                  "a lambda's captures cannot travel: pass them as arguments");
    return unnamed<Function, Signature>;
  }
}

}  // namespace detail
}  // namespace faust
