#pragma once

#include "framework/scheduler/gang.hpp"

// What the searches for a gang's seating have in common.
namespace faust::scheduler::gangs {

/// How often the needs go into the room, up to `most`.
int times_into(const capacity& room, const capacity& needs, int most);

/// Members with the same needs and hosts.
struct kind {
  capacity needs;
  std::vector<char> may_use;  // by host
  std::vector<int> ranks;
};

/// Of a seating, or of its first ranks: no figure gets better as ranks are added.
struct score {
  double start = 0;
  double slowest = forever;  // speed
  double worst_link = 0;     // of those that count
  double end = 0;
  int hosts = 0;
  double distance = 0;  // the costs of the links between neighbouring ranks, summed

  [[nodiscard]] bool beats(const score& other) const;
};

struct candidate {
  std::vector<int> hosts;  // by rank
  score scored;
};

class model {
 public:
  /// The cost of talking within a host, where a 1 Gbit/s LAN costs 1.
  static constexpr double within_a_host = 0.01;

  model(const gang_request& gang, const platform& machines, const std::vector<vacancy>& room);

  [[nodiscard]] int host_count() const { return static_cast<int>(speeds_.size()); }
  [[nodiscard]] int rank_count() const { return static_cast<int>(kind_numbers_.size()); }
  [[nodiscard]] bool is_regular() const { return is_regular_; }
  [[nodiscard]] bool talks() const { return talk_ > 0; }
  /// The hardest to seat come first.
  [[nodiscard]] const std::vector<kind>& kinds() const { return kinds_; }
  [[nodiscard]] const kind& kind_of(int rank) const { return kinds_[kind_numbers_[rank]]; }
  [[nodiscard]] double speed(int host) const { return speeds_[host]; }
  [[nodiscard]] double link_cost(int from, int to) const {
    return link_costs_[from * speeds_.size() + to];
  }
  /// Whether the host's links to all others cost clearly more than the other's do.
  [[nodiscard]] bool is_remoter(int host, int other) const {
    return remoteness_[host] > 1.25 * remoteness_[other];
  }
  [[nodiscard]] double duration(double slowest, double worst_link) const {
    return work_ / slowest + talk_ * worst_link;
  }

  /// When any host's room grows, ascending from 0.
  [[nodiscard]] std::vector<double> moments() const;
  [[nodiscard]] capacity room_at(int host, double time) const;
  /// `forever` if the host never holds the load.
  [[nodiscard]] double ready_for(int host, const capacity& load) const;
  [[nodiscard]] candidate judged(std::vector<int> hosts) const;

 private:
  struct step {
    double at;
    capacity room;
  };

  static std::vector<step> steps_of(vacancy offer);
  void sort_members(const gang_request& gang);

  double work_;
  double talk_;
  bool is_regular_;
  std::vector<double> speeds_;
  std::vector<double> link_costs_;
  std::vector<double> remoteness_;
  std::vector<std::vector<step>> steps_;  // by host
  std::vector<kind> kinds_;
  std::vector<int> kind_numbers_;  // by rank
};

/// What may be used: by host, the room, and 0 or 1.
struct offer {
  std::vector<capacity> room;
  std::vector<char> is_open;
};

/// Seats the gang on these hosts, the earlier ones first, whatever their links. Adds to `steps`.
std::optional<std::vector<int>> pack(const model& gang, const std::vector<capacity>& room,
                                     const std::vector<int>& hosts, long& steps);

/// Grows groups of well-linked hosts from several seeds. Links that cost no more than `tolerated`
/// count as equal, and the roomier host is taken. Adds to `steps`.
std::optional<candidate> gather(const model& gang, const offer& offered, double tolerated,
                                long& steps);

/// Tries every seating that could beat `best`, within a budget that covers small gangs.
void try_all(const model& gang, std::optional<candidate>& best);

}  // namespace faust::scheduler::gangs
