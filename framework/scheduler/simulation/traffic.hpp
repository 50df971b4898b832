#pragma once

#include <vector>

#include "framework/scheduler/problem.hpp"

namespace faust::scheduler::simulation {

/// Files on their way. On a `contended` platform, those on one line share its bandwidth equally.
class traffic {
 public:
  traffic(const platform& machines, int payloads, std::size_t fetches_at_once);

  void make(int payload, std::int64_t bytes, int host);
  /// Ahead of need: it waits its turn, by `due`, among the host's other such fetches.
  void stage(int payload, int host, double due);
  /// For a task that has started: it does not wait.
  void fetch(int payload, int host);
  /// Forgets the staging that has not begun.
  void drop_waiting();

  [[nodiscard]] bool is_at(int payload, int host) const;
  /// With the times of arrival that could be foreseen from sizes and bandwidths.
  [[nodiscard]] std::vector<stock::copy> copies_of(int payload) const;

  /// Begins what may begin, and returns the moment of the next change.
  double next_event();
  void advance_to(double moment);

 private:
  enum class phase { absent, waiting, moving, there };
  struct copy {
    int host = 0;
    phase is = phase::absent;
    double due = 0;
    const link* way = nullptr;
    double bytes_left = 0;
    double ends = 0;  // of its bytes at the present rate, and then of its latency
    bool is_ahead = false;
  };
  struct files {
    std::int64_t bytes = 0;
    std::vector<copy> copies;
  };
  struct place {
    int payload;
    std::size_t copy;
  };

  place place_of(int payload, int host);
  copy& at(place one) { return payloads_[one.payload].copies[one.copy]; }
  [[nodiscard]] const link& way_to(int payload, int host) const;
  [[nodiscard]] double rate_of(const copy& one) const;
  void begin(place one, bool is_ahead);

  const platform& machines_;
  std::size_t fetches_at_once_;
  std::vector<files> payloads_;
  std::vector<place> waiting_;
  std::vector<place> moving_;
  std::vector<std::size_t> fetches_ahead_;  // by host
  std::vector<int> sharers_;                // by line, after one for the links that have none
  double now_ = 0;
};

}  // namespace faust::scheduler::simulation
