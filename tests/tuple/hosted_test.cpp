#include <fmt/core.h>
#include <sys/socket.h>

#include <csignal>
#include <future>

#include "framework/peer/endpoint.hpp"
#include "framework/tuple/route.hpp"
#include "framework/tuple/wire.hpp"
#include "tests/tuple/spaces.hpp"

namespace faust::test {
namespace {

using namespace std::chrono_literals;

class Hosted : public tuple_bench {
 protected:
  void start_agents(const std::vector<std::string>& names, const std::string& flags = "") {
    ok("faust up --cores 1 " + flags);
    for (const auto& name : names) agents[name] = start_agent(name, "--cores 0 " + flags);
  }
  void kill_agent(const std::string& name) {
    ::kill(agents[name], SIGKILL);
    finish(agents[name]);
  }
  void await_sound() {
    eventually("the copies", [&] { return listed("s", "state") == "ok"; });
  }
  std::string holders() {
    return sql(
        "select string_agg(distinct host, ' ') from faust.replica r join faust.agent a on a.id = "
        "r.agent");
  }

  static void fill(const tuple_space& space) {
    std::vector<std::pair<std::string, int>> all;
    all.reserve(600);
    for (int n = 0; n < 600; ++n) all.emplace_back(std::to_string(n % 20), n);
    space.put_many(all);
  }
  static void expect_filled(const tuple_space& space) {
    for (int key = 0; key < 20; ++key) {
      std::vector<int> expected;
      for (int n = key; n < 600; n += 20) expected.push_back(n);
      EXPECT_EQ(values_of(space.read_many<int>(std::to_string(key), 99, {})), expected);
    }
  }

  std::map<std::string, pid_t> agents;
};

TEST_F(Hosted, ALostShardIsAnErrorToAllItsUsersAndToNoOthers) {
  start_agents({"a", "b"}, "--lease 2s");
  const tuple_space space("s", {.shards = 2, .hosts = {"a", "b"}});
  ASSERT_EQ(listed("s", "shards/0/host"), "a");
  const auto key_of = [](int shard) {
    std::string key = "k";
    while (tuples::shard_of(key, 2) != shard) key += "k";
    return key;
  };
  space.put(key_of(1), 1);
  const auto task = job::service().async(await_long, space, key_of(0));
  const auto command = start("exec faust tuple get s " + key_of(0) + " 2>complaint");
  await_waiters(2);
  kill_agent("a");
  EXPECT_THAT(refusal_of<shard_lost>([&] { task.get(); }),
              AllOf(HasSubstr("shard 0 of the space \"s\" is lost"), HasSubstr("on a")));
  EXPECT_EQ(finish(command), 1);
  EXPECT_THAT(read("complaint"), HasSubstr("is lost"));
  start_agent("a", "--cores 0");
  EXPECT_THAT(refusal_of<shard_lost>([&] { space.put(key_of(0), 1); }),
              HasSubstr("faust tuple rm"));
  EXPECT_THAT(refusal_of<shard_lost>([&] { space.try_read<int>(tuple_key::prefix("none")); }),
              HasSubstr("is lost"));
  EXPECT_EQ(space.get<int>(key_of(1)), 1);
  EXPECT_EQ(listed("s", "state"), "lost");
}

TEST_F(Hosted, TwoCopiesOutliveOneAgentAfterAnotherAndFenceAFrozenOne) {
  start_agents({"a", "b", "c"}, "--lease 2s");
  const tuple_space space("s", {.shards = 6, .replicas = 2, .hosts = {"a", "b", "c"}});
  fill(space);
  const auto task = job::service().async(await_long, space, "awaited");
  await_waiters(1);
  kill_agent("a");
  expect_filled(space);
  eventually("new copies", [&] { return holders() == "b c"; });
  await_sound();
  ::kill(agents["b"], SIGSTOP);
  space.put("awaited", 7);
  EXPECT_EQ(task.get(), 7);
  eventually("the frozen one to be left", [&] { return holders() == "c"; });
  EXPECT_EQ(listed("s", "state"), "one copy");
  space.put("since", 1);
  ::kill(agents["b"], SIGCONT);
  await_sound();
  kill_agent("c");
  expect_filled(space);
  EXPECT_EQ(space.try_get<int>("since"), 1);
  EXPECT_EQ(space.try_get<int>("awaited"), std::nullopt);
}

TEST_F(Hosted, ShardsMoveWithTheirWaitersAndTiesWhenAnAgentIsDrainedOrStopped) {
  start_agents({"a", "b"});
  const tuple_space space("s", {.shards = 4, .hosts = {"a", "b"}});
  fill(space);
  space.put("tied", 5);
  space.put_many(tuple_key::set("set"), std::vector{1, 2});
  close_gate();
  ok("faust submit -J holder --shell -- 'faust tuple get s tied --tied >got; flock -s gate false'");
  await_file("got");
  const auto waiter = start("exec faust tuple get s awaited >awaited");
  await_waiters(1);

  EXPECT_EQ(ok("faust host drain a --wait"), "a is drained");
  EXPECT_EQ(holders(), "b");
  EXPECT_THAT(ok("faust host drain b --wait"),
              HasSubstr("4 shards of tuples that no other host can take"));
  EXPECT_THAT(sh("faust host rm b").err, HasSubstr("--force"));
  ok("faust host drain --undo a b");
  ::kill(agents["b"], SIGTERM);
  finish(agents["b"]);
  EXPECT_EQ(holders(), "a");

  expect_filled(space);
  space.put_many(tuple_key::set("set"), std::vector{2, 3});
  EXPECT_THAT(values_of(space.get_many<int>("set", 9)), ElementsAre(1, 2, 3));
  space.put("awaited", 1);
  EXPECT_EQ(finish(waiter), 0);
  EXPECT_EQ(space.try_get<int>("tied"), std::nullopt);
  open_gate();
  EXPECT_EQ(space.try_get<int>("tied", 30s), 5);
}

TEST_F(Hosted, AFullShardPushesBackButNotOnWhatAWaiterWants) {
  const tuple_space space("s", {.memory = 10'000});
  const std::vector values(20, std::string(1000, 'x'));
  const auto left = space.put_many("k", values, 50ms);
  EXPECT_EQ(left.size(), 12);
  EXPECT_EQ(left.front(), 8);
  EXPECT_FALSE(space.try_put("k", std::string(2000, 'x')));
  EXPECT_EQ(sh("faust tuple put s k \"$(seq 900)\" --timeout 10ms").code, 3);

  const auto waiter = start("exec faust tuple get s urgent >/dev/null");
  await_waiters(1);
  space.put_many("urgent", std::vector{std::string("a"), std::string(5000, 'x')});
  EXPECT_EQ(finish(waiter), 0);
  EXPECT_EQ(space.get<std::string>("urgent").size(), 5000);

  const scoped small = dictionary<std::string>::create({.hosted = hosting{.memory = 1500}});
  for (int n = 0; n < 3; ++n) small.set("one", values[0]);
  EXPECT_THAT(refusal_of([&] { small.set("two", values[0]); }), HasSubstr("is full"));

  auto producer = std::async([&] { return space.put_many("k", values); });
  for (int n = 0; n < 28; ++n) {
    EXPECT_EQ(space.get<std::string>("k"), values[0]);
    EXPECT_LE(space.read_many<std::string>("k", 99, {}).size(), 9);
  }
  EXPECT_THAT(producer.get(), IsEmpty());
}

TEST_F(Hosted, AConnectionWithoutTheSpacesKeyGetsNothing) {
  const tuple_space space("s", hosting{});
  const tuple_space other("other", hosting{});
  space.put("k", "confidential");
  other.put("k", 1);
  store::client store(store::location::from_environment());
  const auto record = *store::find_space(store, "s");
  const auto place = store::locate_shards(store, record.id, false).at(0);
  std::string message(1, tuples::wire_version);
  tuples::write(message, 0, {.what = store::verb::read, .caller = 1, .number = 1, .key = "k"});
  const auto greeted = [&] {
    auto socket = std::move(peer::connect_to(place.endpoint, 10s).at(0));
    EXPECT_EQ(socket.write(tuples::greeting_for(record.id)), tuples::greeting_size);
    return socket;
  };
  const auto answer_with = [&](const std::string& secret) {
    peer::sealed_link link(greeted(), peer::side::client, tuples::link_secret(secret, place.agent));
    while (!link.is_trusted()) link.flush(), link.receive();
    link.send(message);
    for (link.flush();; link.receive()) {
      if (const auto answer = link.next_message()) return std::string(*answer);
    }
  };
  EXPECT_THAT(answer_with(record.secret), HasSubstr("confidential"));
  for (const auto& wrong : {std::string(), store::find_space(store, "other")->secret})
    EXPECT_THAT(refusal_of<peer::channel_broken>([&] { answer_with(wrong); }), HasSubstr("broke"));
  const auto plain = greeted();
  EXPECT_EQ(plain.write(message), message.size());
  ::shutdown(plain.get(), SHUT_WR);
  EXPECT_EQ(plain.read_to_end(), "");
}

TEST_F(Hosted, ASpaceThatCannotBeMadeOrDiffersIsRefused) {
  EXPECT_THAT(sh("faust tuple create s --replicas 2").err, HasSubstr("need two hosts"));
  EXPECT_THAT(sh("faust tuple create s --on nowhere").err, HasSubstr("no host or site is named"));
  EXPECT_THAT(sh("faust tuple create s --mem 5").err, HasSubstr("--mem"));
  ok("faust tuple create s --shards 2; faust tuple create s --shards 2; faust tuple put d k v");
  EXPECT_THAT(sh("faust tuple create s --shards 3").err, HasSubstr("is hosted in 2 shards"));
  EXPECT_THAT(refusal_of([] { tuple_space("d", hosting{}); }), HasSubstr("is durable"));
  EXPECT_THAT(refusal_of([] { tuple_space().put("k", 1); }), HasSubstr("refers to nothing"));
  EXPECT_THAT(sh("faust down").err, HasSubstr("do not outlive their agents: s;"));
}

}  // namespace
}  // namespace faust::test
