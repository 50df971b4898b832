#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "tests/function/functions.hpp"

namespace faust::test {
namespace {

using namespace std::chrono_literals;
using job::state;
using Trees = function_bench;

// Runs until it is told not to, and then leaves a sign.
std::optional<long> search_in_vain(const std::string& file) {
  const auto token = this_task::token();
  note(file);
  while (!token.is_canceled()) std::this_thread::sleep_for(1ms);
  note(file + ".stopped");
  return 0;
}
FAUST_FUNCTION(search_in_vain);

std::optional<long> found_after(const std::string& file, std::optional<long> result) {
  eventually(file, [&] { return std::filesystem::exists(file); });
  return result;
}
FAUST_FUNCTION(found_after);

long descend(long depth, const std::string& file) {
  if (depth == 0) return file.empty() ? 0 : *search_in_vain(file);
  return job::service().async(descend, depth - 1, file).get() + 1;
}
FAUST_FUNCTION(descend);

/// The same programs give the same results through the store and on this process's threads.
class Composition : public function_bench, public testing::WithParamInterface<bool> {
 protected:
  caller calls() {
    ::setenv("FAUST_CORES", "3", 1);
    return on_cores(3).with(call_options().local(GetParam()));
  }
};
INSTANTIATE_TEST_SUITE_P(, Composition, testing::Bool(),
                         [](const auto& one) { return one.param ? "Local" : "Stored"; });

TEST_P(Composition, FuturesAreArgumentsContinuationsAndMembersOfAWhole) {
  const auto s = calls();
  const auto nine = s.async(square, 3);
  EXPECT_EQ(s.async(add, nine, nine.then(add, 1)).get(), 19);
  const auto [number, text, nothing, many] =
      when_all(nine, s.async([] { return std::string("text"); }), s.async([] {}),
               s.map(square, std::vector{1, 2}))
          .get();
  EXPECT_EQ(fmt::format("{} {} {}", number, text, many.at(1)), "9 text 4");

  std::vector<future<long>> squares{nine, nine};
  for (long x = 0; x < 300; ++x) squares.push_back(s.async(square, x).then(add, 1));
  const auto last =
      when_all(squares).then([](const std::vector<long>& all) { return all.front() + all.back(); });
  EXPECT_EQ(last.get(), 9 + 299 * 299 + 1);
  EXPECT_THAT(when_all(std::vector<future<long>>()).get(), IsEmpty());
  EXPECT_EQ(s.async([](const future<long>& handed) { return handed.get(); }, nine).get(), 9);
  EXPECT_EQ(s.async(fibonacci, 7).get(), 13);
}

TEST_P(Composition, AnExceptionInAParallelCancelsItsSiblings) {
  const auto s = calls();
  const auto sibling = s.async(search_in_vain, "sibling");
  const auto thrower =
      s.async(found_after, "sibling", 13).then([](std::optional<long> x) { return unlucky(*x); });
  EXPECT_EQ(refusal_of<std::out_of_range>([&] { when_all(sibling, thrower).get(); }),
            "not thirteen");
  await_file("sibling.stopped");
  EXPECT_EQ(sibling.wait(), state::canceled);

  const auto mapped = s.map(
      [](long x) { return x == 0 ? *search_in_vain("item") : unlucky(*found_after("item", x)); },
      std::vector{0, 13});
  EXPECT_EQ(refusal_of<std::out_of_range>([&] { mapped.get(); }), "not thirteen");
  await_file("item.stopped");
}

TEST_P(Composition, AChoiceTakesTheFirstResultAndCancelsTheRest) {
  const auto s = calls();
  const auto loser = s.async(search_in_vain, "loser");
  const auto failing = [] { return std::optional(unlucky(13)); };
  const auto empty = [&] { return s.async(found_after, ".", std::nullopt); };
  EXPECT_EQ(choice(empty(), s.async(failing), loser, s.async(found_after, "loser", 5)).get(), 5);
  await_file("loser.stopped");
  EXPECT_THAT(refusal_of<task_canceled>([&] { loser.get(); }),
              HasSubstr(GetParam() ? "canceled" : "had a result first"));
  EXPECT_EQ(choice(empty(), empty()).get(), std::nullopt);
  EXPECT_EQ(refusal_of<std::out_of_range>([&] { choice(empty(), s.async(failing)).get(); }),
            "not thirteen");
  EXPECT_EQ(choice(s.async(square, 2), s.async(unlucky, 13)).then(square).get(), 16);
}

TEST_P(Composition, CancellationReachesTheWholeTreeAndAllThatShareASource) {
  const auto s = calls();
  const auto tree = s.async(descend, 3, "leaf");
  await_file("leaf");
  when_all(tree).cancel();
  await_file("leaf.stopped");
  EXPECT_EQ(tree.wait(), state::canceled);

  const cancellation_source source;
  const auto shared = s.with(call_options().local(GetParam()).cancel_with(source));
  const auto one = shared.async(descend, 1, "one");
  const auto process = ok("faust submit --cancel-with " + source.name() + " sleep 600");
  await_file("one");
  EXPECT_FALSE(source.is_canceled());
  s.async([](const cancellation_source& passed) { passed.cancel(); }, source).get();
  await_file("one.stopped");
  await_state(process, "canceled");
  EXPECT_TRUE(source.is_canceled());
  EXPECT_EQ(one.wait(), state::canceled);
  EXPECT_EQ(shared.async(square, 1).wait(), state::canceled);
}

TEST_F(Trees, CallsNestOnOneCoreWithFewWorkersAndAreDrawn) {
  const auto s = on_cores(1);
  EXPECT_EQ(s.async(descend, 40, "").get(), 40);
  const auto spread =
      s.map([](long x) { return job::service().async(add, x, ::getpid()).get() - x; },
            std::vector<long>(100, 1));
  const auto workers = spread.get();
  EXPECT_LE(std::set(workers.begin(), workers.end()).size(), 45);
  EXPECT_EQ(s.async([] {
               job::description process;
               auto job =
                   job::service().create_job(process.set_attribute(attribute::executable, "pwd"));
               job.run();
               job.wait();
               return job.get_output();
             }).get(),
            (folder() / "work").string() + "\n");

  const auto root = s.async(fibonacci, 3);
  EXPECT_EQ(root.get(), 2);
  EXPECT_EQ(ok("faust show last | sed -n 's/[0-9.]* *fibonacci *done on.*/f/p' | tr -d '\\n'"),
            "f├─ f│  ├─ f│  └─ f└─ f");
  EXPECT_EQ(shown(root.id(), "children/0/children/1/state"), "done");
  EXPECT_EQ(ok("faust ls --all --json | grep -o '\"id\"' | wc -l"), "4");
  ok("faust purge --all");
  EXPECT_EQ(sql("select count(*) from faust.job"), "0");
}

long sum_of_notes() {
  const job::service s;
  const auto first = s.async(note, "children");
  const auto both = when_all(first, s.async(note, "children")).then([](std::tuple<long, long>) {
    return note("joined");
  });
  const auto loop = s.parallel_reduce(
      0, 5, 0, [](long) { return note("iterations") * 0; }, add);
  const auto total = both.get() + loop.get();
  if (note("parent") == 1) ::kill(::getpid(), SIGKILL);
  return total;
}
FAUST_FUNCTION(sum_of_notes);

TEST_F(Trees, AParentThatRunsAgainFindsItsChildren) {
  EXPECT_EQ(
      job::service().with(call_options().faults(fault_policy::retry(1))).async(sum_of_notes).get(),
      1);
  EXPECT_THAT((std::array{lines_in("parent"), lines_in("children"), lines_in("joined"),
                          lines_in("iterations")}),
              ElementsAre(2, 2, 1, 5));
}

TEST_F(Trees, AFailedParentTakesItsChildrenWithItAndOneThatNeverPollsIsKilledAtOnce) {
  const auto s = on_cores(2, "--grace 10m");
  const auto parent = s.async([] {
    job::service().async(hang, "child");
    return unlucky(*found_after("child", 13));
  });
  EXPECT_EQ(parent.wait(), state::failed);
  await_gone(await_pids("child", 1));
  const auto named =
      s.with(call_options().cancel_with(cancellation_source("night"))).async(hang, "named");
  const auto worker = await_pids("named", 1);
  ok("faust cancel --source night");
  await_gone(worker);
  EXPECT_EQ(named.wait(), state::canceled);
}

TEST_F(Trees, AParentThatRunsAgainRepeatsNeitherAChoicesLosersNorAMapThatThrew) {
  const auto s = on_cores(2);
  const auto parent = [] {
    const job::service own;
    const auto loser = own.async(search_in_vain, "loser");
    const auto found = choice(loser, own.async(found_after, "loser", 5)).get();
    const auto thrower = [](long x) {
      return x == 0 ? hang("item") : unlucky(*found_after("item", x));
    };
    own.map(thrower, std::vector{0, 13}).wait();
    job::description never;
    job::service().create_job(never.set_attribute(attribute::executable, "false"));
    if (note("parent") == 1) std::abort();
    return found;
  };
  EXPECT_EQ(s.with(call_options().faults(fault_policy::retry(1))).async(parent).get(), 5);
  EXPECT_EQ(lines_in("loser") + lines_in("item"), 2);
  s.map([](int) { job::service().schedule(); }, std::vector<int>(8)).get();
  EXPECT_EQ(sql("select count(*) from faust.job where form is null"), "0");
}

TEST_F(Trees, AChoiceThatFailedCanBeRetriedAndKeepsItsWinnerFromBeingPurged) {
  const auto s = on_cores(1);
  const auto member =
      s.async([] { return note("tries") < 3 ? unlucky(13) : (pass_gate("gate"), 7); });
  const auto first = choice(std::vector{member});
  EXPECT_EQ(first.wait(), state::canceled);
  ok("faust retry " + member.id());
  EXPECT_EQ(member.wait(), state::failed);
  EXPECT_EQ(first.wait(), state::canceled);
  close_gate();
  ok("faust retry " + member.id() + " " + first.id());
  EXPECT_EQ(first.get_state(), state::pending);
  open_gate();
  EXPECT_EQ(first.get(), 7);
  EXPECT_THAT(sh("faust purge " + member.id()).err, HasSubstr("purge them together"));
}

TEST_F(Trees, ALocalSubtreeStaysInItsWorker) {
  const auto s = on_cores(1);
  EXPECT_EQ(s.async([] {
               return job::service().with(call_options().local()).async(fibonacci, 14).get();
             }).get(),
            377);
  EXPECT_EQ(s.async([] {
               return job::service().with(call_options().local()).async(descend, 3000, "").get();
             }).get(),
            3000);
  EXPECT_EQ(sql("select count(*) from faust.job"), "2");
  const auto here = s.with(call_options().local()).async([] { return long{::getpid()}; });
  EXPECT_EQ(s.async(add, here, 0).get(), ::getpid());
}

using LongTrees = function_bench;

TEST_F(LongTrees, AreDeeperThanTheStoreHasConnections) {
  const auto s = on_cores(1);
  EXPECT_EQ(s.async(descend, 500, "").get(), 500);
  const auto canceled = s.async(descend, 300, "leaf");
  await_file("leaf");
  canceled.cancel();
  await_file("leaf.stopped");
}

TEST_F(LongTrees, FinishThoughTheirAgentIsKilledAgainAndAgain) {
  const auto s = on_cores(2, "--lease 2s");
  const auto root = s.async(fibonacci, 13);
  for (const int done : {100, 300, 500}) {
    eventually("progress", [&] {
      return std::stoi(sql("select coalesce(sum(done), 0) from faust.job")) > done;
    });
    const auto agent = agent_pid();
    ::kill(agent, SIGKILL);
    await_gone({agent});
    ok("faust up");
  }
  EXPECT_EQ(root.get(), 233);
  EXPECT_EQ(sql("select sum(size) from faust.job where form = 'calls'"), "753");
}

}  // namespace
}  // namespace faust::test
