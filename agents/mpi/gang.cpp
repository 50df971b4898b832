#include "agents/mpi/gang.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <faust/error.hpp>

#include "advert/process.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"

namespace faust::agent::mpi {
namespace {

std::string required(const char* name) {
  if (auto value = store::environment_variable(name)) return *value;
  throw invalid_input(
      fmt::format("{} is not set; start MPI programs with `faust run --mpi N`", name));
}

std::vector<std::string> list_in(const char* name) {
  const auto text = required(name);
  const auto parts = formats::split(text, ',');
  return {parts.begin(), parts.end()};
}

std::chrono::milliseconds parse_patience(const std::string& text) {
  try {
    const double seconds = formats::parse_duration(text, formats::bare_number::accepted);
    return std::chrono::milliseconds(static_cast<std::int64_t>(std::min(seconds, 1e9) * 1000));
  } catch (const invalid_input& problem) {
    throw invalid_input(fmt::format("FAUST_MPI_WAIT: {}", problem.what()));
  }
}

}  // namespace

gang gang::from_environment() {
  gang found;
  found.key = required("FAUST_GANG_KEY");
  found.addresses = list_in("FAUST_PEERS");
  found.hosts = list_in("FAUST_PEER_HOSTS");
  if (found.hosts.size() != found.size()) found.hosts = found.addresses;
  found.rank = formats::parse_integer(required("FAUST_RANK"), 0, std::ssize(found.addresses) - 1);
  if (const auto wait = store::environment_variable("FAUST_MPI_WAIT"))
    found.patience = parse_patience(*wait);
  return found;
}

std::size_t gang::first_at(std::string_view address) const {
  return std::ranges::find(addresses, address) - addresses.begin();
}

bool gang::spans_machines() const {
  return std::ranges::count(addresses, addresses[0]) < std::ssize(addresses);
}

std::string gang::name_of(std::size_t member) const {
  return fmt::format("rank {} on {}", member, hosts.at(member));
}

int milliseconds_until(clock::time_point moment) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(moment - clock::now());
  return static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, 3'600'000));
}

std::string in_words(std::chrono::milliseconds time) {
  return formats::format_duration(std::chrono::duration<double>(time).count());
}

void say(const std::string& news) { std::fprintf(stderr, "faust-agent: %s\n", news.c_str()); }

}  // namespace faust::agent::mpi
