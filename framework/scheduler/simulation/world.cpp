#include "framework/scheduler/simulation/world.hpp"

#include <algorithm>

namespace faust::scheduler::simulation {

world::world(const problem& expected, std::size_t fetches_at_once)
    : believed(expected),
      files(expected.machines, believed.payloads, fetches_at_once),
      tasks(expected.tasks.size()),
      is_away(expected.machines.hosts.size()) {
  for (const auto& host : expected.machines.hosts) free.push_back(host.has);
  for (int place = 0; place < std::ssize(expected.stocks); ++place) {
    for (const auto& copy : expected.stocks[place].copies)
      files.make(place, expected.stocks[place].bytes, copy.host);
  }
  for (int t = 0; t < believed.size(); ++t) {
    tasks[t].unmet = believed.parents(t).size();
    tasks[t].inputs.assign(believed.stocks(t).begin(), believed.stocks(t).end());
    if (tasks[t].unmet == 0) make_ready(t);
  }
}

void world::make_ready(int t) {
  const auto place = place_in_queue();
  ready.insert(std::ranges::lower_bound(ready, place(t), {}, place), t);
}

void world::stage_inputs(int t) {
  if (tasks[t].told.host == none) return;
  for (const int payload : tasks[t].inputs)
    files.stage(payload, tasks[t].told.host, tasks[t].planned.start);
}

void world::start(int t, int host) {
  for (const int payload : tasks[t].inputs) files.fetch(payload, host);
  tasks[t].host = host;
  tasks[t].started = now;
  free[host].add(believed[t].needs, -1);
  std::erase(ready, t);
  running.push_back(t);
}

void world::finish(int t) {
  tasks[t].is_done = true;
  free[tasks[t].host].add(believed[t].needs, 1);
  std::erase(running, t);
  for (const auto& [child, payload, bytes] : believed.children(t)) {
    auto& next = tasks[child];
    files.make(payload, bytes, tasks[t].host);
    if (bytes > 0) next.inputs.push_back(payload);
    if (next.told.host != none) files.stage(payload, next.told.host, next.planned.start);
    if (--next.unmet == 0) make_ready(child);
  }
}

void world::set_host(int host, bool is_there) {
  is_away[host] = !is_there;
  free[host] = is_there ? believed.asked.machines.hosts[host].has : capacity{0, 0, 0};
  std::erase_if(running, [&](int t) {
    if (tasks[t].host != host) return false;
    tasks[t].host = none;
    make_ready(t);
    return true;
  });
}

world::snapshot world::look() const {
  const auto& whole = believed.asked;
  snapshot seen{{whole.machines, {}, {}, {}, whole.host_sets, {}}, {}};
  auto& asked = seen.asked;
  for (int host = 0; host < believed.hosts(); ++host) {
    if (is_away[host]) asked.machines.hosts[host].has = {0, 0, 0};
  }
  std::vector<int> places(tasks.size());
  std::vector<int> stocks(believed.payloads, none);
  const auto add_reader = [&](int payload, std::int64_t bytes, int reader) {
    if (stocks[payload] == none) {
      stocks[payload] = static_cast<int>(asked.stocks.size());
      asked.stocks.push_back({bytes, files.copies_of(payload), {}});
    }
    asked.stocks[stocks[payload]].readers.push_back(reader);
  };
  for (const int t : believed.order) {
    const auto& own = tasks[t];
    if (own.is_done) continue;
    places[t] = static_cast<int>(seen.originals.size());
    seen.originals.push_back(t);
    auto& one = asked.tasks.emplace_back(believed[t]);
    one.running_on = own.host;
    one.elapsed = own.host == none ? 0 : now - own.started;
    one.planned_host = own.planned.host;
    one.planned_start = own.planned.start - now;
    one.planned_finish = own.planned.finish - now;
    for (int host = 0; !whole.times.empty() && host < believed.hosts(); ++host)
      asked.times.push_back(whole.times[static_cast<std::size_t>(t) * believed.hosts() + host]);
    if (own.host != none) continue;
    for (const int place : believed.stocks(t))
      add_reader(place, whole.stocks[place].bytes, places[t]);
    for (const auto& [parent, payload, bytes] : believed.parents(t)) {
      if (!tasks[parent].is_done) {
        asked.edges.push_back({places[parent], places[t], bytes});
      } else if (bytes > 0) {
        add_reader(payload, bytes, places[t]);
      }
    }
  }
  return seen;
}

void world::adopt(const snapshot& seen, const plan& made) {
  auto directions = directions_for(seen.asked, made);
  files.drop_waiting();
  for (std::size_t n = 0; n < seen.originals.size(); ++n) {
    auto& own = tasks[seen.originals[n]];
    own.planned = {made.slots[n].host, now + made.slots[n].start, now + made.slots[n].finish};
    if (own.host != none) continue;
    own.told = std::move(directions[n]);
    own.told.not_before += now;
    own.told.open_at += now;
    stage_inputs(seen.originals[n]);
  }
  std::ranges::sort(ready, {}, place_in_queue());
}

}  // namespace faust::scheduler::simulation
