#include <algorithm>
#include <cmath>

#include "framework/scheduler/simulation/world.hpp"

namespace faust::scheduler::simulation {
namespace {

/// One agent's request for work.
class request {
 public:
  request(world& state, int host) : state_(state), graph_(state.believed), host_(host) {}

  void take_own() {
    for (const int t : offers([&](int, const direction& told) {
           return told.host == host_ && told.not_before <= state_.now;
         })) {
      if (state_.free[host_].cores == 0) return;
      if (!take(t) && wait_ == forever) book_for(t);
    }
  }

  void take_others() {
    const auto is_helper = [&](int t) {
      return std::ranges::count(state_.tasks[t].told.helpers, host_) > 0;
    };
    auto open = offers([&](int t, const direction& told) {
      if (told.host == host_) return false;
      return told.host == none || state_.is_away[told.host] || told.open_at <= state_.now ||
             (is_helper(t) && !graph_[t].needs.fits_in(state_.free[told.host]));
    });
    std::ranges::stable_sort(open, std::greater(),
                             [&](int t) { return std::pair(graph_[t].priority, is_helper(t)); });
    for (const int t : open) {
      if (std::ranges::count(graph_.hosts_for(t), host_) > 0) take(t);
    }
  }

 private:
  template <class Test>
  [[nodiscard]] std::vector<int> offers(Test is_offered) const {
    std::vector<int> found;
    if (state_.free[host_].cores == 0) return found;
    for (const int t : state_.ready) {
      if (is_offered(t, state_.tasks[t].told)) found.push_back(t);
    }
    return found;
  }

  bool take(int t) {
    const auto& needs = graph_[t].needs;
    if (!needs.fits_in(state_.free[host_])) return false;
    if (graph_.time_on(t, host_) > wait_) {
      if (!needs.fits_in(spare_)) return false;
      spare_.add(needs, -1);
    }
    state_.start(t, host_);
    return true;
  }

  // Narrower tasks must end before this one can start, or use only what it leaves over.
  void book_for(int wide) {
    std::vector<std::pair<double, int>> ends;
    for (const int t : state_.running) {
      const auto& own = state_.tasks[t];
      if (own.host == host_)
        ends.emplace_back(std::abs(own.started + graph_.time_on(t, host_) - state_.now), t);
    }
    std::ranges::sort(ends);
    spare_ = state_.free[host_];
    for (const auto& [remaining, t] : ends) {
      if (graph_[wide].needs.fits_in(spare_)) break;
      spare_.add(graph_[t].needs, 1);
      wait_ = remaining;
    }
    spare_.add(graph_[wide].needs, -1);
  }

  world& state_;
  const graph& graph_;
  int host_;
  double wait_ = forever;
  capacity spare_;
};

}  // namespace

void pull_tasks(world& state, int first_agent) {
  const auto needs_no_core = [&](int t) { return state.believed[t].needs.cores == 0; };
  for (auto point = std::ranges::find_if(state.ready, needs_no_core); point != state.ready.end();
       point = std::ranges::find_if(state.ready, needs_no_core))
    state.start(*point, std::max(state.tasks[*point].told.host, 0));

  const int hosts = state.believed.hosts();
  std::vector<request> requests;
  requests.reserve(hosts);
  for (int n = 0; n < hosts; ++n)
    requests.emplace_back(state, (first_agent + n) % hosts).take_own();
  for (auto& one : requests) one.take_others();
}

}  // namespace faust::scheduler::simulation
