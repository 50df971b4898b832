#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <iostream>
#include <numeric>

#include "tests/function/functions.hpp"

namespace faust::test {
namespace {

using namespace std::chrono_literals;
using Calls = function_bench;

struct point {
  double x = 0;
  std::vector<std::string> labels;
  FAUST_FIELDS(x, labels);
};

point moved(point from, const std::string& label) {
  from.x += 1;
  from.labels.push_back(label);
  return from;
}
FAUST_FUNCTION(moved);

struct out_of_stock : std::exception {
  std::string item;
  int missing = 0;
  FAUST_FIELDS(item, missing);
};
FAUST_EXCEPTION(out_of_stock);

struct unregistered : std::invalid_argument {
  using invalid_argument::invalid_argument;
};

long not_registered(long x) { return x + 1234; }

long crash_at(long x, long guilty) {
  if (x == guilty) {
    std::cout << "about to crash\n";
    std::abort();
  }
  return x;
}
FAUST_FUNCTION(crash_at);

int crash_until(int attempt) {
  note("attempts");
  if (this_task::attempt() < attempt) ::raise(SIGSEGV);
  return this_task::attempt();
}
FAUST_FUNCTION(crash_until);

std::vector<long> up_to(std::size_t end) {
  std::vector<long> numbers(end);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

TEST_F(Calls, FunctionsLambdasAndMapsReturnTheirValues) {
  const job::service s;
  EXPECT_EQ(s.async(square, 3).get(), 9);
  EXPECT_THAT(s.map(square, std::vector<long>{1, 2, 3}).get(), ElementsAre(1, 4, 9));
  EXPECT_THAT(s.map(add, std::vector{1}, 10).get(), ElementsAre(11));
  EXPECT_THAT(s.map(square, std::vector<long>()).get(), IsEmpty());
  EXPECT_THAT(s.async(moved, point{1, {"a"}}, "b").get().labels, ElementsAre("a", "b"));
  EXPECT_EQ(s.async([](int a, int b) { return a * b; }, 6, 7).get(), 42);
  s.async([] { note("void"); }).get();
  EXPECT_EQ(lines_in("void"), 1);
}

TEST_F(Calls, ManyCallsShareJobsAndEachRunsOnce) {
  const job::service s;
  std::vector<future<long>> squares;
  for (long x = 0; x < 20'000; ++x)
    squares.push_back(x % 2 == 0 ? s.async(square, x) : s.async(add, x, 1));
  for (long x = 19'999; x >= 0; --x) ASSERT_EQ(squares.at(x).get(), x % 2 == 0 ? x * x : x + 1);
  EXPECT_LT(std::stoi(sql("select count(*) from faust.job")), 2000);
  EXPECT_EQ(s.get_future<long>(squares[19'998].id()).get(), 19'998L * 19'998);

  s.map(note, std::vector<std::string>(500, "runs")).get();
  EXPECT_EQ(lines_in("runs"), 500);
  EXPECT_EQ(s.map(add, up_to(200'000), 0).get(), up_to(200'000));
}

TEST_F(Calls, AQuickResultDoesNotWaitForItsSlowNeighbour) {
  const auto s = on_cores(2);
  close_gate();
  const auto gated = [](long x) { return x == 300 ? pass_gate("gate"), x : x; };
  std::vector<future<long>> all;
  for (long x = 0; x < 600; ++x) all.push_back(s.async(gated, x));
  for (long x = 0; x < 600; ++x) ASSERT_TRUE(x == 300 || all.at(x).get() == x);
  EXPECT_FALSE(all[300].wait(10ms));
  open_gate();
  EXPECT_EQ(all[300].get(), 300);
}

TEST_F(Calls, AnotherProcessGetsTheResultByIdOrName) {
  close_gate();
  std::string id;
  {
    const job::service s("first");
    const auto later = s.async(pass_gate, "gate").then(square, 12);
    id = later.id();
    s.with(call_options().set_attribute(attribute::name, "sums")).map(add, up_to(3), later);
  }
  open_gate();
  EXPECT_EQ(job::service().get_future<long>(id).get(), 144);
  EXPECT_THAT(job::service("first").get_future<std::vector<long>>("sums").get(),
              ElementsAre(144, 145, 146));
  EXPECT_EQ(shown("sums", "result"), "[144,145,146]");
  EXPECT_THAT(refusal_of([&] { job::service().get_future<std::string>(id).get(); }),
              HasSubstr("the integer 144"));
  EXPECT_THAT(refusal_of([&] { return job::service().get_future<int>(ok("faust submit true")); }),
              HasSubstr("runs a process"));
}

TEST_F(Calls, LargeValuesTravelAsFilesOnceAndGoWithTheirJobs) {
  const job::service s;
  const std::string text(3'000'000, 'x');
  const auto tagged = [](const std::string& all, char tag) { return all + tag; };
  const auto first = s.async(tagged, text, 'a');
  const auto second = s.async(tagged, text, 'b');
  EXPECT_TRUE(first.then(tagged, 'c').get() == text + "ac");
  EXPECT_TRUE(s.map(tagged, std::vector{text}, 'b').get() == std::vector{second.get()});
  const auto stored = "select count(*) from faust.content where size between 3e6 and 3.0001e6";
  EXPECT_EQ(sql(stored), "4");
  EXPECT_EQ(sql("select max(length(value)) < 100 from faust.attempt"), "t");
  ok("faust purge --all");
  EXPECT_EQ(sql("select count(*) from faust.content"), "0");
  EXPECT_THAT(refusal_of([&] { first.get(); }), HasSubstr("purged"));
  EXPECT_EQ(s.async(square, 4).get(), 16);
}

TEST_F(Calls, AnExceptionArrivesWithItsTypeMessageAndHostAndIsNotRetried) {
  const job::service s;
  const auto failing = s.with(call_options().faults(fault_policy::retry(3))).async(unlucky, 13);
  EXPECT_EQ(refusal_of<std::out_of_range>([&] { failing.get(); }), "not thirteen");
  try {
    failing.then(square).then(square).get();
    ADD_FAILURE();
  } catch (const remote_error& thrown) {
    EXPECT_EQ(thrown.type(), "std::out_of_range");
    EXPECT_EQ(thrown.host(), shown(failing.id(), "host"));
    EXPECT_EQ(thrown.task(), failing.id());
  }
  EXPECT_EQ(shown(failing.id(), "attempts"), "1");
  EXPECT_THAT(ok("faust failures " + failing.id()),
              HasSubstr("threw std::out_of_range: not thirteen"));

  const auto order = s.async([] {
    out_of_stock problem;
    problem.missing = 3;
    throw problem;
  });
  try {
    order.get();
    ADD_FAILURE();
  } catch (const out_of_stock& problem) {
    EXPECT_EQ(problem.missing, 3);
  }
  const std::string odd = std::string(100'000, '\xff');
  EXPECT_TRUE(refusal_of<std::invalid_argument>([&] {
                s.async([](const std::string& what) { throw unregistered(what); }, odd).get();
              }) == odd);
  EXPECT_THAT(refusal_of<std::exception>([&] { s.async([] { throw 4; }).get(); }),
              HasSubstr("no std::exception"));
}

TEST_F(Calls, ACrashOrAHangFailsOnlyTheGuiltyTask) {
  const auto s = on_cores(2);
  const auto agent = agent_pid();
  const auto lenient = s.with(call_options().set_attribute(attribute::max_fails, 1000));
  const auto crashing = lenient.map(crash_at, up_to(5000), 3000);
  EXPECT_THAT(refusal_of<task_failed>([&] { crashing.get(); }),
              AllOf(HasSubstr(".3000 (crash_at)"), HasSubstr("SIGABRT")));
  EXPECT_EQ(shown(crashing.id(), "counts"), R"({"done":4999,"failed":1})");
  EXPECT_EQ(ok("faust logs " + crashing.id()), "about to crash");

  const auto hanging = s.with(call_options()
                                  .set_attribute(attribute::max_fails, 9)
                                  .set_attribute(attribute::time_limit, 2s))
                           .map([](long x) { return x == 700 ? hang("hung") : x; }, up_to(1000));
  EXPECT_THAT(refusal_of<task_failed>([&] { hanging.get(); }), HasSubstr("time limit of 2s"));
  EXPECT_EQ(shown(hanging.id(), "counts"), R"({"done":999,"failed":1})");
  await_gone(await_pids("hung", 1));
  EXPECT_THAT(refusal_of<task_failed>([&] { s.async([] { ::_exit(0); }).get(); }),
              HasSubstr("exited with code 0 before the function returned"));
  EXPECT_EQ(agent_pid(), agent);
}

TEST_F(Calls, AFaultPolicySaysHowOftenAndHowSoonACallIsTriedAgain) {
  const auto s = on_cores(1, "--lease 2s");
  const auto patient =
      s.with(call_options().faults(fault_policy::retry(2, 200ms))).async(crash_until, 3);
  EXPECT_EQ(patient.get(), 3);
  EXPECT_EQ(sql("select bool_and(pause >= 0.2 * 2 ^ (number - 2)) from (select number, "
                "extract(epoch from "
                "reported_at - lag(reported_at) over (order by number)) as pause from "
                "faust.attempt) pauses"),
            "t");
  EXPECT_EQ(s.with(call_options().faults(fault_policy::retry(1))).async(crash_until, 3).wait(),
            job::state::failed);
  EXPECT_EQ(lines_in("attempts"), 5);

  const auto once = s.with(call_options().faults(fault_policy::never())).async(hang, "once");
  const auto worker = await_pids("once", 1);
  ::kill(agent_pid(), SIGKILL);
  await_gone(worker);
  EXPECT_THAT(refusal_of<task_failed>([&] { once.get(); }), HasSubstr("lost with its agent"));
}

TEST_F(Calls, EachTasksLinesReachItsOwnLog) {
  const job::service s;
  const auto talk = [](long x) {
    if (x % 100 == 7) std::cout << "task " << std::getenv("FAUST_INDEX") << '\n';
    if (x == 50) std::cerr << std::string(200'000, 'e');
  };
  const auto all = s.map(talk, up_to(300));
  all.get();
  EXPECT_EQ(ok("faust logs last"), "task 7\ntask 107\ntask 207");
  EXPECT_EQ(ok("faust logs last.107"), "task 107");
  EXPECT_EQ(all.get_job().get_error_output().size(), 200'000);

  close_gate();
  const auto live = s.async([] { std::puts("so far"), pass_gate("gate"); });
  eventually("its line", [&] { return ok("faust logs " + live.id()) == "so far"; });
}

TEST_F(Calls, TakeTheAttributesOfAnyJob) {
  const auto s = on_cores(2);
  start_agent("other", "--cores 1");
  const auto where = [] { return this_task::host(); };
  EXPECT_EQ(s.with(call_options().on("other")).async(where).get(), "other");

  job::description attributes;
  attributes.set_attribute(attribute::environment, "A=1")
      .set_attribute(attribute::setup, "export B=2")
      .set_attribute(attribute::cores, 2);
  const auto surroundings = [] {
    return std::string(std::getenv("A")) + std::getenv("B") + std::getenv("FAUST_CORES");
  };
  EXPECT_EQ(s.with(attributes).async(surroundings).get(), "122");
  attributes.set_attribute(attribute::setup, "tool() { true; }; export -f tool");
  EXPECT_TRUE(
      s.with(attributes).async([] { return std::getenv("BASH_FUNC_tool%%") != nullptr; }).get());

  const auto with_files = s.with(call_options()
                                     .set_attribute(attribute::output, "log-{}")
                                     .set_attribute(attribute::output_files, "made-{}"));
  const auto make = [](long x) {
    std::cout << "making " << x;
    if (x < 2) std::ofstream(fmt::format("made-{}", x)) << x;
    return unlucky(x);
  };
  EXPECT_THAT(with_files.map(make, up_to(2)).get(), ElementsAre(0, 1));
  EXPECT_EQ(read("log-1") + read("made-1"), "making 11");
  EXPECT_EQ(refusal_of<std::out_of_range>([&] { with_files.map(make, std::vector{13}).get(); }),
            "not thirteen");

  const auto keyed = s.with(call_options().set_attribute(attribute::key, "once"));
  EXPECT_EQ(keyed.async(note, "keyed").get() + keyed.async(note, "keyed").get(), 2);
  const auto hungry = s.with(call_options().set_attribute(attribute::memory, "50MB")).async([] {
    const std::vector held(200'000'000, 'x');
    return held[static_cast<std::size_t>(hang("hungry"))];
  });
  EXPECT_THAT(refusal_of<task_failed>([&] { hungry.get(); }), HasSubstr("out of memory"));
}

TEST_F(Calls, MistakesAreRefusedAtTheCall) {
  const job::service s;
  EXPECT_THAT(refusal_of([&] { s.async(not_registered, 1); }), HasSubstr("FAUST_FUNCTION"));
  EXPECT_THAT(refusal_of([&] { s.with(call_options().on("nowhere")).async(square, 1); }),
              HasSubstr("no host"));
  EXPECT_THAT(refusal_of([&] {
                s.with(call_options().set_attribute(attribute::gang, 2)).async(square, 1);
              }),
              HasSubstr("`gang` is for processes"));
  EXPECT_THAT(refusal_of([&] { future<int>().get(); }), HasSubstr("refers to no call"));
  EXPECT_THAT(refusal_of([&] { s.parallel_for(0, 300, [](std::int8_t) {}); }),
              HasSubstr("do not fit"));
  EXPECT_THAT(
      refusal_of<task_failed>([&] {
        s.with(call_options().set_attribute(attribute::setup, "echo no such module >&2; false"))
            .async(square, 1)
            .get();
      }),
      AllOf(HasSubstr("the setup ended"), HasSubstr("no such module")));
}

TEST_F(Calls, ShortOnesSurviveBeingSuspendedAgainAndAgainAndTheirLimitLeavesOutTheSetup) {
  const auto s = on_cores(2);
  const auto all = s.with(call_options()
                              .set_attribute(attribute::setup, "sleep 1.5")
                              .set_attribute(attribute::time_limit, 1s))
                       .map([](long x) { return ::usleep(500), x; }, up_to(1500));
  eventually("its start", [&] { return all.get_job().get_counts().contains(job::state::done); });
  for (int n = 0; n < 12 && !all.wait(30ms); ++n)
    all.get_job().suspend(), all.wait(10ms), all.get_job().resume();
  EXPECT_EQ(all.get(), up_to(1500));
}

TEST_F(Calls, OutliveTheirAgentAndCanBeSuspended) {
  const auto s = on_cores(1);
  close_gate();
  const auto gated = s.map(
      [](long x) { return x == 500 ? note("reached"), pass_gate("gate"), x : x; }, up_to(1000));
  const auto worker = await_pids("reached", 1);
  await_state(gated.id() + ".500", "running");
  gated.get_job().suspend();
  eventually("it to freeze", [&] { return ok(fmt::format("ps -o state= {}", worker[0])) == "T"; });
  gated.get_job().resume();
  ok("faust down; faust up");
  await_gone(worker);
  open_gate();
  EXPECT_EQ(gated.get(), up_to(1000));
}

}  // namespace
}  // namespace faust::test
