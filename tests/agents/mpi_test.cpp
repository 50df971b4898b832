// Members are started by hand. To Open MPI, 127.0.0.2 is another machine.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include "advert/digest.hpp"
#include "advert/process.hpp"
#include "agents/cache/listening.hpp"
#include "agents/mpi/launch.hpp"
#include "agents/mpi/open_mpi.hpp"
#include "agents/mpi/rendezvous.hpp"
#include "framework/formats/text.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/scratch.hpp"
#include "tests/support/workbench.hpp"

namespace faust::test {
namespace {

namespace mpi = agent::mpi;
using words = std::vector<std::string>;

constexpr const char* near = "127.0.0.1";
constexpr const char* far = "127.0.0.2";

class Mpi : public scratch_test {
 protected:
  void SetUp() override {
    scratch_test::SetUp();
    set_variable("FAUST_AGENT", build_folder() / "bin/faust-agent");
    set_variable("OMPI_MCA_mpi_yield_when_idle", "1");
    set_variable("OMPI_MCA_pml", "ob1");
    set_variable("OMPI_MCA_btl_tcp_if_include", "lo");
    set_variable("OMPI_MCA_oob_tcp_if_include", "lo");
  }

  void TearDown() override {
    for (const auto& [name, process] : members_) signal_all(name, SIGTERM);
    for (const auto& [name, process] : members_) finish(name);
    scratch_test::TearDown();
  }

  [[nodiscard]] std::string key_of(const std::string& gang) const {
    return store::digest_of(folder().native() + gang);
  }

  /// The member, its host and its folder are named by gang and rank, as in "a0".
  void start(const std::string& gang, const words& peers, std::size_t rank, const words& command,
             words variables = {}) {
    words hosts;
    for (std::size_t n = 0; n < peers.size(); ++n) hosts.push_back(gang + std::to_string(n));
    const auto& name = hosts[rank];
    std::filesystem::create_directories(folder() / name);
    variables.insert(variables.end(), {"FAUST_RANK=" + std::to_string(rank), "FAUST_HOST=" + name,
                                       "FAUST_PEERS=" + formats::joined(peers, ","),
                                       "FAUST_PEER_HOSTS=" + formats::joined(hosts, ","),
                                       "FAUST_GANG_KEY=" + key_of(gang)});
    auto line = agent::mpi_command(command);
    line.insert(line.begin(),
                {"/bin/sh", "-c", R"(cd "$0"; echo $$ >pid; exec /usr/bin/setsid "$@" >out 2>err)",
                 folder() / name});
    members_[name] = mpi::child::run(line, variables, mpi::child::role::program);
  }

  void start_all(const std::string& gang, const words& peers, const words& command) {
    for (auto rank = peers.size(); rank-- > 0;) start(gang, peers, rank, command);
  }

  mpi::ending finish(const std::string& name) {
    std::optional<mpi::ending> end;
    auto& process = members_.at(name);
    eventually(name + " to end", [&] { return !process || (end = process.reap()); });
    return end.value_or(mpi::ending{-1});
  }

  /// To all its processes, as a shepherd does.
  void signal_all(const std::string& name, int number) {
    if (!members_.at(name)) return;
    const pid_t session = std::stoi(await(name + "/pid"));
    for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
      const std::string pid = entry.path().filename();
      if (formats::is_digits(pid) && ::getsid(std::stoi(pid)) == session)
        ::kill(std::stoi(pid), number);
    }
  }

  [[nodiscard]] std::string read(const std::string& file) const {
    return store::read_file(folder() / file).value_or("");
  }

  std::string await(const std::string& file) {
    eventually(file, [&] { return read(file).ends_with('\n'); });
    return read(file);
  }

 private:
  std::map<std::string, mpi::child> members_;
};

TEST_F(Mpi, TheHeatEquationEqualsTheSerialResultOnRanksInAnyOrderThoughAPortIsTaken) {
  const std::string heat = build_folder() / "examples/heat";
  ASSERT_TRUE(store::run_to_end({{heat, "--serial", folder() / "serial"}, {}, -1, -1, {}}));
  auto taken = agent::listen_for_peers(mpi::hub_port(key_of("a"), 0), true).socket;
  ::fcntl(taken.get(), F_SETFL, O_NONBLOCK);

  start_all("a", {near, far, far, near}, {heat, "plate"});
  eventually("rank 0 to write the plate", [&] {
    const store::descriptor turned_away(::accept(taken.get(), nullptr, nullptr));
    return !read("a0/plate").empty();
  });
  for (const auto* name : {"a0", "a1", "a2", "a3"})
    EXPECT_EQ(finish(name).code, 0) << read(name + std::string("/err"));
  EXPECT_TRUE(read("a0/plate") == read("serial"));
  EXPECT_THAT(read("a0/out"), HasSubstr("rank 2 ran on a2\nrank 3 ran on a3\n"));
}

TEST_F(Mpi, EachRankOfTwoGangsHasItsOwnFolderVariablesAndLogsAndTheArgumentsAsGiven) {
  const words command{
      "sh",
      "-c",
      R"(printf '[%s]' $OMPI_COMM_WORLD_RANK $FAUST_RANK "${PWD##*/}" "$@"; echo $FAUST_HOST >&2)",
      "sh",
      "-n",
      ":",
      "a 'b\" $c",
      ""};
  start_all("a", {near, far}, command);
  start_all("b", {near, near}, command);
  for (const std::string name : {"a0", "a1", "b0", "b1"}) {
    EXPECT_EQ(finish(name).code, 0);
    EXPECT_EQ(read(name + "/out"),
              fmt::format("[{0}][{0}][{1}][-n][:][a 'b\" $c][]", name[1], name));
    EXPECT_THAT(read(name + "/err"), HasSubstr(name + "\n"));
  }
  for (const auto* place : {mpi::for_files, mpi::for_shared_memory})
    EXPECT_FALSE(std::filesystem::exists(mpi::folder_stem({0, {}, {}, key_of("a")}, place) + "0"));
}

TEST_F(Mpi, ARankFailsWithItsOwnCodeOrSignalAndTheOthersAreToldWhich) {
  const auto failing = [](const std::string& how) {
    return words{"sh", "-c", "[ $FAUST_RANK = 1 ] && " + how + "; exec sleep 999"};
  };
  start_all("a", {near, far}, failing("exit 7"));
  start_all("b", {near, near}, failing("kill -SEGV $$"));
  EXPECT_EQ(finish("a1").code, 7);
  EXPECT_EQ(finish("b1").signal, SIGSEGV);
  eventually("the news", [&] {
    return read("a0/err").find("rank 1 on a1 ended with exit code 7") != std::string::npos &&
           read("b0/err").find("rank 1 on b1 was killed by SIGSEGV") != std::string::npos;
  });
}

TEST_F(Mpi, AProgramThatIsToldToStopEndsInItsOwnWay) {
  start_all("a", {near, near}, {"sh", "-c", "trap 'exit 3' TERM; sleep 999 & echo ready; wait"});
  await("a0/out");
  await("a1/out");
  signal_all("a0", SIGTERM);
  EXPECT_EQ(finish("a0").code, 3);
}

TEST_F(Mpi, AHostWithoutOpenMpiIsNamedWithTheWayOut) {
  start("a", {near}, 0, {"/bin/true"}, {"PATH=/nowhere"});
  start("b", {near, far}, 0, {"/bin/true"});
  start("b", {near, far}, 1, {"/bin/true"}, {"PATH=/nowhere"});
  for (const std::string name : {"a0", "b1"}) {
    EXPECT_NE(finish(name).code, 0);
    EXPECT_THAT(read(name + "/err"), AllOf(HasSubstr(name + " does not find Open MPI"),
                                           HasSubstr("--setup 'module load openmpi'")));
  }
}

TEST_F(Mpi, AMemberThatNeverComesIsNamed) {
  start("a", {near, far}, 0, {"true"}, {"FAUST_MPI_WAIT=10ms"});
  start("b", {near, far}, 1, {"true"}, {"FAUST_MPI_WAIT=10ms"});
  EXPECT_EQ(finish("a0").code, 1);
  EXPECT_THAT(read("a0/err"), HasSubstr("rank 1 on a1 did not join within"));
  EXPECT_EQ(finish("b1").code, 1);
  EXPECT_THAT(read("b1/err"), HasSubstr("rank 0 on b0 did not answer at 127.0.0.1 within"));
}

TEST(MpiDaemon, IsGivenOnlyTheAddressThatTheGangUses) {
  EXPECT_EQ(mpi::calling_only(R"(orted "1.0;tcp://172.17.0.1,10.0.0.1:4000" -x)", "10.0.0.1"),
            R"(orted "1.0;tcp://10.0.0.1:4000" -x)");
  EXPECT_EQ(mpi::calling_only(R"("a@0.0;tcp://172.17.0.1,10.0.0.1:4000:16,24")", "10.0.0.1"),
            R"("a@0.0;tcp://10.0.0.1:4000:24")");
  EXPECT_EQ(mpi::calling_only("tcp://10.0.0.11:4000", "10.0.0.1"), "tcp://10.0.0.11:4000");
}

}  // namespace
}  // namespace faust::test
