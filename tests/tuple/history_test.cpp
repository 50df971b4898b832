// Callers of all kinds record what they put and take, while agents and the store are killed.
#include <unistd.h>

#include <csignal>
#include <future>
#include <iostream>

#include "tests/tuple/spaces.hpp"

namespace faust::test {
namespace {

using namespace std::chrono_literals;
using record = std::vector<long>;

constexpr long keys = 8;

bool is_told(const char* file) { return ::access(file, F_OK) == 0; }

record produce(const tuple_space& space, long number) {
  record acknowledged;
  for (long next = number * 100'000'000; !is_told("stop-putting");) {
    std::vector<std::pair<std::string, long>> batch;
    for (auto count = 1 + next % 3; count > 0; --count, ++next)
      batch.emplace_back("k/" + std::to_string(next % keys), next);
    space.put_many(batch);
    for (const auto& one : batch) acknowledged.push_back(one.second);
  }
  return acknowledged;
}
FAUST_FUNCTION(produce);

record take_some(const tuple_space& space, long turn) {
  const auto key =
      turn % 3 == 0 ? tuple_key::prefix("k/") : tuple_key("k/" + std::to_string(turn % keys));
  record taken;
  for (const auto& one : space.get_many<long>(key, 1 + turn % 7, turn % 2 * 150ms))
    taken.push_back(one.value);
  return taken;
}

record consume(const tuple_space& space, long first_turn, long turns) {
  record taken;
  for (auto turn = first_turn; turn - first_turn < turns && !is_told("stop-taking"); ++turn)
    std::ranges::copy(take_some(space, turn), std::back_inserter(taken));
  return taken;
}
FAUST_FUNCTION(consume);

class LongHistory : public embedded_workbench, public testing::WithParamInterface<bool> {
 protected:
  void start_victim(const std::string& name) {
    agents_[name] = start_agent(name, "--cores 1 --lease 1h");
  }

  void strike(int round) {
    const auto done = [&] {
      return std::stol(sql("select count(*) from faust.job where done > 0"));
    };
    eventually("work to go on", [&, before = done()] { return done() > before + 2; });
    eventually("two copies",
               [&] { return field_of(ok("faust tuple ls --json"), "0/state") == "ok"; });
    const std::string name(1, static_cast<char>('a' + round % 3));
    if (round % 4 != 1) {
      ::kill(agents_[name], SIGKILL);
      finish(agents_[name]);
    }
    if (round % 2 == 1) {
      const auto server = server_pid();
      ::kill(server, SIGKILL);
      await_gone({server});
      ok("faust ls");
    }
    if (round % 4 != 1) start_victim(name);
  }

 private:
  std::map<std::string, pid_t> agents_;
};

INSTANTIATE_TEST_SUITE_P(, LongHistory, testing::Bool(),
                         [](const auto& hosted) { return hosted.param ? "TwoCopies" : "Durable"; });

TEST_P(LongHistory, ShowsNoTupleLostOrTakenTwice) {
  ok("faust up --cores 4 --lease 1h");
  for (const auto* name : {"a", "b", "c"}) start_victim(name);
  const auto space = GetParam()
                         ? tuple_space("s", {.shards = 6, .replicas = 2, .hosts = {"a", "b", "c"}})
                         : tuple_space("s");
  const job::service s;
  const auto safe = s.with(call_options().on(store::machine_name()));
  const std::array producers{safe.async(produce, space, 1), safe.async(produce, space, 2)};
  const std::array consumers{safe.async(consume, space, 0, INT32_MAX),
                             safe.async(consume, space, 5, INT32_MAX)};
  s.async(square, 1).get();
  auto own_puts = std::async(produce, space, 3);
  auto own_takes = std::async(consume, space, 2, INT32_MAX);
  // These die with their agents, and what they had taken has to come back.
  auto tied_takes = std::async([&] {
    record taken;
    for (long turn = 0; !is_told("stop-taking"); ++turn) {
      std::vector<future<record>> all;
      for (const auto* host : {"a", "b", "c"})
        all.push_back(s.with(call_options().on(host)).async(consume, space.tied(), turn, 12));
      for (const auto& one : all) std::ranges::copy(one.get(), std::back_inserter(taken));
    }
    return taken;
  });
  EXPECT_EQ(refusal_of<std::exception>([&] {
              for (int round = 0; round < 8; ++round) strike(round);
            }),
            "(accepted)");
  write("stop-putting", "");
  write("stop-taking", "");

  record put = own_puts.get();
  record taken = own_takes.get();
  for (const auto& one : producers) std::ranges::copy(one.get(), std::back_inserter(put));
  for (const auto& one : consumers) std::ranges::copy(one.get(), std::back_inserter(taken));
  std::ranges::copy(tied_takes.get(), std::back_inserter(taken));
  std::cout << put.size() << " tuples put, and " << taken.size() << " taken meanwhile; "
            << sql("select count(*) from faust.tie where not succeeded") << " tied attempts died\n";
  EXPECT_GT(taken.size(), 100);
  for (bool has_more = true; has_more;) {
    const auto rest = space.get_many<long>(tuple_key::prefix(""), SIZE_MAX, 3s);
    for (const auto& one : rest) taken.push_back(one.value);
    has_more = !rest.empty();
  }
  std::ranges::sort(put);
  std::ranges::sort(taken);
  record lost;
  record repeated;
  std::ranges::set_difference(put, taken, std::back_inserter(lost));
  std::ranges::set_difference(taken, put, std::back_inserter(repeated));
  EXPECT_THAT(lost, IsEmpty());
  EXPECT_THAT(repeated, IsEmpty());
}

}  // namespace
}  // namespace faust::test
