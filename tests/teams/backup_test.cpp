#include "tests/support/team.hpp"

namespace faust::test {
namespace {

class Backup : public team {
 protected:
  void TearDown() override {
    ok(elsewhere_ + "faust down");
    team::TearDown();
  }

  const std::string elsewhere_ = "unset FAUST_STORE; export FAUST_HOME=$PWD/../elsewhere; ";
};

TEST_F(Backup, AStoreArrivesWholeOnAnotherServerAndGoesOn) {
  close_gate();
  add("alice");
  ok(R"(faust up --cores 2; faust run -J bytes --shell -- 'printf "a\0\377\n\\\\.\n"' >out
        squares; faust tuple put box k v; faust advert set /apps/a k=v; echo record | faust fs append /log
        faust submit -J running --shell -- 'flock -s gate echo $FAUST_ATTEMPT'; faust submit -J child --after running -- echo child)");
  await_state("running", "running");
  ok("faust backup b.gz; faust down");
  EXPECT_EQ(ok("stat -c %a b.gz"), "600");
  const std::string ended =
      "select * from faust_views.tasks where state = 'done' order by part, position; table "
      "faust_views.users order by 1";
  const auto before = psql("$FAUST_STORE", ended);
  const auto cursor = sql("select max(id) from faust.event");

  EXPECT_THAT(sh(elsewhere_ + "faust restore b.gz").err,
              HasSubstr("`faust user add " + role("alice") + "` makes it again"));
  const auto uri = ok(elsewhere_ + "faust uri");
  EXPECT_EQ(psql(uri, ended), before);
  open_gate();
  EXPECT_EQ(ok(elsewhere_ + "faust wait child >&2; faust logs running child; faust tuple get box "
                            "k; faust advert get /apps/a k; faust fs get /log -"),
            "2\nchild\nv\nv\nrecord");
  ok(elsewhere_ +
     "faust logs bytes | cmp - out; faust doctor; faust user "
     "add " +
     role("alice"));
  eventually("the feed to go on", [&] {
    return psql(uri, "select count(*) from faust_views.events where kind = 'job_ended' and id > " +
                         cursor) == "2";
  });
}

TEST_F(Backup, AnotherRoleCanRestoreItAndThenOwnsIt) {
  ok("faust run -J kept -- echo kept; faust backup b.gz; faust down");
  const auto copy = "copy_" + database();
  psql("$FAUST_STORE&user=postgres",
       fmt::format("create role {0} login; create database {0} owner {0}", copy));
  uris_["copy"] = ok("faust uri") + fmt::format("&user={0}&dbname={0}", copy);
  EXPECT_EQ(
      ok(as("copy") +
         "faust restore b.gz >&2; faust logs kept; faust run -- echo $(faust submit -- true)"),
      "kept\n2");
  EXPECT_THAT(sh(as("copy") + "faust uri --read-only").err,
              HasSubstr("Have the server's administrator run CREATE ROLE"));
}

TEST_F(Backup, AStoreInUseIsReplacedOnlyOnRequestAndThenKept) {
  ok("faust submit --hold -J saved -- true; faust backup b.gz");
  ok(elsewhere_ + "faust submit --hold -J there -- true");
  EXPECT_THAT(sh(elsewhere_ + "faust restore b.gz").err, HasSubstr("add --replace"));
  ok(elsewhere_ +
     "faust show there; faust restore --replace b.gz; faust show saved; test -d "
     "$FAUST_HOME/store.until-*/server/data");
  ok("faust submit --hold -J later -- true; faust restore --replace b.gz; faust show saved; ! "
     "faust show later");
}

TEST_F(Backup, GoingBackKeepsTheFeedRisingAndWhatCameLaterOnTheHosts) {
  ok("faust backup b.gz; faust run --array 1-30%1 -- true; seq 99999 | faust fs put - /later");
  const auto cursor = sql("select max(id) from faust.event");
  const auto chunk = sql("select digest from faust.chunk");
  ok("faust restore --replace b.gz; faust up");
  EXPECT_EQ(sql("select kind from faust.event where id > " + cursor + " order by id"),
            "store_restored");
  EXPECT_EQ(sql(fmt::format("select faust.cache_standings('{}', '[\"{}\"]')", store::machine_name(),
                            chunk)),
            "spare");
}

TEST_F(Backup, ADamagedFileChangesNothingAndNoOtherFileIsOverwritten) {
  ok(R"(faust run --array 1-50 -- echo {} >/dev/null; faust backup b.gz; faust backup b.gz; echo thesis >text
        head -c -9 b.gz >short; cp b.gz flipped; printf xyzw | dd of=flipped bs=1 seek=$(($(stat -c %s b.gz) - 8)) conv=notrunc
        zcat b.gz >plain; sed 's/^schema .*/schema 999/' plain >later; sed 's/$/\r/' plain >crlf; sed 's/$/ /' plain >padded; sed '/^table span/a nonsense' plain >rows)");
  for (const auto& [file, cause] :
       std::map<std::string, std::string>{{"short", "ends early"},
                                          {"flipped", "checksum is wrong"},
                                          {"later", "from a later FAUST"},
                                          {"crlf", "line ends"},
                                          {"padded", "spaces were added"},
                                          {"rows", "nothing was changed"},
                                          {"text", "is no backup"},
                                          {"none", "cannot read none"},
                                          {".", "is no backup"}})
    EXPECT_THAT(sh("faust restore --replace " + file).err, HasSubstr(cause)) << file;
  EXPECT_EQ(shown("1", "counts/done"), "50");
  EXPECT_THAT(sh("faust backup text").err, HasSubstr("is no backup"));
  EXPECT_EQ(read("text"), "thesis\n");
  ok("faust restore --replace plain");
}

}  // namespace
}  // namespace faust::test
