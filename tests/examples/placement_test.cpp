// The attributes at work on hosts that share no files.
#include <fmt/core.h>

#include "tests/support/cluster.hpp"
#include "tests/support/paths.hpp"

namespace faust::test {
namespace {

class LongPlacement : public cluster {
 protected:
  void bring_up(const std::string& elements) {
    for (const auto* host : {"a", "b", "c"}) add_host(host);
    write("hosts.xml", "<hosts>" + elements + "</hosts>");
    ok("faust up --cores 0 --hosts hosts.xml");
  }
};

TEST_F(LongPlacement, TheImageGraphGathersAsItsDataVolumeGrowsAndFilesGoAheadOfTheirTasks) {
  bring_up(
      R"(<host name="a" url="ssh://a" site="lab" cores="3" speed="1"/><host name="b" url="ssh://b" site="lab" cores="3" speed="1"/>
              <host name="c" url="ssh://c" site="lab" cores="3" speed="1"/><link from="lab" to="lab" bandwidth="20MB/s"/>)");
  const auto hosts_for = [&](const std::string& volume) {
    ok(
        fmt::format("DATA_VOLUME={0} mosaic-submit in{0} photo.png {0}.png; mosaic-collect in{0}; "
                    "mosaic-step compare photo.png {0}.png",
                    volume));
    return ok(fmt::format(
        R"(faust export --app in{} filter --json | grep -o '"host":"."' | sort -u | wc -l)",
        volume));
  };
  ok("mosaic-step sample photo.png");
  EXPECT_EQ(hosts_for("0.5GB"), "1");
  sql("delete from faust.lesson");
  EXPECT_EQ(hosts_for("1kB"), "3");

  close_gate_on("b");
  ok(R"(faust submit --on b -J gate --estimate 1m --shell -- 'flock -s ~/gate true'
        faust submit --on a -J make --estimate 1s --out big --shell -- 'head -c 2000000 /dev/urandom >big'
        faust submit --on b -J use --after make --after gate -- stat -c %s big)");
  eventually("the file to go ahead", [&] {
    return sql("select count(*) from faust.transfer where target = 'b' and bytes = 2000000") == "1";
  });
  open_gate_on("b");
  EXPECT_EQ(ok("faust wait -q use; faust logs use"), "2000000");
}

TEST_F(LongPlacement, TheHeatEquationOverMpiMovesCloseAsItsRatioGrowsAndEqualsTheSerialResult) {
  bring_up(
      R"(<host name="a" url="ssh://a" site="east" cores="2" speed="2"/><host name="b" url="ssh://b" site="west" cores="2" speed="2"/>
              <host name="c" url="ssh://c" site="east" cores="4" speed="1"/><link from="east" to="west" bandwidth="100Mbit/s"/>)");
  EXPECT_THAT(ok(fmt::format("'{}/examples/heat/run' \"$(command -v heat)\" 0.01 1",
                             source_folder().string())),
              testing::MatchesRegex(".* 0.01: equal to the serial result, on (a a b b|b b a a)\n"
                                    ".* 1: equal to the serial result, on c c c c"));

  EXPECT_EQ(
      sh(R"(faust run --mpi 3 --on a,b --shell -- 'echo "$OMPI_COMM_WORLD_RANK"; [ $FAUST_RANK = 2 ] && exit 7; sleep 999')")
          .code,
      1);
  EXPECT_EQ(shown("last.2", "exit_code") + ok("faust logs last.2"), "72");
  EXPECT_EQ(processes_on("a", "orted") + processes_on("b", "orted") + processes_on("a", "mpirun") +
                processes_on("b", "mpirun"),
            0);
  EXPECT_THAT(sh("faust run --mpi 2 --env PATH=/nowhere -- /bin/true").err,
              HasSubstr("module load openmpi"));
}

}  // namespace
}  // namespace faust::test
