#include <fmt/core.h>
#include <rapidcheck.h>
#include <unistd.h>

#include <csignal>
#include <numeric>
#include <thread>

#include "framework/loop/chunker.hpp"
#include "tests/function/functions.hpp"

namespace faust::test {
namespace {

using namespace std::chrono_literals;
using Loops = function_bench;

const std::string gss_list = "250 188 141 106 79 59 45 33 25 19 14 11 8 6 4 3 3 2 1 1 1 1";
const std::string fss_list =
    "125 125 125 125 63 63 63 63 31 31 31 31 16 16 16 16 8 8 8 8 4 4 4 4 2 2 2 2 1 1 1 1";
const std::string tss_list = "125 117 109 101 93 85 77 69 61 53 45 37 28";

std::string masters_chunks(const std::string& scheme) {
  loop::chunker cuts(*loop::masters_rule(scheme));
  std::string sizes;
  for (std::int64_t left = 1000, size = 0; left > 0; left -= size)
    sizes += (sizes.empty() ? "" : " ") + std::to_string(size = cuts.next(left, 4));
  return sizes;
}

TEST(Chunks, AMasterCutsByThePlainSchemes) {
  EXPECT_EQ(masters_chunks("hdgss"), gss_list);
  EXPECT_EQ(masters_chunks("hdfss"), fss_list);
  EXPECT_EQ(masters_chunks("hdtss"), tss_list);
  loop::chunker cuts(loop::rule::fss);
  EXPECT_EQ(cuts.next(1000, 4), 125);
  EXPECT_EQ(cuts.next(875, 2), 219);
}

TEST(Chunks, CoverAnyRangeAsWorkersComeAndGo) {
  EXPECT_TRUE(rc::check([] {
    loop::chunker cuts(*rc::gen::element(loop::rule::gss, loop::rule::fss, loop::rule::tss));
    auto workers = *rc::gen::inRange(0, 70);
    for (auto left = *rc::gen::inRange<std::int64_t>(1, 100'000); left > 0;) {
      const auto size = cuts.next(left, workers);
      RC_ASSERT(size >= 1 && size <= left);
      left -= size;
      if (left % 7 == 0) workers = *rc::gen::inRange(0, 70);
    }
  }));
}

class Supermaster : public function_bench {
 protected:
  // The askers come in turn.
  std::string chunks(const std::string& rule, const std::string& powers) {
    return sql(fmt::format(R"(
        with recursive turn(n, l, size, remaining) as (
          select 0, null::faust.supermaster, 0::bigint, 1000::bigint union all
          select n + 1, c.l, c.size, remaining - c.size from turn, (select array[{1}]::float8[] as p) all_powers,
            faust.next_chunk(turn.l, '{0}', remaining, (select sum(a) from unnest(p) a), p[n % cardinality(p) + 1]) c
          where remaining > 0)
        select string_agg(size::text, ' ' order by n) from turn where n > 0)",
                           rule, powers));
  }
};

TEST_F(Supermaster, GivesThePlainListsForEqualPowersAndWeighsUnequalOnes) {
  EXPECT_EQ(chunks("static", "1,1,1,1"), "250 250 250 250");
  EXPECT_EQ(chunks("gss", "1,1,1,1"), gss_list);
  EXPECT_EQ(chunks("fss", "1,1,1,1"), fss_list);
  EXPECT_EQ(chunks("tss", "1,1,1,1"), tss_list);
  // Its step is 124/15.
  EXPECT_THAT(chunks("dtss", "1,1,1,1"), testing::StartsWith("125 117 108 100 92 84 75 67"));
  EXPECT_THAT(chunks("gss", "3,1"), testing::StartsWith("750 63 141 12"));
  EXPECT_THAT(chunks("fss", "3,1"), testing::StartsWith("375 125 189 63 93 31"));
  EXPECT_THAT(chunks("dtss", "3,1"), testing::StartsWith("350 100 251 67"));
}

std::string digit(long index) { return std::to_string(index % 10); }
FAUST_FUNCTION(digit);

std::string digits(long first, long end) {
  std::string all;
  for (auto index = first; index < end; ++index) all += digit(index);
  return all;
}

// Tells which process has it, and takes a moment until it is told to hurry.
long paced(long index, long noted_every) {
  if (::access("hurry", F_OK) == 0) return index;
  if (index % noted_every == 0) note("workers");
  std::this_thread::sleep_for(5ms);
  return index;
}
FAUST_FUNCTION(paced);

long sum_below(long end) { return end * (end - 1) / 2; }

TEST_F(Loops, EverySchemeCountsEachIterationOnceAndInOrderOnSeveralHosts) {
  const auto s = on_cores(2);
  start_agent("other", "--cores 3");
  for (int n = 0; n <= static_cast<int>(scheme::hdtss); ++n) {
    const auto by = s.with(call_options().scheduled_by(static_cast<scheme>(n)));
    EXPECT_EQ(by.parallel_reduce(3, 1003, ">", digit, std::plus<>()).get(), ">" + digits(3, 1003))
        << n;
  }
  EXPECT_THAT(s.parallel_for(-2, 2, add, 10).get(), ElementsAre(8, 9, 10, 11));
  EXPECT_THAT(s.with(call_options().grain(2)).parallel_for(0, 5, square).get(),
              ElementsAre(0, 1, 4, 9, 16));
  EXPECT_THAT(s.parallel_for(5, 5, square).get(), IsEmpty());
  EXPECT_EQ(s.parallel_reduce(5, 2, 7, square, add).get(), 7);
  EXPECT_EQ(s.parallel_reduce(0, 3'000'001, 0, add, add, 0).get(), sum_below(3'000'001));
  EXPECT_EQ(
      refusal_of<std::out_of_range>([&] { s.parallel_reduce(0, 100'000, 0, unlucky, add).get(); }),
      "not thirteen");
}

TEST_F(Loops, WorkersGetTheChunksOfTheListOfLoopsMapsAndArrays) {
  const auto s = on_cores(4);
  sql("create table faust.seen (lo bigint, size bigint)");
  sql("create function faust.see() returns trigger language plpgsql as $$ begin insert into "
      "faust.seen "
      "values (new.lo, new.hi - new.lo); return new; end $$");
  sql("create trigger see after insert or update on faust.span for each row when (new.state = "
      "'reserved') "
      "execute function faust.see()");
  // Pieces of a chunk show too, as its tasks end.
  const auto chunks = [&] {
    return sql(R"(with s as (delete from faust.seen returning *)
        select string_agg(size::text, ' ' order by lo) from (select distinct * from s) one where not exists (
          select from s o where o.lo <= one.lo and o.lo + o.size >= one.lo + one.size and o.size > one.size))");
  };
  for (const auto& [rule, list] :
       {std::pair{scheme::gss, gss_list}, {scheme::fss, fss_list}, {scheme::tss, tss_list}}) {
    s.with(call_options().scheduled_by(rule).duplicates(false)).parallel_for(0, 1000, square).get();
    EXPECT_EQ(chunks(), list);
  }
  const auto squares =
      s.with(call_options().scheduled_by(scheme::fss)).map(square, std::vector<long>(1000, 3));
  EXPECT_EQ(squares.get(), std::vector<long>(1000, 9));
  EXPECT_EQ(chunks(), fss_list);
  ok("faust run --array 1-1000 --scheme TSS true");
  EXPECT_EQ(chunks(), tss_list);
  EXPECT_EQ(sql("select count(*) from faust.supermaster"), "0");
}

TEST_F(Loops, AnArraysChunkIsGivenBackForAnIdleHostAndNoTaskRunsTwice) {
  on_cores(1);
  close_gate();
  ok("faust submit --array 1-40 --scheme static --shell -- 'echo {} >>runs; [ {} != 1 ] || flock "
     "-s gate true'");
  await_file("runs");
  EXPECT_EQ(sql("select count(*) from faust.span where agent is null"), "0");
  start_agent("other", "--cores 2");
  eventually("the others to end", [&] { return shown("last", "counts/done") == "39"; });
  open_gate();
  EXPECT_EQ(ok("faust wait -q last; sort -n runs"), ok("seq 40"));
  EXPECT_THAT(sh("faust submit --array 1-2 --scheme guided true").err,
              HasSubstr("there are auto, static"));
  EXPECT_THAT(sh("faust submit --gang 2 --scheme gss true").err, HasSubstr("leave it out"));
}

TEST_F(Loops, ARealSumIsTheSameHoweverItIsScheduled) {
  const auto s = on_cores(2);
  const auto term = [](long n) { return 1.0 / static_cast<double>(n); };
  const auto sum = [&](const call_options& options) {
    return s.with(options).parallel_reduce(1, 100'000, 0.0, term, std::plus<>()).get();
  };
  const auto usual = sum({});
  EXPECT_NEAR(usual, 12.09, 0.01);
  EXPECT_EQ(sum(call_options().scheduled_by(scheme::tss)), usual);
  EXPECT_EQ(sum(call_options().local()), usual);
}

TEST_F(Loops, AStoppedWorkerIsSetAsideAndComesBackButACostlyIterationIsNoFault) {
  const auto s = on_cores(2);
  const auto costly = s.with(call_options().duplicates(false)).parallel_for(0, 2, [](long) {
    for (const auto end = store::clock::now() + 1s; store::clock::now() < end;) continue;
  });
  costly.get();
  const auto asides = [&] {
    return ok("cat \"$FAUST_HOME\"/agents/*/agent.log | grep -c 'set aside' || true");
  };
  EXPECT_EQ(asides(), "0");

  const auto all = s.with(call_options().scheduled_by(scheme::static_))
                       .parallel_reduce(0, 20'000, 0, paced, add, 1);
  eventually("both to work",
             [&] { return ok("sort -u workers 2>/dev/null | wc -l || true") == "2"; });
  const auto victim = std::stoi(ok("head -1 workers"));
  ::kill(victim, SIGSTOP);
  eventually("it to be set aside", [&] { return asides() != "0"; });
  const auto turns = [&] { return ok(fmt::format("grep -cx {} workers", victim)); };
  const auto before = turns();
  ::kill(victim, SIGCONT);
  eventually("it to work again", [&] { return std::stoi(turns()) > std::stoi(before) + 1; });
  ::kill(victim, SIGSTOP);
  write("hurry", "");
  EXPECT_EQ(all.get(), sum_below(20'000));
  await_gone({victim});
}

TEST_F(Loops, GoOnWithoutAKilledWorkerOrAFrozenAgentLongBeforeItsLeaseEnds) {
  const auto s = on_cores(2);
  const auto other = start_agent("other", "--cores 2 --lease 1h");
  const auto all = s.parallel_for(0, 800, paced, 20);
  eventually("all to work",
             [&] { return ok("sort -u workers 2>/dev/null | wc -l || true") == "4"; });
  ::kill(other, SIGSTOP);
  ok("kill -KILL $(sort -u workers)");
  std::vector<long> indices(800);
  std::iota(indices.begin(), indices.end(), 0);
  EXPECT_EQ(all.get(), indices);
  ::kill(other, SIGCONT);
  EXPECT_EQ(s.with(call_options().on("other")).async(square, 2).get(), 4);
  EXPECT_EQ(all.get(), indices);
}

TEST_F(Loops, AStragglerIsDuplicatedUnlessThatIsForbidden) {
  const auto s = on_cores(2);
  const auto stuck_once = [](long index) {
    return index == 5 && note("fifth") == 1 ? hang("stuck") : index;
  };
  EXPECT_EQ(s.parallel_reduce(0, 40, 0, stuck_once, add).get(), sum_below(40));
  await_gone(await_pids("stuck", 1));

  const auto slow = [](long index) {
    std::this_thread::sleep_for(index == 5 ? 1500ms : 0ms), note("runs");
  };
  s.with(call_options().duplicates(false)).parallel_for(0, 40, slow).get();
  EXPECT_EQ(lines_in("runs"), 40);
}

TEST_F(Loops, OneThatWaitsForAResourceHoldsUpNoOther) {
  const auto s = on_cores(2, "--resource licence=1");
  close_gate();
  const auto licensed =
      s.with(call_options().set_attribute(attribute::named_resources, "licence=1"))
          .parallel_for(0, 100, [](long) { note("began"), pass_gate("gate"); });
  await_file("began");
  EXPECT_EQ(s.parallel_reduce(0, 100, 0, add, add, 0).get(), sum_below(100));
  open_gate();
  licensed.get();
}

TEST_F(Loops, MakeWayForUrgentWorkAndCanBeCanceled) {
  const auto s = on_cores(2);
  const auto endless = s.parallel_reduce(
      0, 8000, 0, [](long index) { return paced(index, 1) + paced(1, 2) * 0; }, add);
  await_file("workers");
  ok("faust run --priority 1 true");
  EXPECT_LT(lines_in("workers"), 4000);
  endless.cancel();
  eventually("its blocks to be canceled", [&] {
    return sql("select count(*) from faust.span where agent is not null or state < 'done'") == "0";
  });
  EXPECT_EQ(sql("select count(*) from faust.supermaster"), "0");
}

}  // namespace
}  // namespace faust::test
