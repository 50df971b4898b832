// What the database refuses, whatever program asks.
#include "advert/digest.hpp"
#include "framework/data/peer_client.hpp"
#include "tests/support/team.hpp"

namespace faust::test {
namespace {

class Rights : public team {
 protected:
  void SetUp() override {
    team::SetUp();
    add("alice");
    add("bob");
  }

  std::string by(const std::string& who, const std::string& statements) {
    return psql(uris_.at(who), statements);
  }
  std::string host_of(const std::string& who) {
    return sql("select name from faust.host where owner = '" + role(who) + "'");
  }
};

TEST_F(Rights, NoRoutineReadsOrChangesAnothersJob) {
  ok(as("alice") +
     "faust run --env SECRET=x --out made --shell -- 'echo $SECRET | tee made'; faust submit "
     "--hold -- true");
  ok(as("bob") + "faust submit --hold -- true");
  // Every routine that takes a job's id, and a null for all else.
  const auto calls = sql(R"(
    select string_agg(format('select faust.%s(%s);', proname, (
      select string_agg(case when name in ('job_id', 'leader_id') then '1' else 'null' end, ', ' order by n)
      from unnest(proargnames[:pronargs]) with ordinality a(name, n))), e'\n')
    from pg_proc where pronamespace = 'faust'::regnamespace and prosecdef and proargnames[1] in ('job_id', 'leader_id')
      and prosrc !~ 'user_of\(job_id|current_step\(|= session_user')");
  write("calls", calls + "\n");
  EXPECT_GT(std::stoi(ok("wc -l <calls")), 20);
  write("said", by("bob", calls) + "\n");
  EXPECT_EQ(ok("grep -c 'job 1 belongs to the user alice' said"), ok("wc -l <calls"))
      << read("said");

  const auto control = [](const std::string& request) {
    return "select faust.change_v1(gen_random_uuid(), false, 'control', '" + request + "', null)";
  };
  for (
      const auto& attack : std::vector<std::string>{
          R"(select faust.count_tasks('[{"job": 1, "lo": 0, "hi": 1}]'))",
          R"(select faust.await('[{"job": 2, "lo": 0, "hi": 1}]', 1))",
          R"(select faust.direct('[{"job": 2, "lo": 0, "hi": 1, "lane": "nowhere"}]'))",
          control(R"({"action": "cancel", "tasks": [{"job": 2, "lo": 0, "hi": 1}]})"),
          control(R"({"action": "purge", "tasks": [{"job": 1, "lo": 0, "hi": 1}]})"),
          control(
              R"({"action": "edit", "tasks": [{"job": 3, "lo": 0, "hi": 1}], "changes": {"parents": [{"parent": 1, "lo": -1, "hi": 1, "shift": 0, "kind": "done"}]}})")})
    EXPECT_THAT(by("bob", attack), HasSubstr("belongs to the user alice")) << attack;
  EXPECT_THAT(by("bob", "select * from faust.environment"), HasSubstr("permission denied"));
  EXPECT_EQ(by("bob", "select faust.read_environment(" +
                          sql("select added_environment from faust.job where id = 1") + ")"),
            "");
  EXPECT_EQ(by("bob",
               "select state, command, (select stdout from faust_views.logs) from faust_views.jobs "
               "where job = 1"),
            "done||");
}

TEST_F(Rights, ASubmissionCannotBorrowAnothersNeedsEnvironmentOrFiles) {
  ok(as("alice") + "faust run --env SECRET=x -- true");
  ok(as("bob") + "faust submit --hold -- true");
  const auto submit = [&](const std::string& changes, const std::string& more,
                          const char* operation = "submit", const std::string& others = "null") {
    const auto request = sql(
        fmt::format("select jsonb_build_object('application', own.application, 'environments', "
                    "array[own.environment], 'job', to_jsonb(own) || "
                    "jsonb_build_object('id', null, 'leader', -1 {})) || jsonb_build_object({}) "
                    "from faust.job own, faust.job hers where own.id = 2 and hers.id = 1",
                    changes, more));
    return by("bob", fmt::format("select faust.change_v1(gen_random_uuid(), false, '{}', '{}', {})",
                                 operation, request, others));
  };
  EXPECT_EQ(submit("", ""), "[[3,3,0,false,false]]");
  const auto her_environment = sql("select added_environment from faust.job where id = 1");
  EXPECT_THAT(submit("", "", "submit",
                     fmt::format(R"(array['[{{"environment":{}}}]'::bytea])", her_environment)),
              HasSubstr("only its submitter's own"));
  for (const char* changes :
       {", 'class', hers.class", ", 'added_environment', hers.added_environment",
        ", 'environment', hers.added_environment"}) {
    for (const char* operation : {"submit", "push"})
      EXPECT_THAT(submit(changes, "", operation), HasSubstr("only its submitter's own")) << changes;
  }
  EXPECT_THAT(submit("", "'application', hers.application"), HasSubstr("only its submitter's own"));
  EXPECT_THAT(submit(", 'caller', 1", ""), HasSubstr("belongs to the user alice"));
  EXPECT_THAT(
      submit(
          "",
          R"('edges', '[{"parent": 1, "child": -1, "lo": -1, "hi": 1, "shift": 0, "kind": "done"}]'::jsonb)"),
      HasSubstr("belongs to the user alice"));
}

TEST_F(Rights, NoRoutineActsAsAnothersHostOrAgent) {
  ok(as("alice") + "faust up");
  const auto calls = sql(fmt::format(R"(
    select string_agg(format('select faust.%s(%s);', proname, (
      select string_agg(case when name = 'agent_id' then (select id::text from faust.agent)
                             when name in ('host_name', 'holder', 'receiver', 'target_name') then quote_literal('{}') else 'null' end, ', ' order by n)
      from unnest(proargnames[:pronargs]) with ordinality a(name, n))), e'\n')
    from pg_proc where pronamespace = 'faust'::regnamespace and prosecdef
      and proargnames[:pronargs] && '{{agent_id,host_name,holder,receiver,target_name}}'
      and proname !~ '^(exchange.*|read_samples|read_pools|is_copy_on|take_parcel|forget_copy|doubt_copy|post_errand)$')",
                                     host_of("alice")));
  write("calls", calls + "\n");
  EXPECT_GT(std::stoi(ok("wc -l <calls")), 20);
  write("said", by("bob", calls) + "\n");
  EXPECT_EQ(ok("grep -c 'belongs to the user alice' said"), ok("wc -l <calls")) << read("said");
  EXPECT_EQ(by("bob", "select faust.exchange_v1(" + sql("select id from faust.agent") +
                          ", 1e9::bigint, 0, null, null)"),
            R"({"status":"unknown"})");
}

TEST_F(Rights, AnAgentCannotTakeOrEndWhatItIsNotGiven) {
  ok(as("alice") + "faust up --cores 0; faust submit -- true; faust submit --gang 2 -- true");
  by("bob",
     R"(select faust.register(7, '{"name": "b", "machine": "m", "folder": "\\x2f", "cores": 8, "memory": 0, "gpus": 0,
                 "resources": {}, "lease": 60, "is_remote": true, "facts": {}, "shares": true}');
               select faust.seat_gangs('[{"gang": 2, "hosts": ["b", "b"], "peers": ["a", "a"], "start": 0}]'))");
  EXPECT_THAT(by("bob", R"(select faust.exchange_v1(7, 1, 0,
                    '{"jobs": [1], "started": [{"job": 1, "position": 0, "generation": 0, "number": 1, "started_ago": 0}],
                      "ended": [{"job": 1, "lo": 0, "hi": 1, "generation": 0, "number": 1, "cause": "success", "started_ago": [0]}]}',
                    '{"cores": 8, "memory": 0, "gpus": 0, "resources": {}, "suspects": 1, "reserve": 0, "environments": []}'))"),
              HasSubstr(R"("work":[])"));
  EXPECT_EQ(sql("select string_agg(distinct state::text, ' ') || (select count(*) from faust.seat) "
                "from faust.span"),
            "ready0");
}

TEST_F(Rights, WorkInANotificationCountsOnlyFromTheStore) {
  ok(as("alice") + "faust run -- true; faust submit --hold -- touch forged; true");
  const auto item =
      sql("select "
          "format('{\"after_exchange\":999999,\"work\":[{\"grants\":[[0,1,0,1,\"reserved\",false]],"
          "\"class\":[%s,1,0,0,{},false,false],"
          "\"job\":%s,\"parameters\":null,\"after\":0}]}', class, faust.launch_of(j)) from "
          "faust.job j where id = 2");
  const auto notify = [&](const std::string& key) {
    by("bob", fmt::format("select pg_notify('faust_{}', '{}{}')", sql("select id from faust.agent"),
                          store::digest_of(item + key), item));
  };
  notify("a guess");
  ok(as("alice") + "faust run -- true; test ! -e forged");
  notify(sql("select push_key from faust.agent"));
  eventually("the same work, with the key", [&] { return std::filesystem::exists("forged"); });
}

TEST_F(Rights, AHostsFilesAreNotToBeHadByTheirPaths) {
  struct known_key : data::routes {
    std::string peer_key() override { return key; }
    [[nodiscard]] std::chrono::milliseconds patience() const override {
      return std::chrono::seconds(20);
    }
    std::string key;
  } routes;
  write("private", "secret");
  ok(as("alice") + "faust run -- seq 100000 >/dev/null");
  const auto host = host_of("alice");
  const auto logs = folder() / "alice/agents" / ok("ls ../alice/agents") / "output";
  for (const auto& path : {folder() / "work/private", logs / ok("ls " + logs.native()),
                           logs / "2./../../../../../work/private"}) {
    EXPECT_THAT(by("bob", fmt::format("select faust.take_parcel(1, '{}', '', '{}', 0, 6, 6, 1)",
                                      host, path.native())),
                testing::AnyOf(HasSubstr("not yours to read"), HasSubstr("belongs to the user")))
        << path;
  }

  // An agent listens once there is a host on another machine.
  by("bob",
     R"(select faust.register(7, '{"name": "b", "machine": "m", "folder": "\\x2f", "cores": 0, "memory": 0, "gpus": 0,
                 "resources": {}, "lease": 60, "is_remote": true, "facts": {}}'))");
  const auto endpoint = [&] {
    return sql("select endpoint from faust.host where name = '" + host + "'");
  };
  eventually("its endpoint", [&] { return !endpoint().empty(); });
  routes.key = by("bob", "select key from faust.read_company('b')");
  EXPECT_THAT(refusal_of<store::file_is_gone>([&] {
                data::peer_client(routes).read(host, endpoint(),
                                               {std::string(64, 'a'), folder() / "work/private"}, 0,
                                               6, [](auto) {});
              }),
              HasSubstr("no such file"));
}

TEST_F(Rights, NoFileIsRecordedOnAHostThatIsYetToCome) {
  EXPECT_THAT(
      by("bob",
         R"(select faust.intern_listings('[{"listing": 1, "files": [{"name": "\\x61", "mode": 0, "size": 6, "digest": "d", "path": "\\x2f61"}]}]', 'later'))"),
      HasSubstr("the host later is not yours"));
}

TEST_F(Rights, SeeingAReplicatedFileIsNotReadingItAndReadingIsNotWriting) {
  ok(as("alice") +
     "echo hers | faust fs append /note; echo hers | faust fs put - /open/f; faust fs access /open "
     "'*=read'");
  ok(as("bob") + "faust up");
  EXPECT_EQ(by("bob",
               "select x.* from faust.list_entries(null, '/', 1, '', '', 9) e, "
               "faust.read_extents(json_build_array(json_build_array(e.edition, 0, e.size))) x"),
            "");
  EXPECT_THAT(
      by("bob", fmt::format(
                    "select edition from faust.list_entries(null, '/open/f', 0, '', '', 1) \\gset\n"
                    "select faust.open_file(null, :edition, '/open/f'); select "
                    "faust.add_chunk(:edition, '/b', 5, 'd', 1, null, '{}', true)",
                    host_of("bob"))),
      HasSubstr("the lease on fs:/b"));
}

TEST_F(Rights, AGangIsSeatedOnlyWhereItMayRunAndAtItsHostsAddresses) {
  add("lab", "--role agent");
  close_gate();
  ok(as("lab") + "faust up --cores 2; " + as("alice") +
     "faust up --cores 0; faust submit --gang 2 --on $(cat $FAUST_HOME/agents/*/host) -- true;"
     "faust submit --gang 2 --requirements false -- true");
  for (const auto& [gang, peer] : {std::pair{1, "127.0.0.1"}, {2, "127.0.0.9"}}) {
    by("bob",
       fmt::format(
           R"(select faust.seat_gangs('[{{"gang": {0}, "hosts": ["{1}", "{1}"], "peers": ["{2}", "{2}"], "start": 0}}]'))",
           gang, host_of("lab"), peer));
    EXPECT_EQ(sql("select count(*) from faust.gang where hosts is not null"), "0") << gang;
  }
  ok(as("alice") + "faust run --gang 2 -- true");
}

TEST_F(Rights, AUsersLoginStaysOffASharedHostAndMayChangeItsPassword) {
  add("lab", "--role agent");
  ok(as("lab") + "faust up; " + as("alice") + "faust up --cores 0; faust doctor");
  EXPECT_EQ(
      ok(as("alice") +
         R"(KEPT='a\000é' PGPASSWORD=x faust run --shell -- 'printenv KEPT; env | grep -cE "^(FAUST_STORE|PGPASSWORD)=" || true')"),
      "a\\000é\n0");
  EXPECT_THAT(ok(as("alice") + "FAUST_STORE=\"$FAUST_STORE&password=new\" faust up"),
              HasSubstr(host_of("alice") + " is up: 0 cores"));
}

TEST_F(Rights, AHostIsSharedOnlyIfBothSidesAgree) {
  ok("faust up; " + as("alice") + "faust up --cores 0; faust submit -- printenv FAUST_HOST");
  const auto offer = sh(as("bob") + "faust up --share true; faust run -- true");
  EXPECT_THAT(offer.err, AllOf(HasSubstr("can reach each other's running jobs"),
                               HasSubstr("faust user trust bob")));
  EXPECT_THAT(ok("faust run -- true; " + as("alice") + "faust why 1"),
              HasSubstr("no other host is shared with you"));
  EXPECT_EQ(ok(as("alice") + "faust user trust " + role("bob") +
               " >/dev/null; faust wait 1 >&2; faust logs 1"),
            host_of("bob"));
  ok(as("alice") + "faust user trust --undo " + role("bob") + "; faust submit -- true");
  ok(as("bob") + "faust run -- true");
  EXPECT_EQ(shown("4"), "pending");
  EXPECT_THAT(by("bob", "select faust.read_tasks(1, 0, 1, 1, null)"),
              HasSubstr("belongs to the user alice"));
}

TEST_F(Rights, AnAgentsLoginServesAllReachesOnlyWhomItRunsForAndCanBeRevoked) {
  close_gate();
  add("lab", "--role agent");
  EXPECT_THAT(sh(as("lab") + "faust up --cores 2").err,
              HasSubstr("can reach each other's running jobs"));
  ok(as("alice") + "faust up --cores 0; faust tuple put box k hers");
  EXPECT_EQ(ok(as("alice") + "faust run -- faust tuple read box k"), "hers");
  EXPECT_THAT(ok(as("alice") + "queens 6; seq 9 >n; faust mapreduce --in n --out o --mapper cat "
                               "--reducer 'wc -l' >&2; cat o/part-*"),
              testing::EndsWith("9"));
  EXPECT_THAT(by("lab", "select faust.read_tasks(1, 0, 1, 1, null)"),
              HasSubstr("belongs to the user alice"));
  EXPECT_THAT(sh(as("lab") + "faust user add eve").err, HasSubstr("only an administrator"));
  EXPECT_EQ(sql("select bool_and(only_shared) from faust.job j join faust.class c on c.id = "
                "j.class where caller is not null"),
            "t")
      << "what it submits for her must keep off her own machine";

  ok(as("alice") + "faust submit -J moved --shell -- 'echo $$ >>pids; exec flock -s gate true'");
  const auto task = await_pids("pids", 1);
  ok("faust user rm " + role("lab"));
  await_gone(task);
  EXPECT_EQ(sh(as("lab") + "faust ls").code, 4);
  open_gate();
  ok(as("alice") + "faust up --cores 1; faust wait moved");
}

TEST_F(Rights, AnAdministratorManagesUsersAndJobsButCannotBackUp) {
  add("root", "--role administrator");
  ok(as("alice") + "faust submit --hold -- true");
  EXPECT_EQ(ok(as("root") + "faust cancel 1"), "canceled 1 task");
  ok(as("root") + "faust user priority " + role("bob") +
     " 2; faust retention --jobs 30d; faust user rm " + role("bob"));
  EXPECT_THAT(sh(as("root") + "faust backup b.gz").err, HasSubstr("who made this store"));
  for (const char* command : {"user rm faust", "user priority faust 9", "retention --jobs 1s"})
    EXPECT_THAT(sh(as("alice") + "faust " + command).err, HasSubstr("only an administrator"))
        << command;
}

}  // namespace
}  // namespace faust::test
