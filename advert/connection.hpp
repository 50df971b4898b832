#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <faust/error.hpp>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct pg_conn;
struct pg_result;

namespace faust::store {

using clock = std::chrono::steady_clock;

/// The connection is of no further use. A call that was under way may or may not have committed.
class connection_lost : public store_unreachable {
 public:
  using store_unreachable::store_unreachable;
};

/// The store undid the call, for the reason in its SQLSTATE.
class call_failed : public error {
 public:
  call_failed(std::string_view code, const std::string& message);
  [[nodiscard]] bool has_code(std::string_view code) const;
  /// It lost a race with another call, and will likely succeed if repeated.
  [[nodiscard]] bool is_conflict() const;

 private:
  std::uint64_t code_;
};

/// Nothing was wrong with the work itself, which may succeed if it is begun again.
class passing_failure : public call_failed {
 public:
  using call_failed::call_failed;
};

struct parameter {
  parameter(std::nullopt_t /*null*/) {}
  parameter(std::string text) : value(std::move(text)) {}
  parameter(const char* text) : value(text) {}
  parameter(bool flag) : value(flag ? "t" : "f") {}
  parameter(double number);
  parameter(std::integral auto number) : value(std::to_string(number)) {}
  template <class T>
  parameter(const std::optional<T>& maybe) : parameter(maybe ? parameter(*maybe) : std::nullopt) {}

  /// Null if it is empty.
  static parameter unless_empty(const std::string& text);
  static parameter bytes(std::string content);
  static parameter bytes_array(const std::vector<std::string_view>& elements);

  std::optional<std::string> value;
  bool binary = false;
};

/// One statement, which is one transaction. It relies on no state of the session.
struct call {
  std::string sql;
  std::vector<parameter> parameters;
  bool raw_result = false;  // for columns of text and bytes, which then are read as text
};

/// Reads a row's columns, left to right. A null reads as empty or zero.
class row {
 public:
  row(const pg_result* result, int number) : result_(result), number_(number) {}

  [[nodiscard]] bool next_is_null() const;
  std::string_view view();
  std::string text() { return std::string(view()); }
  std::string bytes();
  bool flag() { return view() == "t"; }
  std::int64_t integer();
  int small_integer() { return static_cast<int>(integer()); }
  double real();
  template <class T>
  std::optional<T> maybe(T (row::*read)()) {
    const bool null = next_is_null();
    T value = (this->*read)();
    return null ? std::nullopt : std::optional(std::move(value));
  }

 private:
  const pg_result* result_;
  int number_;
  int column_ = 0;
};

class rows {
 public:
  explicit rows(pg_result* result);
  [[nodiscard]] int size() const;
  row operator[](int number) const { return {result_.get(), number}; }

  template <class Read>
  [[nodiscard]] auto map(Read read) const {
    std::vector<decltype(read(std::declval<row>()))> values;
    values.reserve(static_cast<std::size_t>(size()));
    for (int n = 0; n < size(); ++n) values.push_back(read((*this)[n]));
    return values;
  }

 private:
  std::shared_ptr<pg_result> result_;
};

/// A connection that never blocks, so that a frozen store cannot freeze its user. This is libpq
/// itself, because libpqxx has no deadlines and cannot be driven by an event loop.
class connection {
 public:
  /// Begins to connect.
  explicit connection(const std::string& uri);

  [[nodiscard]] int socket() const;
  [[nodiscard]] bool is_open() const { return open_; }
  [[nodiscard]] bool wants_to_write() const { return wants_to_write_; }

  /// Needs an open connection with no call under way.
  void send(const call& what);
  /// To be called when the socket is ready. Returns the result of the call once it is complete.
  std::optional<rows> advance();
  /// Those for this token. The rest are dropped: a pooler passes on some that were meant for
  /// others.
  std::vector<std::string> take_notifications(std::int64_t token);

  /// Waits for the socket. False if the deadline came first.
  [[nodiscard]] bool wait(clock::time_point deadline) const;
  /// Finishes connecting, or throws connection_lost.
  void open(clock::time_point deadline);
  /// Sends and waits, or throws connection_lost.
  rows execute(const call& what, clock::time_point deadline);

 private:
  [[noreturn]] void fail() const;
  void flush();

  std::unique_ptr<pg_conn, void (*)(pg_conn*)> raw_;
  std::unique_ptr<pg_result, void (*)(pg_result*)> result_;
  bool open_ = false;
  bool busy_ = false;
  bool wants_to_write_ = true;
};

/// Subscribes to what the store's routines send to a watcher or an agent with this token.
call listen_call(std::int64_t token);
call ping_call(std::int64_t token);
std::int64_t random_token();

}  // namespace faust::store
