#include <fmt/core.h>
#include <sys/statvfs.h>

#include <atomic>
#include <condition_variable>
#include <csignal>
#include <future>

#include "advert/descriptor.hpp"
#include "advert/process.hpp"
#include "agents/monitor/commands.hpp"
#include "agents/monitor/inspection.hpp"
#include "agents/monitor/machine.hpp"
#include "agents/monitor/network.hpp"
#include "agents/monitor/sampler.hpp"
#include "agents/monitor/speed.hpp"
#include "agents/monitor/timetable.hpp"
#include "framework/data/folder_mark.hpp"
#include "hostfiles/host_file.hpp"
#include "tests/support/expectations.hpp"
#include "tests/support/scratch.hpp"

namespace faust::test {
namespace {

using namespace agent;
using namespace std::chrono_literals;
using testing::Contains;
using testing::Key;
using testing::MatchesRegex;
using testing::Pair;

hostfiles::host described(const std::string& attributes, const std::string& children = "") {
  return hostfiles::parse_host_file(
             fmt::format("<host name='a' {}>{}</host>", attributes, children), "hosts")
      .hosts.at(0);
}

std::string probed(const std::string& measure, const std::string& command,
                   const std::string& attributes = "") {
  return fmt::format("<directory name='d' path='~' {}><probe measures='{}'>{}</probe></directory>",
                     attributes, measure, command);
}

class Monitor : public scratch_test {
 protected:
  void SetUp() override {
    scratch_test::SetUp();
    set_variable("PATH", fmt::format("{}/bin:/usr/bin:/bin", folder().string()));
    set_variable("CUDA_VISIBLE_DEVICES", "");
    fake("sinfo", "exit 1");
  }

  void TearDown() override {
    stop();
    scratch_test::TearDown();
  }

  void fake(const std::string& program, const std::string& code) {
    std::filesystem::permissions(write("bin/" + program, "#!/bin/sh\n" + code + "\n"),
                                 std::filesystem::perms::owner_all);
  }

  std::function<void()> on_sample() {
    return [this] {
      const std::lock_guard lock(mutex_);
      sampled_.notify_all();
    };
  }

  void start(const hostfiles::host& description, std::chrono::milliseconds patience = 10s) {
    sampler_ = std::make_unique<sampler>(description, folder(), on_sample(), patience);
  }
  void stop() { sampler_.reset(); }
  [[nodiscard]] const sampler& current() const { return *sampler_; }

  // Looks only when told of a sample, so a missing callback fails too.
  template <class Source, class Matcher>
  readings await_from(const Source& source, const Matcher& wanted) {
    std::unique_lock lock(mutex_);
    readings seen;
    while (!testing::Value(seen = source.latest(), wanted)) {
      if (sampled_.wait_for(lock, 20s) == std::cv_status::timeout)
        throw std::runtime_error("no such sample; the last was " + testing::PrintToString(seen));
    }
    return seen;
  }
  readings await(const std::string& name, const testing::Matcher<std::string>& value = testing::_) {
    return await_from(*sampler_, Contains(Pair(name, value)));
  }

  [[nodiscard]] pid_t pid_in(const std::string& file) const {
    return std::stoi(store::read_file(folder() / file).value_or(""));
  }

 private:
  std::mutex mutex_;
  std::condition_variable sampled_;
  std::unique_ptr<sampler> sampler_;
};

TEST_F(Monitor, TheFirstRoundIsAtOnceAndHasEverything) {
  start(described("speed='1.5' interval='1h'",
                  "<directory name='d' path='~/bin' shared='nfs'/>"
                  "<directory name='gone' path='~/gone'/>"));
  for (const char* name :
       {"load", "directory.d.mark", "directory.gone.problem", "directory.agent.mark"})
    await(name);
  auto sample = await("directory.home.mark");
  for (const char* name : {"load", "memory_available", "network_received_rate", "network_sent_rate",
                           "directory.agent.space_used", "directory.d.space_used"})
    EXPECT_THAT(sample[name], MatchesRegex("[0-9.]+")) << name;
  struct statvfs space {};
  ASSERT_EQ(::statvfs(folder().c_str(), &space), 0);
  EXPECT_EQ(sample["directory.d.space_total"], std::to_string(space.f_blocks * space.f_frsize));
  EXPECT_EQ(sample["directory.d.path"], folder() / "bin");
  EXPECT_EQ(sample["directory.d.mark"], data::mark_of(folder() / "bin"));
  EXPECT_EQ(sample["directory.d.shared"], "nfs");
  EXPECT_THAT(sample["directory.gone.problem"], HasSubstr("gone does not exist"));
  EXPECT_EQ(sample["speed"], "1.5");
}

TEST_F(Monitor, SpeedIsMeasuredOnceAndRemembered) {
  const auto began = std::chrono::steady_clock::now();
  start(described(""));
  const double speed = std::stod(await("speed")["speed"]);
  EXPECT_GE(std::chrono::steady_clock::now() - began, 1s);
  EXPECT_TRUE(speed > 0.05 && speed < 20) << speed;
  EXPECT_EQ(remembered_speed(folder()), speed);
  stop();
  remember_speed(folder(), 77);
  start(described(""));
  EXPECT_EQ(await("speed")["speed"], "77");
  write("speed", "77 another processor\n");
  EXPECT_EQ(remembered_speed(folder()), std::nullopt);
}

TEST_F(Monitor, ProbesRunInTheirDirectoryAndOverride) {
  write("size", " 1.5\n");
  start(described("", R"(<directory name="home" path="~">
      <probe measures="space_total">cat size</probe>
      <probe measures="quota_total">echo 0</probe><probe measures="quota_used">echo 5</probe>
    </directory><queue name="q"><probe measures="nodes_busy">echo 12</probe></queue>)"));
  const auto sample =
      await_from(current(), AllOf(Contains(Pair("queue.q.nodes_busy", "12")),
                                  Contains(Pair("directory.home.space_total", "1572864")),
                                  Not(Contains(Key("directory.home.quota_used")))));
  EXPECT_THAT(sample, Not(Contains(Key("directory.home.quota_total"))));
}

TEST_F(Monitor, AFailingProbeFallsBackUntilItWorksAgain) {
  start(described("interval='1h'", probed("space_total", "cat size", "interval='100ms'")));
  await("directory.d.mark");
  await("directory.home.mark");
  auto sample = await("directory.d.problem", HasSubstr("exited with 1 (cat: size: No such file"));
  EXPECT_EQ(sample["directory.d.space_total"], sample["directory.home.space_total"]);
  store::write_file(folder() / "size", "lots");
  await("directory.d.problem", HasSubstr(R"(printed "lots")"));
  store::write_file(folder() / "size", "2");
  EXPECT_THAT(await("directory.d.space_total", "2097152"),
              Not(Contains(Key("directory.d.problem"))));
}

TEST_F(Monitor, EachDirectoryAndQueueKeepsItsOwnInterval) {
  start(described("interval='1h'",
                  probed("space_used", "echo >>slow; wc -l &lt;slow") +
                      "<queue name='q' interval='100ms'><probe measures='nodes_busy'>"
                      "echo >>~/fast; wc -l &lt;~/fast</probe></queue>"));
  const auto thrice =
      testing::ResultOf([](const std::string& n) { return std::stoi(n); }, testing::Ge(3));
  await("directory.d.space_used", "1048576");
  EXPECT_EQ(await("queue.q.nodes_busy", thrice)["directory.d.space_used"], "1048576");
}

TEST_F(Monitor, AHangingProbeIsKilledWithItsChildren) {
  start(described("", probed("space_used", "sleep 600 &amp; echo $! >child; wait")), 1s);
  auto sample = await("directory.d.problem", HasSubstr("did not end within 1s"));
  EXPECT_THAT(sample["directory.d.space_used"], MatchesRegex("[0-9]+"));
  EXPECT_TRUE(store::wait_until_gone(pid_in("child"), 10s));
}

TEST_F(Monitor, AHangingProbeDelaysNothingAndEndsWithTheSampler) {
  start(described("", probed("space_used", "echo $$ >draft; mv draft probe; exec sleep 600") +
                          "<queue name='q' interval='100ms'><probe measures='nodes_busy'>"
                          "cat ~/probe</probe></queue>"),
        1h);
  await("queue.q.nodes_busy");
  EXPECT_TRUE(store::is_alive(pid_in("probe")));
  stop();
  EXPECT_TRUE(store::wait_until_gone(pid_in("probe"), 10s));
}

TEST_F(Monitor, AHungMountIsReportedAndNotTriedAgainMeanwhile) {
  std::promise<void> server;
  const auto tries = std::make_shared<std::atomic<int>>(0);
  const auto hung = [tries, back = server.get_future().share()] {
    ++*tries;
    back.wait();
    return readings{{"space", "1"}};
  };
  const auto healthy = [] { return readings{{"space", "2"}}; };
  const auto rounds = std::make_shared<timetable>(
      std::vector<chore>{{"a.", hung, 10ms, {}, "no answer"}, {"b.", healthy, 1h}}, on_sample(),
      300ms);
  rounds->start();
  await_from(*rounds, ElementsAre(Pair("a.problem", "no answer"), Pair("b.space", "2")));
  EXPECT_EQ(*tries, 1);
  server.set_value();
  await_from(*rounds, ElementsAre(Pair("a.space", "1"), Pair("b.space", "2")));
  rounds->stop();
}

TEST_F(Monitor, CommandsGetOrdinarySignalsAndBoundedOutput) {
  command_runner runner(10s);
  const auto before = std::signal(SIGUSR1, SIG_IGN);
  EXPECT_EQ(refusal_of<error>([&] { runner.output_of("kill -USR1 $$"); }), "was killed by SIGUSR1");
  std::signal(SIGUSR1, before);
  EXPECT_EQ(refusal_of<error>([&] { runner.output_of("yes"); }), "printed more than 256 KiB");
  EXPECT_EQ(runner.output_of("sleep 600 & echo 1"), "1\n");
}

TEST_F(Monitor, GpusComeFromNvidiaSmiIfThereAreAny) {
  fake("nvidia-smi",
       "touch ~/asked; echo '0, 35, 1024, 81920, NVIDIA A100, PCIe'\n"
       "echo '1, [N/A], 0, 4096, Quadro'");
  start(described("", probed("space_used", "echo 1")));
  await("directory.d.space_used", "1048576");
  EXPECT_FALSE(std::filesystem::exists(folder() / "asked"));
  stop();
  set_variable("CUDA_VISIBLE_DEVICES", "0,1");
  start(described(""));
  auto sample = await("gpu.1.name", "Quadro");
  EXPECT_THAT(sample, Not(Contains(Key("gpu.1.utilisation"))));
  EXPECT_EQ(sample["gpu.0.name"], "NVIDIA A100, PCIe");
  EXPECT_EQ(sample["gpu.0.utilisation"], "35");
  EXPECT_EQ(sample["gpu.0.memory_used"], "1073741824");
  EXPECT_EQ(sample["gpu.0.memory_total"], "85899345920");
}

TEST_F(Monitor, NetworkRatesLeaveOutLoopbackAndNewInterfaces) {
  const auto row = [](const char* name, int received, int sent) {
    return fmt::format("  {}:{} 1 0 0 0 0 0 0 {} 1 0 0 0 0 0 0\n", name, received, sent);
  };
  network_meter meter;
  const auto now = std::chrono::steady_clock::now();
  meter.rates("Inter-| Receive\n" + row("lo", 0, 0) + row("eth0", 100, 100) + row("tun0", 900, 900),
              now);
  EXPECT_THAT(meter.rates(row("lo", 999, 999) + row("eth0", 2100, 500) + row("tun0", 1, 1) +
                              row("eth1", 50, 50),
                          now + 2s),
              ElementsAre(Pair("network_received_rate", "1000"), Pair("network_sent_rate", "200")));
}

TEST_F(Monitor, WhatCannotWorkIsAProblem) {
  const auto verdict = check_fit(
      described("gpus='2' memory='900TB'",
                "<directory name='a' path='~/gone'/><directory name='b' path='~/bin/sinfo'/>"),
      true);
  EXPECT_THAT(
      verdict.problems,
      ElementsAre(HasSubstr("memory is 900TB"), HasSubstr("gpus is 2, but this machine offers 0"),
                  HasSubstr("gone, does not exist"), HasSubstr("sinfo, is not a folder")));
  hostfiles::host crowded;
  crowded.cores = 64 * static_cast<int>(::sysconf(_SC_NPROCESSORS_ONLN)) + 1;
  EXPECT_THAT(check_fit(crowded, false).problems, ElementsAre(HasSubstr("lower it")));
}

TEST_F(Monitor, OvercommitmentAndFailingProbesAreNotes) {
  auto description = described("gpus='2,5'", probed("space_used", "touch tried; exit 3"));
  description.cores = usable_cores() + 1;
  description.memory = physical_memory() * 2;
  const auto verdict = check_fit(description, false);
  EXPECT_THAT(verdict.problems, IsEmpty());
  EXPECT_THAT(verdict.notes, ElementsAre(HasSubstr("share them"), HasSubstr("may swap")));
  EXPECT_FALSE(std::filesystem::exists(folder() / "tried"));
  EXPECT_THAT(check_fit(description, true).notes,
              Contains(HasSubstr(R"(the space_used probe of the directory "d" exited with 3)")));
}

TEST_F(Monitor, AMachinesDescriptionFitsItAndCanBeSaved) {
  for (const auto* program : {"sinfo", "qconf"}) fake(program, "exit 1");
  EXPECT_THAT(describe_machine().queues, IsEmpty());
  fake("sinfo",
       R"(printf '%s\n' 'PARTITION|' 'debug|0/2/0/2|4|9|30:00|' 'long|0/8/0/8|4|9|2-00:00:00|' \
      'long|0/1/0/1|8|9|2-00:00:00|' 'all*|0/11/0/11|4|9|infinite|')");
  for (const auto* program : {"squeue", "sbatch", "scancel"}) fake(program, "echo 'PARTITION|'");
  set_variable("SCRATCH", folder() / "bin");
  set_variable("WORK", folder() / "gone");
  set_variable("USER", std::nullopt);
  auto found = describe_machine();
  EXPECT_EQ(found.cores, usable_cores());
  ASSERT_GE(found.directories.size(), 2);
  EXPECT_EQ(found.directories[0].path, folder());
  EXPECT_EQ(found.directories[1].name, "scratch");
  ASSERT_EQ(found.queues.size(), 3);
  EXPECT_EQ(found.queues[0].walltime, 1800);
  EXPECT_EQ(found.queues[1].nodes, std::nullopt) << "it would let FAUST ask for the whole cluster";
  EXPECT_EQ(found.queues[2].walltime, std::nullopt);

  const auto verdict = check_fit(found, true);
  EXPECT_THAT(verdict.problems, IsEmpty());
  EXPECT_THAT(verdict.notes, IsEmpty());
  found.name = "here";
  EXPECT_THAT(hostfiles::parse_host_file(hostfiles::to_xml({{found}, {}, {}, {}}), "saved").hosts,
              ElementsAre(found));
}

}  // namespace
}  // namespace faust::test
