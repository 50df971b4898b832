#pragma once

#include <exception>
#include <faust/error.hpp>
#include <faust/value.hpp>
#include <typeinfo>

#define FAUST_DETAIL_JOIN(a, b) a##b
#define FAUST_DETAIL_UNIQUE(number) FAUST_DETAIL_JOIN(faust_registered_, number)

/// At namespace scope, lets an exception of yours arrive as its own type. It is made again from its
/// FAUST_FIELDS if it has them, and otherwise from its message.
#define FAUST_EXCEPTION(...)                                            \
  [[maybe_unused]] static const bool FAUST_DETAIL_UNIQUE(__COUNTER__) = \
      ::faust::detail::register_exception(::faust::detail::exception_entry_of<__VA_ARGS__>())

namespace faust {

/// A function crashed, ran out of time or memory, or could not be started.
class task_failed : public error {
 public:
  using error::error;
};

class task_canceled : public error {
 public:
  using error::error;
};

namespace detail {

template <class Exception>
class arrived;

struct error_origin {
  std::string type;
  std::string message;
  std::string host;
  std::string task;
};

}  // namespace detail

/// What a function threw arrives as its own type, or as the nearest that FAUST knows, and as this
/// too.
class remote_error {
 public:
  remote_error(const remote_error&) = default;
  remote_error& operator=(const remote_error&) = default;
  virtual ~remote_error();

  [[nodiscard]] virtual const char* what() const noexcept { return from_->message.c_str(); }
  /// As in "std::out_of_range".
  [[nodiscard]] const std::string& type() const { return from_->type; }
  /// Where it was first thrown, however many callers it has passed through.
  [[nodiscard]] const std::string& host() const { return from_->host; }
  [[nodiscard]] const std::string& task() const { return from_->task; }

 private:
  template <class>
  friend class detail::arrived;
  explicit remote_error(detail::error_origin from)
      : from_(std::make_shared<const detail::error_origin>(std::move(from))) {}

  std::shared_ptr<const detail::error_origin> from_;
};

namespace detail {

template <class Exception>
class arrived : public Exception, public remote_error {
 public:
  arrived(Exception made, const error_origin& from)
      : Exception(std::move(made)), remote_error(from) {}
  [[nodiscard]] const char* what() const noexcept override { return remote_error::what(); }
};

struct exception_entry {
  const std::type_info* type;
  /// False if it is not of that type, nor of one derived from it.
  bool (*save)(const std::exception& thrown, value_writer& fields);
  void (*raise)(value_reader fields, const error_origin& from);
};

template <std::derived_from<std::exception> Exception>
exception_entry exception_entry_of() {
  const auto save = [](const std::exception& thrown, value_writer& fields) {
    const auto* own = dynamic_cast<const Exception*>(&thrown);
    if (own == nullptr) return false;
    if constexpr (has_fields<Exception>) {
      codec<Exception>::write(fields, *own);
    } else {
      fields.nil();
    }
    return true;
  };
  const auto raise = [](value_reader fields, const error_origin& from) {
    if constexpr (has_fields<Exception>) {
      throw arrived<Exception>(codec<Exception>::read(fields), from);
    } else if constexpr (std::constructible_from<Exception, std::string>) {
      throw arrived<Exception>(Exception(from.message), from);
    } else {
      static_assert(std::default_initializable<Exception>,
                    "an exception needs a constructor from its message, or FAUST_FIELDS");
      throw arrived<Exception>(Exception(), from);
    }
  };
  return {&typeid(Exception), save, raise};
}

bool register_exception(const exception_entry& entry);

}  // namespace detail
}  // namespace faust
