#include "advert/wire.hpp"

#include <arpa/inet.h>
#include <libpq-fe.h>

#include <array>
#include <cstring>

namespace faust::store::wire {
namespace {

constexpr std::uint32_t protocol_3_0 = 3U << 16U;
constexpr std::uint32_t tls_request = 80877103;
constexpr std::uint32_t gssapi_request = 80877104;

constexpr std::array reported_parameters{"application_name",
                                         "client_encoding",
                                         "DateStyle",
                                         "default_transaction_read_only",
                                         "in_hot_standby",
                                         "integer_datetimes",
                                         "IntervalStyle",
                                         "is_superuser",
                                         "scram_iterations",
                                         "search_path",
                                         "server_encoding",
                                         "server_version",
                                         "session_authorization",
                                         "standard_conforming_strings",
                                         "TimeZone"};

}  // namespace

std::string word(std::size_t value) {
  const std::uint32_t bytes = htonl(static_cast<std::uint32_t>(value));
  return {reinterpret_cast<const char*>(&bytes), sizeof bytes};
}

std::uint32_t word_in(std::string_view bytes) {
  std::uint32_t value = 0;
  std::memcpy(&value, bytes.data(), sizeof value);
  return ntohl(value);
}

std::string message(char type, const std::string& body) {
  return type + word(4 + body.size()) + body;
}

bool asks_for_encryption(std::uint32_t version) {
  return version == tls_request || version == gssapi_request;
}

std::string welcome(std::uint32_t version, const session& server) {
  if (version >> 16U != 3) return "";
  std::string answer = version == protocol_3_0 ? "" : message('v', word(protocol_3_0) + word(0));
  answer += message('R', word(0));
  for (const char* name : reported_parameters) {
    if (const char* value = PQparameterStatus(server.get(), name))
      answer += message('S', std::string(name) + '\0' + value + '\0');
  }
  return answer + message('K', word(0) + word(0)) + message('Z', "I");
}

std::string rejection(const std::string& reason) {
  using namespace std::string_literals;
  return message('E', "SFATAL\0C08006\0M"s + reason + "\0\0"s);
}

}  // namespace faust::store::wire
