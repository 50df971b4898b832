#include <fmt/core.h>

#include "tests/support/cluster.hpp"

namespace faust::test {
namespace {

class LongTransfer : public cluster {
 protected:
  void deploy(const std::string& lines) {
    write("../hosts.txt", lines);
    ok("faust up --cores 0 --hosts ../hosts.txt");
  }

  std::string routes_to(const std::string& host) {
    return sql(
        fmt::format("select string_agg(coalesce(source, '-') || ' ' || route, ', ' order by id) "
                    "from faust.transfer "
                    "where target = '{}' and bytes > 100000",
                    host));
  }

  std::string cache_of(const std::string& host) {
    return ok_on(host, "find .local/state/faust/agents/*/cache -type f | wc -l");
  }
};

TEST_F(LongTransfer, FilesFoldersGlobsAndTheProgramTravelAndOutputsComeBack) {
  add_host("a");
  deploy("a\n");
  write("job",
        "#!/bin/sh\nmkdir -p tree/deep tree/empty; cat data/sub/* *.in \"$1\" >results/all; cp -r "
        "data tree\n"
        "echo x >$(printf 'odd \\377\\n.dat'); : >none.dat; ln -s ../results/all tree/link; cp job "
        "tree/tool; echo logged\n");
  ok("chmod +x job; mkdir -p data/sub results ../elsewhere; echo 1 >data/sub/one; echo 2 >two.in; "
     "echo 3 >'th ree.in'; echo 4 >../elsewhere/four");
  ok("faust submit --hold --in data --in '*.in' --in ../elsewhere/four --out results/all --out "
     "tree --out '*.dat' -o logs/job.txt -- ./job ../elsewhere/four");
  ok("rm -r job data *.in ../elsewhere; faust release 1; faust wait -q 1");
  EXPECT_EQ(ok_on("a", "ls .local/state/faust/agents/*/sandboxes"), "");
  ok("faust down");
  EXPECT_EQ(ok("ls"), "results");
  ok("faust fetch 1 --to got");
  EXPECT_EQ(ok("cd got; xargs <results/all; cat tree/link tree/data/sub/one odd*.dat none.dat "
               "logs/job.txt | xargs"),
            "1 3 2 4\n1 3 2 4 1 x logged");
  ok("cd got; test -d tree/empty -a -x tree/tool -a ! -x results/all -a ! -L tree/link");
  EXPECT_EQ(field_of(ok("faust fetch 1 --to got --json"), "copied"), "0");
  EXPECT_EQ(ok("faust logs 1"), "logged");

  EXPECT_EQ(ok("echo a >a.txt; echo b >b.txt; faust run --in {}.txt --out {}.up --shell -- 'tr a-z "
               "A-Z <{}.txt >{}.up' ::: a b; cat *.up"),
            "A\nB");
  EXPECT_THAT(sh("faust run --out never -- true").err, HasSubstr("did not make \"never\""));
}

TEST_F(LongTransfer, ARetryTakesTheMendedFilesAndSlipsArePointedOut) {
  add_host("a");
  deploy("a\n");
  ok(R"(printf '#!/bin/sh\nexit 1\n' >job; chmod +x job; echo old >x.in; mkdir results)");
  EXPECT_EQ(sh("faust run --in {}.in --out results -- ./job {} ::: x").code, 1);
  ok(R"(printf '#!/bin/sh\ncp $1.in results/\n' >job; echo new >x.in; faust retry 1; faust fetch --wait 1)");
  EXPECT_EQ(read("results/x.in"), "new\n");

  EXPECT_THAT(sh("faust run --after 1 --in typo -- true").err,
              HasSubstr("its input \"typo\" was not there"));
  EXPECT_THAT(sh("echo >../results; faust run --after 1 --in ../results -- true").code, 1);
  EXPECT_THAT(sh("faust run -- sh job").err, HasSubstr("add --in job"));
  EXPECT_THAT(sh("faust host add bob@a").err, HasSubstr("keeps its earlier description"));
  EXPECT_THAT(sh("faust run -- seq 100000 >/dev/null && faust host rm a").err,
              HasSubstr("1 long log"));
}

TEST_F(LongTransfer, AChildGetsItsParentsFilesDirectlyOrThroughTheStore) {
  add_host("a");
  add_host("b");
  add_host("walled", {.firewalled = true});
  deploy("a\nb\nwalled peer_port=0\n");
  ok(R"(faust submit -J make --hold --on a --out big --shell -- 'head -c 9000000 /dev/urandom | tee big | sha256sum'
        faust submit -J near --on b --after make --shell -- 'sha256sum <big; echo spoiled >big'
        faust submit -J again --on b --after make --after near --shell -- 'sha256sum <big'
        faust submit -J far --on walled --after make --after again --shell -- 'sha256sum <big'
        faust release make; faust wait -q)");
  EXPECT_EQ(ok("faust logs make near again far | uniq -c | awk '{print $1}'"), "4");
  EXPECT_EQ(routes_to("b"), "a direct");
  EXPECT_THAT(routes_to("walled"), testing::AnyOf("a store", "b store"));
  EXPECT_EQ(sql("select origin from faust.host_link where source = 'a' and target = 'b'"),
            "transfer");
  EXPECT_EQ(ok("faust fetch make >/dev/null; sha256sum <big"), ok("faust logs make"));

  ok_on("b",
        "for f in .local/state/faust/agents/*/cache/*; do printf damage | dd of=\"$f\" "
        "conv=notrunc; done");
  EXPECT_EQ(ok("faust run --on b --after make --shell -- 'sha256sum <big'"), ok("faust logs make"));
  ok("faust purge --all");
  eventually("empty caches",
             [&] { return cache_of("a") + cache_of("b") + cache_of("walled") == "000"; });
  EXPECT_EQ(sql("select (select count(*) from faust.copy) + (select count(*) from faust.file) + "
                "(select count(*) from faust.piece)"),
            "0");
}

TEST_F(LongTransfer, WithOnlyADataVolumeAllThatWasMadeIsHandedOn) {
  add_host("a");
  deploy("a\n");
  ok("faust up --cores 1; echo given >input; here=$(hostname)"
     R"(; faust submit -J there --on a --in input --data-volume 1MB --array 0-1 --shell -- 'echo {} >part-{}'
        faust submit -J here --on $here --data-volume 1MB --shell -- 'echo 2 >part-2'
        faust submit -J same --on a --data-volume 1MB --shell -- 'echo other >part-1')");
  EXPECT_EQ(ok("faust run --on a --after there --after here --shell -- 'cat part-* | xargs'"),
            "0 1 2");
  EXPECT_EQ(ok("faust run --on a --after there -- ls | xargs"), "part-0 part-1");
  EXPECT_EQ(ok("faust run --on a --array 0-1 --after-each there -- ls | xargs"), "part-0 part-1");
  EXPECT_EQ(ok("faust run --on $(hostname) --after there --shell -- 'cat part-* | xargs'"),
            "0 1 2");
  EXPECT_THAT(sh("faust run --after there --after same -- true").err,
              AllOf(HasSubstr("1.1"), HasSubstr("3 "), HasSubstr("both made \"part-1\"")));
}

TEST_F(LongTransfer, NothingIsCopiedWhereTheFolderIsShared) {
  const auto shared = folder().string() + "-bed/nfs";
  add_host("a", {.shared = {shared}});
  add_host("b", {.shared = {shared}});
  write("hosts.xml",
        fmt::format(R"(<hosts><host name="a" url="ssh://a"><directory name="d" path="{0}"/></host>
                                    <host name="b" url="ssh://b"><directory name="d" path="{0}"/></host></hosts>)",
                    shared));
  ok("faust up --cores 0 --hosts hosts.xml");
  eventually("both directories to be measured",
             [&] { return listed("a", "directories").find(R"(["b"])") != std::string::npos; });
  EXPECT_EQ(
      ok("cd " + shared +
         R"(; head -c 2000000 /dev/urandom >in; faust submit --on a --in in --out out -- cp in out >/dev/null
                                  faust run --on b --after last --shell -- 'cmp in out && pwd')"),
      shared);
  EXPECT_EQ(
      sql("select (select count(*) from faust.transfer) + (select count(*) from faust.piece)"),
      "0");
  EXPECT_EQ(cache_of("a") + cache_of("b"), "00");
  // Every host has a /tmp, but not the same one.
  EXPECT_THAT(ok("cd /tmp; faust run -- pwd"), HasSubstr("/sandboxes/"));
}

// H6
TEST_F(LongTransfer, ATransferThatIsCutShortResumesAndNoJobSeesAPart) {
  add_host("a");
  add_host("b");
  deploy("a\nb\n");
  limit_rate("b", "40mbit");
  ok(R"(faust submit -J make --hold --on a --out big --shell -- 'head -c 20000000 /dev/urandom | tee big | sha256sum'
        faust submit -J use --on b --after make --shell -- 'sha256sum <big | tee -a ~/seen'; faust release make)");
  const auto part = "find '" + home_of("b").string() + "' -name '*.part' -size +1M";
  eventually("a part of the file", [&] { return !sh(part).out.empty(); });
  cut("b");
  ok_on("b", "kill -9 " + ok("faust advert get /resources/b/description pid"));
  limit_rate("b", "10gbit");
  restore("b");
  ok("faust wait -q use");
  EXPECT_EQ(ok_on("b", "cat seen"), ok("faust logs make"));
  EXPECT_EQ(sql("select start > 1000000 and start + bytes = 20000000 from faust.transfer where "
                "target = 'b'"),
            "t");
}

TEST_F(LongTransfer, ALostIntermediateFileIsMadeAgain) {
  add_host("a");
  add_host("b");
  deploy("a lease=3s\nb lease=3s\n");
  ok(R"(faust submit -J first --hold --on a --out one --shell -- 'seq 100000 >one'
        faust submit -J second --on a --after first --out two --shell -- 'tac one >two'
        faust submit -J last-one --hold --on b --after second --array 1-3 --shell -- 'head -n 1 two'
        faust submit -J once --hold --on a --no-rerun --out three --shell -- 'seq 200000 >three'
        faust submit -J orphan --hold --on b --after once -- true
        faust release first once; faust wait -q second once; faust edit first second --on b)");
  ok_on("a", "mv .ssh/authorized_keys keys");
  kill_host("a");
  ok("faust release last-one orphan; faust wait -q last-one");
  EXPECT_EQ(ok("faust logs last-one | uniq"), "100000");
  const auto history = [&](int job) {
    return sql(
        fmt::format("select string_agg(host || ' ' || cause, ', ' order by number) from "
                    "faust.read_attempts({}, 0)",
                    job));
  };
  EXPECT_EQ(history(1), "a success, b success");
  EXPECT_EQ(history(2), "a success, b input_lost, b success");
  EXPECT_THAT(sh("faust wait -q orphan").err,
              AllOf(HasSubstr("only on a"), HasSubstr("--no-rerun")));
  boot_host("a");
  EXPECT_THAT(sh("faust host rm a").err, HasSubstr("only copy"));
  ok("faust host rm --force a");
}

TEST_F(LongTransfer, AllThatALostHostMadeIsMadeAgainAfterOneWait) {
  add_host("a");
  add_host("b");
  deploy("a lease=3s\nb lease=3s\n");
  ok(R"(faust submit -J many --hold --on a --array 1-300 --out part-{} --shell -- 'seq {} 9000 >part-{}'
        faust submit -J join --hold --on b --after many --shell -- 'ls | wc -l'
        faust release many; faust wait -q many; faust edit many --on b)");
  cut("a");
  EXPECT_EQ(ok("faust release join >/dev/null; faust wait -q join; faust logs join"), "300");
  EXPECT_EQ(shown("join", "attempts"), "2");
  EXPECT_THAT(sh("faust purge many; faust retry --cause success join; faust wait -q join").err,
              HasSubstr("was purged, with its files"));
  restore("a");
}

TEST_F(LongTransfer, FetchingSomeTasksLeavesTheOthersOutputsPinned) {
  add_host("a");
  deploy("a\n");
  ok(R"(faust submit --hold --array 1-2 --out big-{} --shell -- 'seq {} 99999 >big-{}'; faust submit --after 1 -- true
        faust release 1; faust wait -q 2; faust fetch 1.1)");
  EXPECT_EQ(sql("select string_agg(encode(name, 'escape') || ' ' || pinned, ' ' order by name) "
                "from faust.copy join faust.file using (digest)"),
            "big-1 false big-2 true");
}

// S2
TEST_F(LongTransfer, OnlyTheWinnersOutputsArePublishedAndTheStaleOnesAreDropped) {
  add_host("a");
  add_host("b");
  deploy("a lease=2s\nb lease=2s\n");
  close_gate_on("a");
  ok(R"(faust host drain b; faust submit -J make --out who --shell -- 'flock -s ~/gate yes $FAUST_HOST | head -n 50000 >who'
        faust submit -J use --hold --after make -- uniq who)");
  await_state("make", "running");
  cut("a");
  ok("faust host drain --undo b; faust wait -q make");
  open_gate_on("a");
  eventually("the stale output", [&] { return cache_of("a") == "1"; });
  restore("a");
  eventually("the stale output to go", [&] { return cache_of("a") == "0"; });
  EXPECT_EQ(ok("faust edit use --on a >/dev/null; faust release use >/dev/null; faust wait -q use; "
               "faust logs use"),
            "b");
}

TEST_F(LongTransfer, TheCacheKeepsToItsLimitButForOutputsAndRemovalSavesThose) {
  add_host("a");
  deploy("a cache=1MB\n");
  ok(R"(faust submit -J make --hold --out kept --shell -- 'seq 100000 >kept'; faust submit --after make -- true; faust release make
        for n in 1 2 3 4; do head -c 300000 /dev/urandom >in-$n; faust run --in in-$n -- test -s in-$n; done)");
  eventually("the cache to shrink", [&] { return cache_of("a") == "2"; });
  ok("faust host rm a");
  EXPECT_EQ(processes_on("a", "--announce --folder"), 0);
  EXPECT_EQ(ok("faust fetch make; wc -l <kept"), "kept\n100000");
}

TEST_F(LongTransfer, NamesCannotLeaveTheSandbox) {
  add_host("a");
  deploy("a\n");
  EXPECT_THAT(sh("faust run --out {} --shell -- 'echo x >/tmp/x; : {}' ::: /tmp/x "
                 "../../../../../../../../tmp/x; faust failures")
                  .out,
              HasSubstr("outside its folder"));
  ok("faust submit -o ../../escape -- echo x; faust fetch --wait last --to got");
  EXPECT_EQ(ok("cat got/escape") + ok_on("a", "find ~ -name escape"), "x");
}

}  // namespace
}  // namespace faust::test
