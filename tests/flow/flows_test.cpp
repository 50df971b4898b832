#include <fmt/core.h>
#include <sys/resource.h>

#include <csignal>
#include <numeric>

#include "tests/function/functions.hpp"
#include "tests/support/cluster.hpp"

namespace faust::test {
namespace {

using testing::Pair;
using lines = std::vector<std::string>;

std::vector<long> up_to(long end) {
  std::vector<long> all(static_cast<std::size_t>(end));
  std::iota(all.begin(), all.end(), 0);
  return all;
}

struct visit {
  std::string page;
  int seconds = 0;
  FAUST_FIELDS(page, seconds);
  bool operator==(const visit&) const = default;
};

flow<std::pair<std::string, std::int64_t>> word_counts(const flow<std::string>& text,
                                                       int parts = 0) {
  const auto words = [](const std::string& line) {
    std::istringstream all(line);
    return lines(std::istream_iterator<std::string>(all), {});
  };
  return text.flat_map(words).count_by([](const std::string& word) { return word; },
                                       partitions(parts));
}

constexpr const char* make_text =
    R"(awk 'BEGIN { srand(1); for (n = 0; n < 40000; n++) printf "w%d w%d w%d\n", rand() * 50, rand() * 5000, rand() * 1e6 }' >text)";
constexpr const char* coreutils_counts =
    R"(tr ' ' '\n' <text | LC_ALL=C sort | uniq -c | awk '{ print $2 "\t" $1 }')";

using Flows = function_bench;

TEST_F(Flows, NarrowOperatorsAreFusedAndKeepTheOrder) {
  const flows from(on_cores(2));
  const auto numbers = from.of(up_to(1000));
  const auto some = numbers.filter([](long n, long step) { return n % step == 0; }, 250L)
                        .map(square)
                        .flat_map(
                            [](long n, const std::string& unit) {
                              return lines(2, std::to_string(n / 62500) + unit);
                            },
                            "m");
  EXPECT_EQ(sql("select count(*) from faust.job"), "0");
  EXPECT_THAT(some.collect().get(), ElementsAre("0m", "0m", "1m", "1m", "4m", "4m", "9m", "9m"));
  EXPECT_EQ(sql("select count(*) from faust.job"), "2");
  EXPECT_EQ(numbers.sum().get(), 499'500);
  EXPECT_EQ(numbers.count().get(), 1000);
  EXPECT_THAT(numbers.top(3).get(), ElementsAre(999, 998, 997));
  EXPECT_THAT(numbers.top(3, [](long n) { return n % 10; }).get(), ElementsAre(9, 19, 29));
  const auto nothing = from.of(up_to(0));
  EXPECT_EQ(nothing.count().get(), 0);
  EXPECT_THAT(nothing.sort().collect().get(), IsEmpty());
}

TEST_F(Flows, ShufflesGroupJoinAndSortByTypedKeys) {
  const flows from(on_cores(2));
  const auto visits =
      from.of(std::vector<visit>{{"b", 5}, {"a", -7}, {"b", 3}, {"c", 5}, {"b", 5}});
  const auto page_of = [](const visit& one) { return one.page; };
  const auto times =
      visits.map([](const visit& one) { return std::pair(one.page, std::to_string(one.seconds)); });
  EXPECT_THAT(visits.count_by(page_of).collect().get(),
              ElementsAre(Pair("a", 1), Pair("b", 3), Pair("c", 1)));
  EXPECT_THAT(times.reduce_by_key(std::plus<>()).collect().get(),
              ElementsAre(Pair("a", "-7"), Pair("b", "535"), Pair("c", "5")));
  EXPECT_THAT(visits.group_by(page_of, partitions(2)).collect().get().at(1),
              Pair("b", ElementsAre(visit{"b", 5}, visit{"b", 3}, visit{"b", 5})));
  EXPECT_THAT(visits.distinct().collect().get(),
              ElementsAre(visit{"a", -7}, visit{"b", 3}, visit{"b", 5}, visit{"c", 5}));
  EXPECT_THAT(
      visits.sort([](const visit& one) { return one.seconds; }).map(page_of).collect().get(),
      ElementsAre("a", "b", "b", "c", "b"));
  EXPECT_THAT(from.of(lines{"a", "ab", ""}).sort_descending().collect().get(),
              ElementsAre("ab", "a", ""));
  EXPECT_THAT(visits.sort(&visit::seconds)
                  .map(&visit::seconds)
                  .sort_descending(partitions(2))
                  .collect()
                  .get(),
              ElementsAre(5, 5, 5, 3, -7));
  const auto initials = [](const visit& one) {
    return std::map<std::string_view, int>{{one.page, one.seconds}};
  };
  EXPECT_THAT(visits.flat_map(initials).reduce_by_key(std::plus<>()).collect().get().at(1),
              Pair("b", 13));
  const auto owners =
      from.of(std::vector<std::pair<std::string, int>>{{"c", 1}, {"z", 2}, {"a", 3}, {"c", 4}});
  EXPECT_THAT(
      times.join(owners).collect().get(),
      ElementsAre(Pair("a", Pair("-7", 3)), Pair("c", Pair("5", 1)), Pair("c", Pair("5", 4))));

  EXPECT_EQ(from.of(up_to(7))
                .distinct(partitions(4, [](long n) { return n % 3; }))
                .save_text("fs:/thirds")
                .get(),
            7);
  EXPECT_EQ(ok("faust fs get /thirds thirds; cd thirds; for f in *; do echo $f $(cat $f); done"),
            "part-00000 0 3 6\npart-00001 1 4\npart-00002 2 5\npart-00003");
}

TEST_F(Flows, CountsByFieldsAndViews) {
  const auto numbers = flows(on_cores(2)).of(up_to(1000));
  const auto visits = numbers.map([](long n) {
    return visit{std::string(40, n % 4 == 0 ? 'a' : 'b'), static_cast<int>(n % 2)};
  });
  EXPECT_THAT(visits.count_by(&visit::seconds).collect().get(),
              ElementsAre(Pair(0, 500), Pair(1, 500)));
  const auto initial = [](const visit& one) { return std::string_view(one.page).substr(0, 1); };
  EXPECT_THAT(visits.count_by(initial).collect().get(),
              ElementsAre(Pair("a", 250), Pair("b", 750)));
  EXPECT_THAT(numbers.count_by([](long n) { return n < 10 ? "few" : "many"; }).collect().get(),
              ElementsAre(Pair("few", 10), Pair("many", 990)));
  const auto both = [](const visit& one) {
    return std::pair(one.seconds, std::string_view(one.page));
  };
  EXPECT_THAT(visits.count_by(both).collect().get(),
              ElementsAre(Pair(Pair(0, std::string(40, 'a')), 250),
                          Pair(Pair(0, std::string(40, 'b')), 250),
                          Pair(Pair(1, std::string(40, 'b')), 500)));
}

TEST_F(Flows, TextComesRightAcrossChunksAndSpills) {
  const flows from(on_cores(2), {.memory = {1'000'000}, .split_size = {300'000}});
  ok(std::string(make_text) +
     "; mkdir -p books/more; head -1000 text | sed 's/$/\\r/' >books/a; tail -n +1001 text | head "
     "-c -1 "
     ">books/more/b; echo no >books/_SUCCESS; echo no >books/.hidden; : >books/empty; faust fs put "
     "books /books --chunk-size 70001");
  EXPECT_EQ(from.text("fs:/books").save_text("fs:/same").get(), 40'000);
  word_counts(from.text({"books/a", "fs:/books/m*"})).save_text("fs:/counts").get();
  from.text("books").sort().save_text("fs:/sorted").get();
  ok(
      fmt::format("faust fs get /same - | cmp - text; faust fs get /counts - | cmp - <({}); faust "
                  "fs get /sorted - | cmp - <(LC_ALL=C sort text)",
                  coreutils_counts));
  EXPECT_THAT(refusal_of([&] { from.text("text").save_text("fs:/same"); }),
              HasSubstr("fs:/same is there already"));
  EXPECT_THAT(refusal_of([&] { from.text("text").save_text("out"); }), HasSubstr("write fs:/out"));
  EXPECT_THAT(refusal_of([&] { from.text("fs:/nothing").count(); }),
              HasSubstr("there is no fs:/nothing"));
  EXPECT_THAT(refusal_of([&] { from.text("nothing").count(); }),
              HasSubstr("there is no \"nothing\" here"));
  EXPECT_THAT(refusal_of([&] { from.sequence<long>("fs:/same").count().get(); }),
              HasSubstr("is no persisted sequence"));
}

TEST_F(Flows, APersistedFlowIsComputedOnceAndAFailedOneLeavesNothing) {
  const flows from(on_cores(2));
  const auto squares = from.of(up_to(20)).map([](long n) { return note("runs"), n * n; }).persist();
  EXPECT_EQ(squares.sum().get(), 2470);
  EXPECT_EQ(squares.persist("fs:/squares").saved.get(), 20);
  EXPECT_THAT(from.sequence<long>("fs:/squares").top(1).get(), ElementsAre(361));
  EXPECT_EQ(lines_in("runs"), 20);
  EXPECT_THROW(from.of(up_to(20)).map(unlucky).save_text("fs:/never").get(), std::out_of_range);
  EXPECT_FALSE(file_system().exists("/never"));

  ok("faust wait --app default || true; faust purge --app default; faust fs rm -r /squares");
  eventually("all chunks to be collected",
             [&] { return sql("select count(*) from faust.chunk") == "0"; });
  EXPECT_EQ(ok("faust fs ls -a --json"), "[]");
}

TEST_F(Flows, AStragglerGetsABackupAndTheInputIsAsItWasAtSubmission) {
  close_gate();
  ok("seq 8 | faust fs put - /numbers");
  const auto straggles = [](const std::string& line) {
    if (line == "5" && note("starts") == 1) pass_gate("gate");
    return std::stol(line);
  };
  const auto id =
      flows(on_cores(2), {.split_size = {4}}).text("fs:/numbers").map(straggles).sum().id();
  ok("echo 0 | faust fs put - /numbers");
  EXPECT_EQ(job::service().get_future<long>(id).get(), 36);
  await_gone({await_pids("starts", 2).at(0)});
}

TEST_F(Flows, ATaskThatLosesItsLeaseOrFindsTheStoreFullRunsAgain) {
  ok("echo 1 | faust fs put - /one");
  const flows from(on_cores(2));
  int round = 0;
  for (const auto* fault : {"raise disk_full", "perform faust.end_leases(array[new.token])"}) {
    sql("create sequence faust.faults");
    sql(
        fmt::format("create function faust.fault() returns trigger language plpgsql as 'begin if "
                    "nextval(''faust.faults'') = 1 then {}; end if; return null; end'",
                    fault));
    sql("create trigger fault after insert on faust.fs_lease for each row when (new.path is not "
        "null) execute function faust.fault()");
    from.text("fs:/one").save_text(fmt::format("fs:/copy{}", round)).get();
    EXPECT_EQ(ok(fmt::format("faust fs get /copy{} -", round)), "1");
    EXPECT_GE(std::stoi(sql("select last_value from faust.faults")), 2);
    sql("drop function faust.fault cascade");
    sql("drop sequence faust.faults");
    ++round;
  }
}

TEST_F(Flows, ATaskWhoseHostCanWriteNothingRunsAgainOrSaysWhy) {
  const auto full_in = [](const std::string& line, int attempts) {
    ::signal(SIGXFSZ, SIG_IGN);
    const rlimit files{this_task::attempt() <= attempts ? 0 : RLIM_INFINITY, RLIM_INFINITY};
    ::setrlimit(RLIMIT_FSIZE, &files);
    return line;
  };
  ok("seq 200000 | faust fs put - /numbers");
  const auto numbers = flows(on_cores(2), {.memory = {1'000'000}}).text("fs:/numbers");
  EXPECT_EQ(numbers.map(full_in, 1).save_text("fs:/copy").get(), 200'000);
  EXPECT_EQ(numbers.map(full_in, 1).sort().count().get(), 200'000);
  EXPECT_THAT([&] { numbers.map(full_in, 9).save_text("fs:/never").get(); },
              testing::ThrowsMessage<task_failed>(
                  AllOf(HasSubstr("cannot write fs:"), HasSubstr("File too large"))));
  EXPECT_EQ(sql("select string_agg(distinct cause::text, ' ') from faust.attempt a join faust.job "
                "j on j.id = a.job where caller is not null and cause <> 'canceled'"),
            "output_failed success");
}

TEST_F(Flows, ADriverThatRunsAgainKeepsItsWorkWhateverHostsThereAre) {
  close_gate();
  ok("seq 300000 | faust fs put - /numbers");
  const auto noted = [](const std::string& line) {
    if (line == "1") note("starts"), pass_gate("gate");
    return line;
  };
  const auto count = flows(on_cores(2)).text("fs:/numbers").map(noted).sort().count();
  await_pids("starts", 1);
  ok("faust down; faust up --cores 30");
  eventually("the driver to run again", [&] { return shown(count.id(), "attempts") == "2"; });
  open_gate();
  EXPECT_EQ(count.get(), 300'000);
  EXPECT_EQ(sql("select count(*) from faust.job"), "3");
}

class LongFlows : public cluster {
 protected:
  void SetUp() override {
    cluster::SetUp();
    if (IsSkipped()) return;
    for (const auto* host : hosts) add_host(host);
    write("../hosts.txt", "a cores=1 speed=1\nb cores=1 speed=1\nc cores=1 speed=1\n");
    ok(std::string(make_text) + "; faust up --cores 0 --lease 4s --hosts ../hosts.txt");
  }

  std::string chunks_on(const std::string& host) {
    return ok_on(
        host, "cd .local/state/faust/agents/*/cache; for f in " +
                  sql("select string_agg(digest, ' ') from faust.extent join faust.fs_entry using "
                      "(edition) where path = '/text'") +
                  "; do [ \"$(sha256sum <$f)\" != \"$f  -\" ] || echo; done 2>/dev/null | wc -l");
  }

  static constexpr std::array hosts{"a", "b", "c"};
};

TEST_F(LongFlows, WordCountAndSortOutliveAKilledHostAndADamagedChunk) {
  ok("faust fs put text /text --chunk-size 100kB");
  const auto chunks = field_of(ok("faust fs ls /text --json"), "0/chunks");
  for (const auto* host : hosts) close_gate(home_of(host) / "maps"), close_gate_on(host);
  // As a disk would do it: with no change of size or time.
  ok_on("c",
        "cd .local/state/faust/agents/*/cache; for f in *; do printf X | dd of=$f bs=1 seek=50 "
        "conv=notrunc; touch -d @1000000000 $f; done");
  EXPECT_EQ(chunks_on("c"), "0");

  const auto at = [](const auto& item, const std::string& gate) {
    return pass_gate(std::getenv("HOME") + gate), item;
  };
  const auto text = flows(job::service(), {.memory = {1'000'000}, .split_size = {60'000}})
                        .text("fs:/text")
                        .map(at, "/maps");
  const auto counts = word_counts(text, 6).map(at, "/gate").save_text("fs:/counts");
  const auto sorted = text.sort({}, partitions(6)).map(at, "/gate").save_text("fs:/sorted");
  const auto await_on_each_host = [&](const std::string& size) {
    eventually("a task to wait on each host", [&] {
      return sql("select count(distinct agent) from faust.span s join faust.job j on j.id = s.job "
                 "where state = 'running' and size " +
                 size) == "3";
    });
  };
  await_on_each_host("> 6");
  for (const auto* host : hosts) open_gate(home_of(host) / "maps");
  await_on_each_host("= 6");
  kill_host("b");
  for (const auto* host : hosts) open_gate_on(host);
  counts.get();
  sorted.get();
  EXPECT_THAT(ok("faust logs " + counts.id() + " " + sorted.id()), HasSubstr("stage 1"));
  EXPECT_NE(sql("select count(*) from faust.job where caller is not null"), "4");
  ok(fmt::format(
      "faust fs get /counts - | cmp - <({}); faust fs get /sorted - | cmp - <(LC_ALL=C sort text)",
      coreutils_counts));
  EXPECT_THAT(sh("faust fs check /text").err, HasSubstr("only 2 of the 3 copies"));

  boot_host("b");
  eventually("all files to have three copies",
             [&] { return sh("faust fs ls -r | grep '[012]/3'").out.empty(); });
  for (const auto* host : hosts) EXPECT_EQ(chunks_on(host), chunks) << host;
}

TEST_F(LongFlows, MapsRunWhereTheOnlyCopyIsAndGoOnWithNoApplication) {
  ok("for n in $(seq 30); do cat text; done | faust fs put - /text --chunk-size 1MB --replicas 1");
  EXPECT_EQ(field_of(ok("faust fs ls /text --json"), "0/hosts"), R"(["a","b","c"])");
  write("count.sh", "wc -l");
  const auto id =
      ok("faust mapreduce --detach --in fs:/text --out fs:/lines --mapper 'sh count.sh' --reducer "
         "\"awk '{ n += \\$1 } END { print n }'\"");
  EXPECT_EQ(ok("faust wait -q " + id + "; faust fs get /lines -"), "1200000");
  // How many stay there depends on how late their hosts are, so that is left to the benchmark.
  EXPECT_EQ(
      sql("select string_agg(lane, '' order by hi) from faust.span where lane <> '' and hi <= 20 "
          "and job = 1 + " +
          id),
      sql("select string_agg(host, '' order by start) from faust.fs_entry f join faust.extent "
          "using (edition) "
          "join faust.copy using (digest) where f.path = '/text' and is_replica and start < 20e6"));
  EXPECT_THAT(ok("faust logs " + id), HasSubstr("% of it on their own hosts"));

  for (int n = 0; n < 3; ++n) {
    ok("head -c 8M /dev/urandom | faust fs put - /big --replicas 1");
    EXPECT_EQ(ok("faust run --in fs:/big -- printenv FAUST_HOST"),
              field_of(ok("faust fs ls /big --json"), "0/hosts/0"));
  }

  // What was read through stays in the reader's cache.
  const auto holder =
      field_of(ok("faust fs get /big before; faust fs ls /big --json"), "0/hosts/0");
  cut(holder);
  ok("faust fs get /big after; cmp before after");
  restore(holder);

  kill_host("a");
  await_listed("a", "lost");
  EXPECT_THAT(sh("faust fs get /text got").err,
              AllOf(HasSubstr("cannot read fs:/text"), HasSubstr("only on a, which is lost")));
  EXPECT_FALSE(std::filesystem::exists("got"));
}

}  // namespace
}  // namespace faust::test
