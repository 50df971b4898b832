#include <fmt/core.h>

#include "advert/process.hpp"
#include "framework/formats/text.hpp"
#include "framework/job/surroundings.hpp"
#include "framework/tuple/space.hpp"

namespace faust {
namespace {

std::string variable(const char* name) { return store::environment_variable(name).value_or(""); }

bool is_module() {
  return !variable(modules::layout_variable).empty() && !variable("FAUST_RANK").empty() &&
         job::this_attempt();
}

struct membership {
  modules::layout whole = modules::from_text(variable(modules::layout_variable));
  std::string name = variable(modules::name_variable);
  int rank = std::atoi(variable("FAUST_RANK").c_str());
  std::string job = variable("FAUST_JOB_ID");

  [[nodiscard]] store::space_record space_named(const std::string& suffix) const {
    return {.name = tuples::simulation_space_name(job) + suffix,
            .job = std::stoll(job),
            .generation = job::this_attempt()->attempt.generation};
  }

  [[nodiscard]] int rank_of(const this_module::address& other) const {
    const auto& one = whole.named(other.module);
    if (other.copy >= 0 && other.copy < one.copies) return whole.first_rank_of(one) + other.copy;
    throw invalid_input(fmt::format("the module {} has no copy {}; its copies are 0 to {}",
                                    formats::in_quotes(one.name), other.copy, one.copies - 1));
  }
};

const membership& own() {
  if (!is_module())
    throw invalid_input(
        "this program is no module; name it in a file, and start that with `faust run FILE.xml`");
  static const membership known;
  return known;
}

// A shard for each receiver, on its own host. Its keys are the receiver's rank and the sender's.
const tuple_space& mail() {
  static const auto& opened = *new tuple_space([] {
    auto wanted = own().space_named("/mail");
    const auto hosts = variable("FAUST_PEER_HOSTS");
    for (const auto host : formats::split(hosts, ',')) wanted.hosts.emplace_back(host);
    wanted.shards = static_cast<int>(wanted.hosts.size());
    wanted.memory = hosting().memory;
    wanted.is_pinned = true;
    return detail::space::open(std::move(wanted));
  }());
  return opened;
}

}  // namespace

std::string tuples::simulation_space_name(std::string_view job) {
  return fmt::format("job-{}", job);
}

std::optional<modules::module> tuples::rights_in(const std::string& space_name) {
  if (!is_module() || space_name != simulation_space_name(own().job)) return std::nullopt;
  return own().whole.named(own().name);
}

namespace this_module {

std::string name() { return own().name; }
int copy() { return own().rank - own().rank_of({own().name, 0}); }
int copies_of(const std::string& module) { return own().whole.named(module).copies; }

tuple_space space() {
  static const auto& opened = *new tuple_space([] {
    auto wanted = own().space_named("");
    wanted.shards = own().whole.shards;
    wanted.replicas = own().whole.replicas;
    wanted.memory = own().whole.memory;
    return detail::space::open(std::move(wanted));
  }());
  return opened;
}

}  // namespace this_module

void detail::send_encoded(const this_module::address& to, std::string value) {
  std::vector<encoded_tuple> one;
  one.push_back({fmt::format("{}/{}", own().rank_of(to), own().rank), std::move(value)});
  put_encoded(mail(), std::move(one), tuple_space::forever);
}

bool detail::receive_encoded(const this_module::address& from, tuple_space::duration timeout,
                             const tuple_acceptor& accept) {
  const auto key = fmt::format("{}/{}", own().rank, own().rank_of(from));
  return fetch_encoded(mail(), key, true, 1, timeout, accept);
}

}  // namespace faust
