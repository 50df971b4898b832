#include "advert/connection.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <libpq-fe.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>

#include "advert/bytes.hpp"
#include "advert/descriptor.hpp"
#include "advert/login.hpp"
#include "advert/wire.hpp"

namespace faust::store {
namespace {

constexpr std::uint32_t bytea_type = 17;

std::uint64_t packed_code(std::string_view code) {
  std::uint64_t packed = 0;
  for (const unsigned char c : code) packed = packed << 8U | c;
  return packed;
}

std::string channel_of(std::int64_t token) { return "faust_" + std::to_string(token); }

std::string first_line(const char* message) {
  const std::string_view text = message == nullptr ? "" : message;
  return std::string(text.substr(0, text.find('\n')));
}

session begin_connecting(const std::string& uri) {
  // libpq's own complaint would quote the URI, password and all.
  PQconninfoOption* parsed = PQconninfoParse(uri.c_str(), nullptr);
  if (parsed == nullptr) {
    throw invalid_input(
        "FAUST_STORE is not a libpq URI; write it as postgresql://USER@HOST:PORT/DATABASE, or "
        "unset it to use the embedded store");
  }
  PQconninfoFree(parsed);
  return begin_login(uri, gssapi::as_configured);
}

[[noreturn]] void throw_failure(const pg_result* result) {
  const std::string code = first_line(PQresultErrorField(result, PG_DIAG_SQLSTATE));
  const char* primary = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  std::string message = primary == nullptr ? first_line(PQresultErrorMessage(result)) : primary;
  if (code.empty() || code.starts_with("08") || code.starts_with("57P"))
    throw connection_lost(message);
  if (code == "FA001") throw invalid_input(message);
  if (code == "FA002") throw not_found(message);
  if (code == "FA004") throw error(message);
  if (code == "FA005") throw passing_failure(code, message);
  if (code == "53100") {
    throw passing_failure(code,
                          "the store's disk is full, so this changed nothing; make room there, "
                          "and try again (" +
                              message + ")");
  }
  if (const char* context = PQresultErrorField(result, PG_DIAG_CONTEXT);
      code.starts_with("4") && context != nullptr) {
    message += std::string(" (in ") + context + ")";
  }
  throw call_failed(code, "the store refused a call: " + message);
}

/// libpq moves all that is left of a call after each write that is cut short, so a large call
/// would cost the square of its size. A socket that waits a moment takes far more at a time.
class briefly_blocking {
 public:
  explicit briefly_blocking(int socket)
      : socket_(::fcntl(socket, F_DUPFD_CLOEXEC, 0)), flags_(::fcntl(socket, F_GETFL)) {
    const timeval for_writes{0, 20'000};
    const timeval for_reads{0, 1};
    if (socket_ &&
        ::setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &for_writes, sizeof for_writes) == 0 &&
        ::setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &for_reads, sizeof for_reads) == 0)
      ::fcntl(socket, F_SETFL, flags_ & ~O_NONBLOCK);
  }
  briefly_blocking(const briefly_blocking&) = delete;
  briefly_blocking& operator=(const briefly_blocking&) = delete;
  ~briefly_blocking() { ::fcntl(socket_.get(), F_SETFL, flags_); }

 private:
  descriptor socket_;  // libpq closes its own if the connection fails
  int flags_;
};

}  // namespace

call_failed::call_failed(std::string_view code, const std::string& message)
    : error(message), code_(packed_code(code)) {}

bool call_failed::has_code(std::string_view code) const { return code_ == packed_code(code); }

bool call_failed::is_conflict() const {
  return has_code("40P01") || has_code("40001") || has_code("23505");
}

// std::to_string would write the decimal comma of an application's locale.
parameter::parameter(double number) : value(fmt::format("{:f}", number)) {}

parameter parameter::unless_empty(const std::string& text) {
  return text.empty() ? parameter(std::nullopt) : text;
}

parameter parameter::bytes(std::string content) {
  parameter result(std::move(content));
  result.binary = true;
  return result;
}

parameter parameter::bytes_array(const std::vector<std::string_view>& elements) {
  if (elements.empty()) return std::nullopt;
  std::string array;
  const std::size_t dimensions = 1;
  const std::size_t has_nulls = 0;
  const std::size_t first_subscript = 1;
  for (const std::size_t word :
       {dimensions, has_nulls, std::size_t{bytea_type}, elements.size(), first_subscript}) {
    array += wire::word(word);
  }
  for (const auto element : elements) {
    array += wire::word(element.size());
    array += element;
  }
  return bytes(std::move(array));
}

bool row::next_is_null() const { return PQgetisnull(result_, number_, column_) != 0; }

std::string_view row::view() {
  const int column = column_++;
  return {PQgetvalue(result_, number_, column),
          static_cast<std::size_t>(PQgetlength(result_, number_, column))};
}

std::string row::bytes() { return from_hex(view()); }

std::int64_t row::integer() {
  const auto digits = view();
  std::int64_t value = 0;
  std::from_chars(digits.begin(), digits.end(), value);
  return value;
}

double row::real() {
  const auto digits = view();
  double value = 0;
  std::from_chars(digits.begin(), digits.end(), value);
  return value;
}

rows::rows(pg_result* result) : result_(result, PQclear) {}

int rows::size() const { return PQntuples(result_.get()); }

connection::connection(const std::string& uri)
    : raw_(begin_connecting(uri)), result_(nullptr, PQclear) {
  if (PQstatus(raw_.get()) == CONNECTION_BAD) fail();
}

int connection::socket() const { return PQsocket(raw_.get()); }

void connection::fail() const { throw connection_lost(first_line(PQerrorMessage(raw_.get()))); }

void connection::flush() {
  const int unsent = PQflush(raw_.get());
  if (unsent < 0) fail();
  wants_to_write_ = unsent > 0;
}

void connection::send(const call& what) {
  std::vector<const char*> values;
  std::vector<int> lengths;
  std::vector<int> formats;
  for (const auto& each : what.parameters) {
    values.push_back(each.value ? each.value->c_str() : nullptr);
    lengths.push_back(each.value ? static_cast<int>(each.value->size()) : 0);
    formats.push_back(each.binary ? 1 : 0);
  }
  if (PQsendQueryParams(raw_.get(), what.sql.c_str(), static_cast<int>(values.size()), nullptr,
                        values.data(), lengths.data(), formats.data(),
                        what.raw_result ? 1 : 0) == 0) {
    fail();
  }
  busy_ = true;
  flush();
}

std::optional<rows> connection::advance() {
  if (!open_) {
    const auto status = PQconnectPoll(raw_.get());
    if (status == PGRES_POLLING_FAILED) fail();
    wants_to_write_ = status == PGRES_POLLING_WRITING;
    open_ = status == PGRES_POLLING_OK;
    if (open_) PQsetnonblocking(raw_.get(), 1);
    return std::nullopt;
  }
  if (wants_to_write_) {
    const briefly_blocking longer_writes(socket());
    flush();
  }
  if (PQconsumeInput(raw_.get()) == 0) fail();
  if (wants_to_write_) flush();
  while (busy_ && PQisBusy(raw_.get()) == 0) {
    pg_result* next = PQgetResult(raw_.get());
    if (next != nullptr) {
      // The last result decides: a commit can fail after the rows were sent.
      result_.reset(next);
      continue;
    }
    busy_ = false;
    const auto status = PQresultStatus(result_.get());
    if (status != PGRES_TUPLES_OK && status != PGRES_COMMAND_OK) throw_failure(result_.get());
    return rows(result_.release());
  }
  return std::nullopt;
}

std::vector<std::string> connection::take_notifications(std::int64_t token) {
  std::vector<std::string> payloads;
  while (PGnotify* notification = PQnotifies(raw_.get())) {
    if (notification->relname == channel_of(token)) payloads.emplace_back(notification->extra);
    PQfreemem(notification);
  }
  return payloads;
}

bool connection::wait(clock::time_point deadline) const {
  using std::chrono::milliseconds;
  const int reading = open_ || !wants_to_write_ ? POLLIN : 0;
  pollfd wanted{socket(), static_cast<short>(reading | (wants_to_write_ ? POLLOUT : 0)), 0};
  for (;;) {
    const auto left = std::chrono::ceil<milliseconds>(deadline - std::min(deadline, clock::now()));
    if (::poll(&wanted, 1, static_cast<int>(std::min(left, milliseconds(60'000)).count())) > 0)
      return true;
    if (clock::now() >= deadline) return false;
  }
}

void connection::open(clock::time_point deadline) {
  while (!open_) {
    if (!wait(deadline)) throw connection_lost("it does not answer");
    advance();
  }
}

rows connection::execute(const call& what, clock::time_point deadline) {
  open(deadline);
  send(what);
  for (;;) {
    if (!wait(deadline)) throw connection_lost("it does not answer");
    if (auto result = advance()) return *result;
  }
}

call listen_call(std::int64_t token) { return {"listen " + channel_of(token), {}}; }

call ping_call(std::int64_t token) { return {"select pg_notify($1, '')", {channel_of(token)}}; }

std::int64_t random_token() {
  // Making a std::random_device probes the processor, which is slow in a virtual machine.
  std::uint64_t bits = 0;
  if (::getentropy(&bits, sizeof bits) != 0) throw error("the kernel gives no random numbers");
  return static_cast<std::int64_t>(bits >> 1U | 1U);
}

}  // namespace faust::store
