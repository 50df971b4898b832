#include <faust/advert.hpp>
#include <thread>

#include "tests/support/workbench.hpp"

namespace faust::test {
namespace {

using namespace std::chrono_literals;
using Advert = workbench;

std::vector<std::string> paths_of(const std::vector<advert::entry>& entries) {
  std::vector<std::string> paths;
  paths.reserve(entries.size());
  for (const auto& entry : entries) paths.push_back(entry.path + (entry.removed ? " removed" : ""));
  return paths;
}

TEST_F(Advert, EntriesAreSetListedFoundAndRemoved) {
  advert tree;
  const std::string hostile = "'; drop table faust.advert; -- %_\\";
  tree.set("/apps/a/one", {{"colour", "red"}, {hostile, hostile}});
  tree.set("/apps/a/one/", {{"size", "2"}});
  tree.set("/apps/a/deep/two", {{"colour", "blue"}});
  tree.set("/apps/a-b/three", {});
  EXPECT_EQ(tree.get("/apps/a/one")->attributes,
            (advert::attributes{{"colour", "red"}, {hostile, hostile}, {"size", "2"}}));
  EXPECT_THAT(tree.list("/apps/a"), ElementsAre("/apps/a/deep", "/apps/a/one"));
  EXPECT_THAT(tree.list("/"), ElementsAre("/apps"));
  EXPECT_THAT(paths_of(tree.find("/apps/*/t*")), ElementsAre("/apps/a-b/three"));
  EXPECT_THAT(paths_of(tree.find("/**", {{"colour", "b*"}})), ElementsAre("/apps/a/deep/two"));
  tree.set("/apps/a/one", {{"only", "this"}}, {.replace = true});
  EXPECT_EQ(tree.get("/apps/a/one")->attributes.size(), 1);
  EXPECT_FALSE(tree.remove("/apps/a"));
  EXPECT_EQ(tree.remove_all("/apps/a"), 2);
  EXPECT_THAT(paths_of(tree.find("/**")), ElementsAre("/apps/a-b/three"));
  EXPECT_THAT(refusal_of([&] { tree.set("apps", {}); }), HasSubstr("must start with /"));
  EXPECT_THAT(refusal_of([&] { tree.set("/a", {{"v", "\xff"}}); }), HasSubstr("UTF-8"));
}

TEST_F(Advert, CompareAndSetLosesNoUpdateAndAWatcherSeesEach) {
  advert tree;
  auto changes = tree.watch("/apps");
  const auto count_to_twenty = [&] {
    for (int added = 0; added < 20;) {
      const auto old = tree.get("/apps/n").value_or(advert::entry{"", 0, {{"n", "0"}}});
      added += tree.compare_and_set("/apps/n", old.version,
                                    {{"n", std::to_string(std::stoi(old.attributes.at("n")) + 1)}})
                   ? 1
                   : 0;
    }
  };
  const std::array writers{std::jthread(count_to_twenty), std::jthread(count_to_twenty),
                           std::jthread(count_to_twenty)};
  for (int expected = 1; expected <= 60;) {
    for (const auto& entry : changes.next())
      ASSERT_EQ(entry.attributes.at("n"), std::to_string(expected++));
  }
  EXPECT_THAT(changes.next(1ms), IsEmpty());
}

TEST_F(Advert, AnEntryExpiresWithNoAgentRunning) {
  advert tree;
  tree.set("/apps/lock", {}, {.lifetime = 1h});
  EXPECT_FALSE(tree.compare_and_set("/apps/lock", 0, {}));
  tree.set("/apps/lock", {}, {.lifetime = 300ms});
  auto changes = tree.watch("/apps/lock");
  eventually("the expiry", [&] { return !tree.get("/apps/lock"); });
  EXPECT_THAT(paths_of(changes.next(30s)), ElementsAre("/apps/lock removed"));
  EXPECT_TRUE(tree.compare_and_set("/apps/lock", 0, {}));
}

TEST_F(Advert, TheCommandReachesTheSameTree) {
  const auto version = ok("faust advert set /apps/x a=1 'b=two words'");
  EXPECT_EQ(ok("faust advert get /apps/x"), "a=1\nb=two words");
  EXPECT_EQ(ok("faust advert ls /apps --json"), R"(["/apps/x"])");
  EXPECT_EQ(sh("faust advert set /apps/x a=2 --if-version 0").code, 1);
  const pid_t watcher = start("exec faust advert watch /apps --count 2 >seen 2>ready");
  await_file("ready");
  ok("faust advert set /apps/x a=2 --replace --if-version " + version +
     "; faust advert rm /apps/x");
  EXPECT_EQ(finish(watcher), 0);
  EXPECT_EQ(read("seen"), "/apps/x a=1 b=two words\n/apps/x a=2\n/apps/x (removed)\n");
  EXPECT_EQ(sh("faust advert get /apps/x").code, 2);
  EXPECT_EQ(sh("faust advert watch /apps --timeout 10ms").code, 3);
}

}  // namespace
}  // namespace faust::test
