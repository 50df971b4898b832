#include "framework/scheduler/gang.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>
#include <set>

#include "framework/scheduler/platform.hpp"

namespace faust::scheduler {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::UnorderedElementsAre;

struct hall {
  std::vector<host_facts> hosts;
  std::vector<known_link> links;
  std::vector<vacancy> room;

  void add(const std::string& site, int count, int cores, double speed = 1) {
    for (; count > 0; --count) {
      hosts.push_back({{"h" + std::to_string(hosts.size()), {cores, 0, 0}, speed}, site, {}});
      room.push_back({{cores, 0, 0}, {}});
    }
  }
  [[nodiscard]] std::optional<seating> find(const gang_request& gang) const {
    return seat_gang(gang, platform_of(hosts, links), room);
  }
  [[nodiscard]] seating seat(const gang_request& gang) const {
    return find(gang).value_or(seating());
  }
  /// Of the ranks in order, without repeats in a row.
  [[nodiscard]] std::vector<std::string> sites_of(const seating& found) const {
    std::vector<std::string> sites;
    for (const int host : found.hosts) {
      if (sites.empty() || sites.back() != hosts[host].site) sites.push_back(hosts[host].site);
    }
    return sites;
  }
};

gang_request gang_of(int ranks, double ratio, comm_pattern pattern = comm_pattern::regular) {
  return {std::vector<gang_request::member>(ranks), {}, 100, ratio, pattern};
}

int hosts_in(const std::vector<int>& seats) {
  return static_cast<int>(std::set(seats.begin(), seats.end()).size());
}

int blocks_in(std::vector<int> seats) {
  return static_cast<int>(std::unique(seats.begin(), seats.end()) - seats.begin());
}

TEST(Seating, ALowRatioTakesFastHostsFarApartAndAHighOneSlowHostsCloseTogether) {
  hall all;
  all.add("east", 25, 20, 2);
  all.add("west", 25, 20, 2);
  all.add("lab", 50, 20, 1);
  for (const auto pattern : {comm_pattern::regular, comm_pattern::irregular}) {
    EXPECT_THAT(all.sites_of(all.seat(gang_of(1000, 0.001, pattern))),
                UnorderedElementsAre("east", "west"));
    const auto close = all.seat(gang_of(1000, 0.5, pattern));
    EXPECT_THAT(all.sites_of(close), ElementsAre("lab"));
    EXPECT_DOUBLE_EQ(close.duration, 150);
    EXPECT_EQ(blocks_in(close.hosts), 50);
  }
}

TEST(Seating, OnlyNeighboursLinksCountForARegularGang) {
  hall all;
  for (const char* site : {"middle", "left", "right"}) all.add(site, 10, 4);
  all.links = {{"left", "middle", 125e6, 0.0002}, {"middle", "right", 125e6, 0.0002}};
  const auto regular = all.seat(gang_of(120, 1));
  EXPECT_DOUBLE_EQ(regular.duration, 200);
  EXPECT_EQ(blocks_in(regular.hosts), 30);
  EXPECT_DOUBLE_EQ(all.seat(gang_of(120, 1, comm_pattern::irregular)).duration, 100 + 2800);
}

TEST(Seating, WaitsForAHostOnlyIfThatEndsSooner) {
  hall all;
  all.add("lab", 50, 2);
  all.add("lab", 1, 100);
  all.room.back() = {{0, 0, 0}, {{30, {40, 0, 0}}, {10, {60, 0, 0}}}};
  const auto waiting = all.seat(gang_of(100, 1));
  EXPECT_EQ(waiting.start, 30);
  EXPECT_THAT(waiting.hosts, Each(50));
  EXPECT_EQ(all.seat(gang_of(100, 0.1)).start, 0);
}

TEST(Seating, TiesGoToTheFewestHostsAndUnknownWorkIsAMinute) {
  hall all;
  all.add("lab", 60, 2);
  all.add("near", 1, 50);
  all.add("far", 1, 50);
  auto gang = gang_of(100, 0);
  gang.work = 0;
  EXPECT_EQ(hosts_in(all.seat(gang).hosts), 2);
  EXPECT_EQ(all.seat(gang).duration, 60);
}

TEST(Seating, ASharedFileSystemDoesNotMakeMessagesFree) {
  hall all;
  all.add("lab", 2, 1);
  for (auto& each : all.hosts) each.file_systems = {"home"};
  EXPECT_DOUBLE_EQ(all.seat(gang_of(2, 1)).duration, 200);
}

TEST(Seating, ThereIsNoSeatingIfTheHostsCouldNeverHoldIt) {
  hall all;
  EXPECT_FALSE(all.find(gang_of(1, 1)));
  all.add("lab", 3, 3);
  EXPECT_FALSE(all.find(gang_of(10, 1)));
  auto gang = gang_of(4, 1);
  for (auto& member : gang.members) member.needs.cores = 2;
  EXPECT_FALSE(all.find(gang));
}

TEST(Seating, EverySeatIsFilledWhenHostSetsOverlap) {
  std::mt19937 random(1);
  hall all;
  all.add("lab", 40, 5);
  auto gang = gang_of(200, 1);
  for (int rank = 0; rank < 200; ++rank) {
    gang.host_sets.push_back({static_cast<int>(random() % 40), rank * 7 % 40});
    gang.members[rank].host_set = rank;
  }
  const auto found = all.seat(gang);
  ASSERT_EQ(found.hosts.size(), 200);
  for (int rank = 0; rank < 200; ++rank) {
    EXPECT_THAT(gang.host_sets[rank], testing::Contains(found.hosts[rank]));
    EXPECT_EQ(std::ranges::count(found.hosts, found.hosts[rank]), 5);
  }
}

TEST(Seating, LargeMembersGetTheirHostsThoughSmallOnesComeFirst) {
  hall all;
  all.add("lab", 30, 8);
  auto gang = gang_of(90, 1);
  for (int rank = 60; rank < 90; ++rank) gang.members[rank].needs.cores = 6;
  EXPECT_EQ(all.seat(gang).hosts.size(), 90);
}

// The cost model over again, with no search.
double start_on(int host, const std::vector<int>& seats, const gang_request& gang, vacancy offer) {
  for (std::size_t rank = 0; rank < seats.size(); ++rank) {
    if (seats[rank] != host) continue;
    const auto& [needs, set] = gang.members[rank];
    if (set != none && std::ranges::count(gang.host_sets[set], host) == 0) return forever;
    offer.free.cores -= needs.cores;
    offer.free.memory -= needs.memory;
  }
  double start = 0;
  for (auto next = offer.later.begin(); offer.free.cores < 0 || offer.free.memory < 0; ++next) {
    if (next == offer.later.end()) return forever;
    start = next->at;
    offer.free.cores += next->freed.cores;
    offer.free.memory += next->freed.memory;
  }
  return start;
}

double end_of(const std::vector<int>& seats, const gang_request& gang, const platform& machines,
              const std::vector<vacancy>& room) {
  double start = 0;
  double computing = 0;
  double worst = 0;
  for (std::size_t a = 0; a < seats.size(); ++a) {
    start = std::max(start, start_on(seats[a], seats, gang, room[seats[a]]));
    if (start == forever) return forever;
    computing = std::max(computing, gang.work / machines.hosts[seats[a]].speed);
    for (std::size_t b = 0; b < a; ++b) {
      if (gang.pattern == comm_pattern::regular && b + 1 != a) continue;
      worst =
          std::max({worst, 0.01, machines.between(seats[a], seats[b]).time_for(100'000) * 1000});
    }
  }
  return start + computing + gang.work * gang.comm_ratio * worst;
}

struct small_case {
  hall all;
  gang_request gang;
  bool is_uniform;

  explicit small_case(unsigned seed) : is_uniform(seed % 2 == 0) {
    std::mt19937 random(seed);
    const auto below = [&](int end) { return static_cast<int>(random() % end); };
    for (int n = 0; n < 4; ++n) {
      all.add(below(2) == 0 ? "a" : "b", 1, below(4), 1 + below(3));
      all.room[n].free.memory = below(5);
      for (int at = below(90); at < 100; at += 1 + below(150))
        all.room[n].later.push_back({1.0 + at, {1 + below(2), below(3), 0}});
      all.links.push_back({"h" + std::to_string(below(4)), "h" + std::to_string(n),
                           1e7 * (1 + below(50)), 1e-4 * below(20)});
    }
    gang = gang_of(1 + below(4), below(4) * below(4) / 20.0,
                   below(2) == 0 ? comm_pattern::regular : comm_pattern::irregular);
    gang.host_sets = {{below(4), below(4)}, {0, 1, 3}};
    for (auto& member : gang.members) {
      if (!is_uniform) member = {{1 + below(2), below(3), 0}, below(3) - 1};
    }
  }

  /// The soonest end, and the fewest hosts for it.
  [[nodiscard]] std::pair<double, int> optimum(const platform& machines) const {
    std::pair best(forever, 0);
    std::vector<int> seats(gang.members.size());
    for (int code = 0; code < 1 << (2 * seats.size()); ++code) {
      for (std::size_t rank = 0; rank < seats.size(); ++rank) seats[rank] = code >> (2 * rank) & 3;
      const double end = end_of(seats, gang, machines, all.room);
      if (end == forever || end > best.first + 1e-7) continue;
      if (is_uniform && blocks_in(seats) != hosts_in(seats)) continue;
      if (end < best.first - 1e-7 || hosts_in(seats) < best.second) best = {end, hosts_in(seats)};
    }
    return best;
  }
};

TEST(Seating, SmallGangsAreSeatedAsWellAsByBruteForce) {
  for (unsigned seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE(seed);
    const small_case asked(seed);
    const auto machines = platform_of(asked.all.hosts, asked.all.links);
    const auto [end, hosts] = asked.optimum(machines);
    const auto found = asked.all.seat(asked.gang);
    ASSERT_EQ(found.hosts.empty(), end == forever);
    if (found.hosts.empty()) continue;
    ASSERT_NEAR(found.start + found.duration, end, 1e-6);
    ASSERT_NEAR(end_of(found.hosts, asked.gang, machines, asked.all.room), end, 1e-6);
    ASSERT_EQ(hosts_in(found.hosts), hosts);
  }
}

}  // namespace
}  // namespace faust::scheduler
