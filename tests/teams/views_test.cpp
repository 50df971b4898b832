#include <nlohmann/json.hpp>
#include <regex>

#include "tests/support/paths.hpp"
#include "tests/support/team.hpp"

namespace faust::test {
namespace {

using namespace std::chrono_literals;

class Views : public team {
 protected:
  void SetUp() override {
    team::SetUp();
    reader_ = ok("faust uri --read-only");
  }

  std::string ask(const std::string& query) { return psql(reader_, query); }
  void await_answer(const std::string& query, const std::string& answer) {
    eventually(query + " to give " + answer, [&] { return ask(query) == answer; });
  }
  void use_the_store() {
    EXPECT_EQ(
        sh("faust run -J sweep --array 1-6 --shell -- 'echo row {} is bad >&2; exit $(({} % 3))'")
            .code,
        1);
    await_answer("select count(*) from events where kind = 'job_ended'", "1");
  }

  std::string reader_;
};

TEST_F(Views, PsqlFollowsARun) {
  close_gate();
  ok("faust up --cores 2; faust submit -J first --estimate 1h --array 10-30:10 -- flock -s gate "
     "echo {}; faust submit --after first -- false");
  await_answer("select string_agg(state || running || pending, ' ' order by job) from jobs",
               "running21 pending01");
  EXPECT_EQ(ask("select index, state, host is null from tasks where job = 1 order by 1"),
            "10|running|f\n20|running|f\n30|pending|t");
  EXPECT_EQ(ask("select running, busy_cores, state from hosts; select parent_job, child_job, kind, "
                "is_met from dependencies"),
            "2|2|up\n1|2|done|f");
  EXPECT_EQ(
      ask("select round(extract(epoch from expected_end - now()) / 3600) from jobs where job = 1"),
      "2");
  open_gate();
  await_answer("select string_agg(state, ' ' order by job) from jobs", "done failed");
  EXPECT_EQ(ask("select string_agg(stdout, '' order by index) from logs"), "10\n20\n30\n");
  EXPECT_EQ(ask("select job, cause, exit_code from failures"), "2|exit_code|1");
  EXPECT_EQ(ask("select count(*) from attempts a join tasks t using (part, position) where "
                "a.ended_at = t.ended_at and a.started_at < a.ended_at"),
            "4");
}

TEST_F(Views, GiveNoFinishingTimeWhereNothingTells) {
  close_gate();
  ok("faust submit -- flock -s gate true");
  await_answer("select state, expected_end from jobs", "running|");
}

TEST_F(Views, AgreeWithTheCommandOnEveryKindOfJob) {
  write("a.sub", "executable = /bin/true\nqueue 2\n");
  write("a.dag", "JOB a a.sub\nJOB b a.sub\nJOB c a.sub\nPARENT a CHILD b c\n");
  ok("faust up --cores 2; faust run a.dag; faust run a.sub; faust run --gang 2 -- true; squares; "
     "faust submit --hold --array 1-5 -- true;"
     "faust cancel last.2; faust submit -c 99 -- true; faust tuple put box k v; seq 3 | faust fs "
     "put - /d/n");
  const auto listed = nlohmann::json::parse(ok("faust ls --json"));
  EXPECT_GT(listed.size(), 6U);
  for (const auto& job : listed) {
    const auto id = job["id"].is_string() ? job["id"].get<std::string>() : job["id"].dump();
    EXPECT_EQ(ask("select state from jobs where job = " + id), job["state"]) << id;
    EXPECT_EQ(nlohmann::json::parse(ask("select json_object_agg(state, n) from (select state, "
                                        "count(*) n from tasks where job = " +
                                        id + " group by 1) t")),
              job["counts"])
        << id;
  }
  EXPECT_EQ(ask("select count(*) from dependencies where parent_job = 1 and child_job = 1"), "2");
  EXPECT_EQ(ask("select iterations, blocks = blocks_done from loops"), "1000|t");
  EXPECT_EQ(ask("select name, tuples from tuple_spaces; select path, size from files where not "
                "is_folder"),
            "box|1\n/d/n|6");
}

TEST_F(Views, AReaderSeesNothingElseAndChangesNothing) {
  ok("faust run --env A=hunter2 --key hunter2 --setup 'B=hunter2' -- true {} ::: hunter2; echo "
     "hunter2 >s; faust fs put s /f;"
     "faust tuple put box hunter2 hunter2; faust advert set /apps/a k=hunter2");
  EXPECT_EQ(ok("faust uri --read-only"), reader_);
  const auto everything =
      ask("select format('table %s;', viewname) from pg_views where schemaname = 'faust_views' "
          "\\gexec");
  EXPECT_THAT(everything, AllOf(HasSubstr("true {}"), Not(HasSubstr("hunter2")),
                                Not(HasSubstr("68756e74657232")), Not(HasSubstr("ERROR"))));
  for (const char* secret : {"select peer_key from faust.identity", "select id from faust.agent",
                             "select digest from faust.chunk", "select password from faust.reader"})
    EXPECT_THAT(everything, Not(HasSubstr(sql(secret)))) << secret;
  for (const std::string attempt :
       {"table faust.job", "select faust.tend()", "delete from applications",
        "update transfers set bytes = 0", "create table faust_views.t ()", "drop view jobs",
        "create role eve"})
    EXPECT_THAT(ask("set default_transaction_read_only = off; " + attempt),
                testing::ContainsRegex("permission denied|must be owner"))
        << attempt;
  EXPECT_THAT(sh("FAUST_STORE='" + reader_ + "' faust cancel 1").err, HasSubstr("a reader's"));
  ok("faust user rm " + ask("select current_user"));
  EXPECT_THAT(ask("table jobs"), HasSubstr("does not exist"));
}

TEST_F(Views, AReaderSeesNoMoreThanItsUser) {
  add("alice");
  add("wall", "--role reader");
  ok("faust run -- echo mine; echo 1 | faust fs put - /mine/f; " + as("alice") +
     "faust run -- echo hers");
  const std::string query =
      "select command, stdout from jobs join logs using (job) order by job; select count(*) from "
      "files";
  EXPECT_EQ(ask(query), "echo mine|mine\n\necho hers|hers\n\n2");
  EXPECT_EQ(psql(ok(as("alice") + "faust uri --read-only"), query), "|\necho hers|hers\n\n0");
  EXPECT_EQ(psql(uris_["wall"], query), "|\n|\n0");
  EXPECT_EQ(
      psql(
          uris_["wall"],
          "select from jobs where command::integer = 1; select from files where path::integer = 1"),
      "");
}

TEST_F(Views, AnyBytesBecomeText) {
  ok(R"(faust run -- printf 'a\0b\\000\xc3\xa9' >/dev/null; faust run -- printf '\xff' $'\xfe' >/dev/null; faust advert set /resources/$(hostname)/monitor load=1e999)");
  EXPECT_EQ(ask("select stdout from logs order by job"), "a b\\000é\n\\377");
  EXPECT_THAT(ask("table jobs; table hosts"), Not(HasSubstr("ERROR")));
}

TEST_F(Views, TheFeedHoldsBackWhatAnEarlierTransactionCouldStillPrecede) {
  store::connection slow(store::location::from_environment().uri());
  const auto run = [&](const char* statement) {
    slow.execute({statement, {}}, store::clock::now() + 60s);
  };
  run("begin");
  run("insert into faust.event (id, kind) select faust.next_event_id(event_base), 'slow' from "
      "faust.identity");
  ok("faust run -- true");
  EXPECT_EQ(ask("select count(*) from events"), "0");
  run("commit");
  await_answer("select string_agg(kind, ' ' order by id) from events where kind <> 'host_up'",
               "slow job_submitted attempt_ended job_ended");
}

TEST_F(Views, AClientThatResumesTheFeedMissesNothing) {
  ok("faust up --cores 2");
  start_agent("b", "--cores 2");
  start(
      "for n in 1 2 3; do (for m in $(seq 15); do faust submit --array 1-10 -- echo {}; done) & "
      "done >/dev/null; wait");
  store::connection link(reader_);
  std::string cursor = "0";
  std::map<std::string, std::int64_t> seen;
  eventually("all ends", [&] {
    const auto page = link.execute(
        {"select id, kind, coalesce(tasks, 1) from events where id > $1 order by id limit 7",
         {cursor}},
        store::clock::now() + 60s);
    for (int n = 0; n < page.size(); ++n) {
      auto event = page[n];
      cursor = event.text();
      const auto kind = event.text();
      seen[kind] += event.integer();
    }
    return seen["job_ended"] == 450 && seen["attempt_ended"] == 450;
  });
  EXPECT_EQ(seen["job_submitted"], 45);
}

TEST_F(Views, HistoryIsPrunedAsStatedAndUsageOutlivesIt) {
  use_the_store();
  ok("faust run -J parent -- true; faust submit --hold --after parent -- true");
  const std::string usage = "select attempts, round(core_seconds::numeric, 6) from usage";
  const auto used = ask(usage);
  EXPECT_THAT(used, testing::StartsWith("7|"));
  EXPECT_EQ(ok("faust retention"), "jobs are kept until `faust purge`\nevents are kept for 7d");
  ok("faust retention --jobs 1s");
  await_answer("select string_agg(job::text, ' ') from events where kind = 'job_purged'", "1");
  EXPECT_EQ(ask("select job from jobs order by 1"), "2\n3");
  EXPECT_EQ(ask(usage), used);
  const auto last = ask("select max(id) from events");
  ok("faust retention --jobs forever --events 1s");
  await_answer("select events_pruned_to, (select count(*) from events) from store", last + "|0");
}

TEST_F(Views, UsageCountsTheCoresThatEachAttemptHad) {
  ok("faust up --cores 3");
  EXPECT_EQ(sh("faust run --array 1-2 -- test -e mended").code, 1);
  ok("touch mended; faust retry 1.1; faust retry 1.2 -c 2; faust wait -q 1; faust edit 1 -c 3");
  EXPECT_EQ(sql("select round((select sum(core_seconds) from faust_views.usage)::numeric, 6) = "
                "round(sum(wall[1] * case when hi = 2 and generation = 1 then 2 else 1 end)"
                "::numeric, 6) from faust.attempt"),
            "t");
}

TEST_F(Views, S5_AReadersOpenTransactionIsEnded) {
  ok("faust up");
  store::connection idle(reader_);
  for (const char* statement : {"begin isolation level repeatable read", "select from jobs"})
    idle.execute({statement, {}}, store::clock::now() + 60s);
  await_answer("select count(*) from pg_stat_activity where usename = current_user", "1");
  EXPECT_THROW(idle.execute({"select from jobs", {}}, store::clock::now() + 60s),
               store::connection_lost);
}

TEST_F(Views, TheManualsQueriesAndGrafanasGiveRows) {
  use_the_store();
  const auto manual = read(source_folder() / "docs/views.md");
  const std::regex block("```sql\n([^`]*)```");
  std::vector<std::string> queries;
  for (std::sregex_iterator found(manual.begin(), manual.end(), block), end; found != end; ++found)
    queries.push_back((*found)[1]);
  EXPECT_GE(queries.size(), 5U);
  const auto board = nlohmann::json::parse(read(source_folder() / "dashboard/grafana.json"));
  for (const auto& panel : board["panels"]) {
    const auto query = std::regex_replace(panel["targets"][0]["rawSql"].get<std::string>(),
                                          std::regex(R"(\$__timeFilter\((\w+)\))"),
                                          "$1 between '2001-01-01T00:00:00Z' and now()");
    queries.push_back(
        std::regex_replace(query, std::regex(R"(\$__timeFrom\(\))"), "'2001-01-01T00:00:00Z'"));
  }
  sql("insert into faust.pool (name, host, system, partition, arguments, walltime, "
      "nodes_per_allocation, idle, request) "
      "select 'p', name, 'slurm', '', '{}', 60, 1, 60, 1 from faust.host");
  for (const auto& query : queries)
    EXPECT_THAT(ask(query), AllOf(Not(IsEmpty()), Not(HasSubstr("ERROR")))) << query;
  EXPECT_THAT(ask(queries.at(1)), HasSubstr("exit_code|1|2|"));
}

TEST_F(Views, TheManualNamesEveryColumn) {
  const auto manual = read(source_folder() / "docs/views.md");
  std::istringstream columns(
      ask("select table_name, column_name from information_schema.columns where table_schema = "
          "'faust_views' \\g (fieldsep=' ')"));
  int count = 0;
  for (std::string view, column; columns >> view >> column; ++count) {
    const auto row = manual.find("\n| `" + view + "` |");
    ASSERT_NE(row, std::string::npos) << view;
    EXPECT_THAT(manual.substr(row, manual.find('\n', row + 1) - row), HasSubstr("`" + column + "`"))
        << view;
  }
  EXPECT_GT(count, 200);
}

}  // namespace
}  // namespace faust::test
