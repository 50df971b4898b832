// The store's routines with more agents than may act at once. The agents are pretended.
#include <fmt/core.h>

#include <future>
#include <iterator>
#include <sstream>

#include "advert/exchange.hpp"
#include "advert/process.hpp"
#include "tests/support/workbench.hpp"

namespace faust::test {
namespace {

using namespace std::chrono_literals;

store::connection connect() { return store::connection(store::location::from_environment().uri()); }

store::rows ask(store::connection& link, const store::call& what) {
  return link.execute(what, store::clock::now() + 60s);
}

// Has one core, and the name `h` with its id.
class idle_agent {
 public:
  explicit idle_agent(store::agent_id id) : id_(id) {
    const auto name = fmt::format("h{}", id);
    ask(link_, store::register_call(id, {name, true, name, {1, 1 << 30, 0, {}}, 1h}));
    exchange();
  }

  // Reports that whatever it got last time has succeeded.
  store::exchange_reply exchange() {
    store::report news;
    for (const auto& given : held_) {
      const store::attempt_key key{given.of->job.id, given.tasks.lo, given.generation,
                                   given.number};
      news.ended.push_back({key, store::clock::now(), {}, {}, {}});
    }
    const store::room space{{1, 1 << 30, 0, {}}, true, 0, 0, {}, {}, {}};
    const auto report = store::encode(news, store::clock::now());
    auto reply = store::decode_exchange(
        ask(link_, store::exchange_call(id_, ++sequence_, {}, report, space)));
    held_ = reply.work;
    return reply;
  }

 private:
  store::agent_id id_;
  store::connection link_ = connect();
  std::int64_t sequence_ = 0;
  std::vector<store::grant> held_;
};

class Crowd : public workbench {
 protected:
  void SetUp() override {
    workbench::SetUp();
    ok("faust up --cores 0");
    for (int id = 1; id <= 40; ++id) agents.emplace_back(id);
  }

  std::vector<std::string> woken_by(const std::string& submission) {
    write("hear.sql",
          "select 'listen faust_' || n from generate_series(1, 40) n \\gexec\n\\! faust submit " +
              submission + " -- true\nselect;\n");
    std::istringstream heard(
        ok("psql $(faust uri) -f hear.sql | sed -n 's/.*notification "
           "\"faust_\\([0-9]*\\).*/h\\1/p' | sort -u"));
    std::vector<std::string> woken{std::istream_iterator<std::string>(heard), {}};
    ok("faust cancel last");
    return woken;
  }

  std::string waiting_for_locks(const std::string& condition = "true") {
    return sql("select count(*) from pg_locks where not granted and " + condition);
  }

  std::vector<idle_agent> agents;
};

TEST_F(Crowd, WorkWakesAFewOfThoseThatCouldTakeIt) {
  using testing::AllOf, testing::Ge, testing::Le, testing::SizeIs;
  EXPECT_THAT(woken_by(""), SizeIs(AllOf(Ge(2), Le(4))));
  EXPECT_THAT(woken_by("--gang 5"), SizeIs(2));
  EXPECT_THAT(woken_by("--on h7"), testing::ElementsAre("h7"));
  EXPECT_THAT(woken_by("--array 1-100"), SizeIs(40));
  // Only an agent knows whether it meets them.
  EXPECT_THAT(woken_by("--requirements 'Memory > 0'"), SizeIs(40));
}

TEST_F(Crowd, AnAgentWaitsForATaskThatIsLocked) {
  ok("faust submit --array 1-1000 -- true");
  auto holder = connect();
  ask(holder, {"begin", {}});
  ask(holder, {"select from faust.span for update", {}});
  auto taking = std::async(std::launch::async, [&] { return agents[0].exchange().work.size(); });
  eventually("the agent to wait", [&] { return waiting_for_locks() == "1"; });
  ask(holder, {"commit", {}});
  EXPECT_EQ(taking.get(), 1);
}

TEST_F(Crowd, OnlyThirtyTwoReportsWaitForOneJobAndAllAreRecorded) {
  ok("faust submit --array 1-1000 -- true");
  for (auto& agent : agents) ASSERT_EQ(agent.exchange().work.size(), 1);
  auto holder = connect();
  ask(holder, {"begin", {}});
  ask(holder, {"select from faust.job for update", {}});

  std::vector<std::future<store::exchange_reply>> reports;
  for (auto& agent : agents)
    reports.push_back(std::async(std::launch::async, [&agent] { return agent.exchange(); }));
  eventually("all to wait", [&] { return waiting_for_locks() == "40"; });
  EXPECT_EQ(waiting_for_locks("locktype = 'advisory'"), "8");
  ask(holder, {"commit", {}});
  for (auto& report : reports) report.get();
  EXPECT_EQ(sql("select done from faust.job"), "40");
}

}  // namespace
}  // namespace faust::test
