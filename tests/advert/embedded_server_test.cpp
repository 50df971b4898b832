#include <unistd.h>

#include <clocale>
#include <csignal>

#include "advert/location.hpp"
#include "advert/migration.hpp"
#include "tests/support/workbench.hpp"

namespace faust::test {
namespace {

using EmbeddedStore = embedded_workbench;
using Client = workbench;
using Migration = workbench;

TEST_F(EmbeddedStore, ManyFirstUsesAtOnceMakeOneServerAndOneAgent) {
  EXPECT_EQ(ok("for n in 1 2 3 4; do faust submit -- true & done | sort"), "1\n2\n3\n4");
  ok("faust wait 1 2 3 4");
  EXPECT_EQ(sql("select count(*) from faust.agent"), "1");
  EXPECT_EQ(sql("select current_setting('fsync') || current_setting('synchronous_commit') || "
                "current_setting('listen_addresses')"),
            "onon");
  EXPECT_EQ(sql("select rolsuper from pg_roles where rolname = session_user"), "f");
  EXPECT_EQ(
      ok("stat -c %a \"$FAUST_HOME\"/store \"$FAUST_HOME\"/store/server \"$FAUST_HOME\"/agents/*"),
      "700\n700\n700");
  EXPECT_NE(ok("ps -o uid= -p " + std::to_string(server_pid()) + " | tr -d ' '"), "0");
}

TEST_F(EmbeddedStore, DownStopsEverythingAndKeepsTheJobsAndSettings) {
  ok("faust up --cores 3; faust submit -- sh -c 'echo $$ $PPID >>pids; [ $FAUST_ATTEMPT = 2 ] || "
     "exec sleep 999'");
  auto pids = await_pids("pids", 2);
  pids.insert(pids.end(), {agent_pid(), server_pid()});
  const pid_t waiter = start("exec faust wait 1 2>waiter");
  eventually("the waiter",
             [&] { return sql("select watchers is not null from faust.job") == "t"; });
  ok("faust down");
  await_gone(pids);
  EXPECT_EQ(finish(waiter), 4);
  EXPECT_THAT(read("waiter"), HasSubstr("faust down"));
  EXPECT_EQ(shown("1"), "pending");
  EXPECT_THAT(ok("faust why 1"), HasSubstr("faust up"));
  ok("faust wait 1");
  EXPECT_EQ(shown("1", "history/0/cause"), "preempted");
  EXPECT_THAT(ok("faust up"), HasSubstr("3 cores"));
}

TEST_F(EmbeddedStore, WorksInAHomeWithALongAndOddPath) {
  ::setenv("FAUST_HOME", (folder() / ("it's a, b%" + std::string(120, 'x')) / "home").c_str(), 1);
  EXPECT_EQ(ok("faust run -- echo hello"), "hello");
  EXPECT_EQ(ok("FAUST_STORE=$(faust uri) faust logs 1"), "hello");
  std::filesystem::remove(ok("faust down >/dev/null; faust uri | sed 's/.*host=//'"));
}

TEST_F(EmbeddedStore, WorksForAnOrdinaryUserWhomNoOtherCanReach) {
  const bool root = ::geteuid() == 0;
  const auto as = [&](const char* user) {
    return root ? std::string("setpriv --clear-groups --regid 65534 --reuid ") + user + " " : "";
  };
  ok("chmod 755 ..; chmod 777 .; cp \"$(type -P faust)\" \"$(type -P faust-agent)\" .");
  const std::string own = "FAUST_HOME=$PWD/state " + as("65534") + "./faust ";
  EXPECT_EQ(ok(own + "run -- id -u"), root ? "65534" : std::to_string(::geteuid()));
  if (root) {
    const auto other =
        sh("FAUST_STORE=$(" + own + "uri) FAUST_HOME=$PWD/other " + as("1") + "./faust ls");
    EXPECT_EQ(other.code, 4);
    EXPECT_THAT(other.err, HasSubstr("Permission denied"));
  }
  ok(own + "down");
}

TEST_F(EmbeddedStore, IsRefusedOnAnotherMachineThatSharesTheHome) {
  ok("faust ls; faust down; echo login2 >\"$FAUST_HOME\"/store/machine");
  const auto refused = sh("faust ls");
  EXPECT_EQ(refused.code, 4);
  EXPECT_THAT(refused.err, HasSubstr("belongs to the machine login2"));
  ok("rm \"$FAUST_HOME\"/store/machine; faust ls");
}

TEST_F(EmbeddedStore, SaysWhatToDoWithNoPostgres) {
  const auto refused = sh("FAUST_POSTGRES=/nowhere faust ls");
  EXPECT_EQ(refused.code, 4);
  EXPECT_THAT(refused.err, AllOf(HasSubstr("PostgreSQL 14 or later"), HasSubstr("FAUST_STORE")));
}

TEST_F(Client, WritesNumbersWithAPointInAnyLocale) {
  write("source",
        "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \"\"\ngrouping -1\nEND LC_NUMERIC\n");
  sh("localedef -c -i ./source ./comma");
  ::setenv("LOCPATH", std::filesystem::current_path().c_str(), 1);
  const bool has_comma = std::setlocale(LC_NUMERIC, "comma") != nullptr;
  const store::parameter number = 1.5;
  ::unsetenv("LOCPATH");
  ASSERT_NE(std::setlocale(LC_NUMERIC, "C"), nullptr);
  if (!has_comma) GTEST_SKIP() << "localedef cannot make a locale here";
  EXPECT_EQ(number.value, "1.500000");
}

TEST_F(Migration, RunsOnceWhenManyStartTogether) {
  ok("for n in 1 2 3 4; do faust ls & pids+=($!); done; for p in \"${pids[@]}\"; do wait $p; done");
  EXPECT_EQ(sql("select count(*) = max(version) from faust.migration"), "t");
}

TEST_F(Migration, EveryVersionHasFilesAndIsAppliedOnce) {
  const int latest = store::migration::latest_version();
  EXPECT_EQ(std::ssize(store::migration::of_tables(0, latest)), latest);
  EXPECT_TRUE(store::migration::of_tables(latest, latest).empty());
  ok("faust ls");
  EXPECT_EQ(sql("select count(*) from faust.migration where name like to_char(version, 'fm000') || "
                "'%.sql'"),
            std::to_string(latest));
}

TEST_F(Migration, RefusesAStoreThatIsNewer) {
  ok("faust ls");
  sql("insert into faust.migration values (999, 'future')");
  const auto refused = sh("faust submit -- true");
  EXPECT_EQ(refused.code, 4);
  EXPECT_THAT(refused.err, HasSubstr("the store is newer than this program"));
  EXPECT_EQ(sql("select count(*) from faust.job"), "0");
  sql("delete from faust.migration where version = 999");
}

TEST_F(Migration, NoTwoLocksShareAKey) {
  ok("faust ls");
  EXPECT_EQ(sql("select count(distinct key) from unnest(array[faust.environment_lock(), "
                "faust.cycle_lock(), faust.placement_lock(), faust.seating_lock(), "
                "faust.fs_lock(), faust.reader_lock()]) key"),
            "6");
}

TEST_F(Migration, PrivilegedRoutinesHaveAFixedSearchPath) {
  ok("faust ls");
  EXPECT_EQ(
      sql("select string_agg(proname, ' ') from pg_proc where pronamespace = 'faust'::regnamespace "
          "and (has_function_privilege('public', oid, 'execute')"
          " or prosecdef and not 'search_path=faust, pg_temp' = any (coalesce(proconfig, '{}')))"),
      "");
}

}  // namespace
}  // namespace faust::test
