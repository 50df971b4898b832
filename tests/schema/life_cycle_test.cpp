// Seeded random histories of users and agents against the store's routines, with no processes.
#include <fmt/core.h>

#include <faust/attribute.hpp>
#include <random>

#include "advert/control.hpp"
#include "advert/exchange.hpp"
#include "advert/process.hpp"
#include "advert/reader.hpp"
#include "framework/job/draft.hpp"
#include "framework/job/session.hpp"
#include "framework/planning/replan.hpp"
#include "framework/planning/seating.hpp"
#include "tests/support/workbench.hpp"

namespace faust::test {
namespace {

using store::cause;

struct pretend_agent {
  std::string name;
  store::agent_id id = 0;
  std::int64_t sequence = 0;
  std::vector<store::attempt_key> running;
  std::vector<store::grant> reserved;
  bool must_resync = false;
};

class LifeCycle : public workbench, public testing::WithParamInterface<unsigned> {
 protected:
  void SetUp() override {
    workbench::SetUp();
    ok("faust up --cores 0");
    session_ = std::make_shared<job::session>("history");
    for (auto& agent : agents) restart(agent);
  }

  store::client& client() { return session_->store(); }
  int below(std::size_t limit) {
    return std::uniform_int_distribution<int>(0, static_cast<int>(limit) - 1)(random_);
  }
  bool one_in(std::size_t n) { return below(n) == 0; }

  std::string some_tasks() {
    const auto& row = *jobs[static_cast<std::size_t>(below(jobs.size()))].row;
    const int first = below(static_cast<std::size_t>(row.size()));
    return one_in(2) ? std::to_string(row.id)
                     : fmt::format("{}.{}-{}", row.id, first, first + below(4));
  }

  void submit() {
    job::description jd;
    jd.set_attribute(attribute::executable, "true").set_attribute(attribute::retries, below(2));
    if (one_in(4)) {
      jd.set_attribute(attribute::gang, one_in(2) ? 3 : 8);
    } else if (one_in(2)) {
      jd.set_attribute(attribute::array_indices, one_in(3) ? "0-7%2" : "0-7");
    } else if (one_in(3)) {
      jd.set_attribute(attribute::cores, 3);
    }
    if (one_in(6)) jd.set_attribute(attribute::max_fails, 2);
    if (one_in(8)) jd.set_attribute(attribute::no_rerun, true);
    if (one_in(8)) jd.set_attribute(attribute::hold, true);
    for (const char* kind : {attribute::after, attribute::after_any, attribute::after_each}) {
      if (!jobs.empty() && one_in(3)) jd.set_attribute(kind, some_tasks());
    }
    std::vector<std::string> notes;
    const auto unpairable = refusal_of([&] {
      const auto made = session_->create({job::draft(jd, notes)}, {jd}, {}, {});
      session_->schedule();
      jobs.push_back(job::whole_of(*made)[0]);
    });
    EXPECT_THAT(unpairable, testing::AnyOf("(accepted)", HasSubstr("cannot pair")));
  }

  void steer() {
    const auto tasks = job::ranges_of(job::select(client(), {}, {some_tasks()}));
    const int choice = below(8);
    if (choice < 5) store::control(client(), static_cast<store::action>(choice), tasks);
    if (choice >= 5 && choice < 7) store::retry(client(), tasks, {});
    store::changes wanted;
    wanted.priority = below(3);
    if (choice == 7) store::edit(client(), tasks, wanted);
  }

  void restart(pretend_agent& agent) {
    agent = {agent.name, store::random_token(), 0, {}, {}, false};
    client().query(store::register_call(
        agent.id, {agent.name, true, agent.name, {4, 0, 0, {}}, std::chrono::hours(1)}));
  }

  void let_lapse(const pretend_agent& agent) {
    sql(fmt::format("update faust.agent set lease_until = now() where id = {}", agent.id));
    sql("update faust.pulse set at = now() - interval '200ms'");
    client().query(store::tend_call());
  }

  store::report news_of(pretend_agent& agent, bool flawless) {
    store::report news;
    news.resync = std::exchange(agent.must_resync, false);
    for (const auto& given : std::exchange(agent.reserved, {})) {
      const bool starts = !news.resync && given.after == 0 && one_in(2);
      if (starts)
        agent.running.push_back({given.of->job.id, given.tasks.lo, given.generation, given.number});
      const auto rest = given.tasks.lo + (starts ? 1 : 0);
      if (rest < given.tasks.hi)
        news.returned.push_back({{given.of->job.id, rest, given.tasks.hi}, given.generation});
    }
    for (const auto& key : std::exchange(agent.running, {})) {
      if (!flawless && one_in(2)) {
        agent.running.push_back(key);
        news.started.push_back({key, store::clock::now()});
      } else {
        news.ended.push_back({key, store::clock::now(), {}, {}, {}});
        news.ended.back().result.why = flawless || !one_in(4) ? cause::success
                                       : one_in(3)            ? cause::preempted
                                                              : cause::exit_code;
      }
    }
    return news;
  }

  // Every exchange is sent twice, and must change nothing the second time.
  void exchange(pretend_agent& agent, bool flawless) {
    const auto report = store::encode(news_of(agent, flawless), store::clock::now());
    const store::room space{{std::max(4 - static_cast<int>(agent.running.size()), 0), 0, 0, {}},
                            true,
                            flawless ? 0 : below(4),
                            1,
                            {},
                            {},
                            {}};
    const auto call = store::exchange_call(agent.id, ++agent.sequence, {}, report, space);
    const auto result = client().query(call);
    ASSERT_EQ(client().query(call)[0].text(), result[0].text());
    const auto reply = store::decode_exchange(result);
    if (reply.wants_seating || flawless) planning::seat_gangs(client());
    agent.must_resync = reply.status == store::agent_status::resync;
    for (const auto& given : reply.work) {
      if (given.reserved) agent.reserved.push_back(given);
      for (auto at = given.tasks.lo; !given.reserved && at < given.tasks.hi; ++at)
        agent.running.push_back({given.of->job.id, at, given.generation, given.number});
    }
  }

  void take_a_step() {
    auto& agent = agents.at(static_cast<std::size_t>(below(agents.size())));
    const int choice = jobs.empty() ? 0 : below(40);
    if (choice < 7) return submit();
    if (choice < 17) return steer();
    if (choice == 17) return restart(agent);
    if (choice < 20) return let_lapse(agent);
    exchange(agent, false);
  }

  job::selection jobs;
  std::array<pretend_agent, 2> agents{{{"a", 0, 0, {}, {}, false}, {"b", 0, 0, {}, {}, false}}};

 private:
  std::mt19937 random_{GetParam()};
  std::shared_ptr<job::session> session_;
};

TEST_P(LifeCycle, InvariantsHoldAtEveryStepAndEverythingCanStillFinish) {
  for (int step = 0; step < 250; ++step) {
    take_a_step();
    ASSERT_THAT(store::check_store(client()), IsEmpty()) << "after step " << step;
  }
  const auto all = job::ranges_of(jobs);
  for (int round = 0; sql("select count(*) from faust.job where done < size") != "0"; ++round) {
    ASSERT_LT(round, 300) << "some tasks are stranded: "
                          << sql("select string_agg(concat_ws(' ', job, lo, hi, state, cause, "
                                 "agent, (select phase from faust.gang where id = job)), ', ')"
                                 " from faust.span where state <> 'done'");
    store::control(client(), store::action::release, all);
    planning::plan_if_awaited(client());
    store::control(client(), store::action::resume, all);
    store::retry(client(), all, {});
    for (auto& agent : agents) exchange(agent, true);
  }
  EXPECT_EQ(sql("select count(*) from (select from faust.attempt, generate_series(lo, hi - 1) p"
                " where cause = 'success' and not stale and (job, generation) in (select job, "
                "generation from faust.span where lo <= p and p < hi)"
                " group by job, p having count(*) <> 1) twice"),
            "0");
}

// FAUST_TEST_SEEDS=200 build/tests/faust-tests --gtest_filter='*LifeCycle*' tries more.
unsigned seed_count() {
  return static_cast<unsigned>(
      std::stoul(store::environment_variable("FAUST_TEST_SEEDS").value_or("6")));
}

INSTANTIATE_TEST_SUITE_P(Seeded, LifeCycle, testing::Range(0U, seed_count()));

}  // namespace
}  // namespace faust::test
