#include "hostfiles/address.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <algorithm>
#include <faust/error.hpp>

#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"
#include "hostfiles/host_file.hpp"

namespace faust::hostfiles {
namespace {

using formats::in_quotes;
constexpr auto nowhere = std::string_view::npos;
constexpr std::size_t longest_part = 255;

// Users and machines reach ssh's command line, and through ProxyCommand a shell.
bool is_plain(std::string_view word) {
  return !word.empty() && word.size() <= longest_part && std::ranges::all_of(word, [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' ||
           c == '-' || c == '_' || c == '+';
  });
}

bool is_ipv6(std::string_view text) {
  const auto percent = text.find('%');
  in6_addr ignored{};
  return formats::printable(text) == text &&
         ::inet_pton(AF_INET6, std::string(text.substr(0, percent)).c_str(), &ignored) == 1 &&
         (percent == nowhere || is_plain(text.substr(percent + 1)));
}

std::string take_scheme(std::string_view& text) {
  const auto end = text.find("://");
  if (end == nowhere || !is_plain(text.substr(0, end))) return "";
  auto scheme = formats::lower_case(text.substr(0, end));
  if (scheme != "ssh" && scheme != "fork") {
    throw invalid_input(fmt::format(
        "a host cannot be reached by {}; write ssh://user@host, or fork://localhost for this "
        "machine",
        in_quotes(scheme + "://")));
  }
  text.remove_prefix(end + 3);
  if (text.ends_with('/')) text.remove_suffix(1);
  return scheme;
}

std::string take_user(std::string_view& text) {
  const auto at = text.rfind('@');
  if (at == nowhere) return "";
  const auto user = text.substr(0, at);
  if (user.find(':') != nowhere) {
    throw invalid_input(
        "the address holds a password; take it out, and log in with a key or ssh-agent");
  }
  if (user.empty() || user.size() > longest_part || user.starts_with('-') ||
      formats::printable(user) != user || user.find_first_of(" /,'\"`$;&|<>(){}") != nowhere) {
    throw invalid_input(in_quotes(user) +
                        " is not a user name; one does not start with \"-\", and has no blanks, "
                        "control characters or shell punctuation");
  }
  text.remove_prefix(at + 1);
  return std::string(user);
}

std::string take_machine(std::string_view& text) {
  if (text.starts_with('[')) {
    const auto end = text.find(']');
    const auto inside = text.substr(1, end - 1);
    if (end == nowhere || !is_ipv6(inside))
      throw invalid_input(in_quotes(text) + " is not an IPv6 address; write one like [fd00::1]:22");
    text.remove_prefix(end + 1);
    return std::string(inside);
  }
  if (is_ipv6(text))
    throw invalid_input(fmt::format("an IPv6 address needs brackets; write [{}]", text));
  const auto machine = text.substr(0, text.find_first_of(":/"));
  if (!is_plain(machine) || machine.starts_with('-') || machine.starts_with('.')) {
    throw invalid_input(in_quotes(machine) +
                        " is not a machine's name; one has letters, digits, dots and dashes, does "
                        "not start with \"-\", and looks like node1.example.org");
  }
  text.remove_prefix(machine.size());
  return std::string(machine);
}

std::optional<int> port_in(std::string_view rest) {
  if (rest.empty()) return std::nullopt;
  if (rest.find('/') != nowhere)
    throw invalid_input("an address takes no path; give the agent's folder as \"folder\"");
  try {
    if (rest.starts_with(':') && formats::is_digits(rest.substr(1)))
      return static_cast<int>(formats::parse_integer(rest.substr(1), 1, 65535));
  } catch (const invalid_input&) {
    // Its message would show the text, which may be the first half of a password.
  }
  throw invalid_input("what follows the machine is not a port from 1 to 65535; write it like :22");
}

}  // namespace

address parse_address(std::string_view text) {
  text = formats::trimmed(text);
  const auto scheme = take_scheme(text);
  address where;
  if (scheme != "ssh" && formats::lower_case(text) == "localhost") {
    where.is_local = true;
    where.host = "localhost";
    return where;
  }
  where.user = take_user(text);
  if (scheme == "fork") {
    throw invalid_input(
        "fork:// is only for this machine; write fork://localhost, or ssh://user@host for another");
  }
  where.host = take_machine(text);
  where.port = port_in(text);
  return where;
}

std::string to_url(const address& where) {
  if (where.is_local) return "fork://localhost";
  return fmt::format("ssh://{}{}{}", where.user.empty() ? "" : where.user + "@",
                     where.host.find(':') == nowhere ? where.host : "[" + where.host + "]",
                     where.port ? fmt::format(":{}", *where.port) : "");
}

std::string name_of_machine(const address& where) {
  if (where.host.size() <= longest_name) return where.host;
  return where.host.substr(0, std::min(where.host.find('.'), longest_name));
}

host host_at(std::string_view word) {
  host found;
  found.name = name_of_machine(found.url.emplace(parse_address(word)));
  return found;
}

bool is_name(std::string_view name) {
  return !name.empty() && name.size() <= longest_name && formats::printable(name) == name &&
         name.find_first_of("/ ,") == nowhere && !name.starts_with('.') && !name.starts_with('-');
}

void check_name(std::string_view name, std::string_view of_what) {
  if (is_name(name)) return;
  const bool is_url = name.find("://") != nowhere;
  throw invalid_input(fmt::format(
      "{} will not do as a {}'s name; use 1 to {} bytes of printable text, with no slash, blank or "
      "comma, and no \".\" or \"-\" in front",
      is_url ? "a URL" : in_quotes(name), of_what, longest_name));
}

void check_host_name(std::string_view name) { check_name(name, "host"); }

}  // namespace faust::hostfiles
