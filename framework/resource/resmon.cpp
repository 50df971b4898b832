#include <algorithm>
#include <charconv>
#include <faust/resmon.hpp>
#include <set>
#include <thread>

#include "advert/hosts.hpp"
#include "advert/tree.hpp"
#include "framework/data/folder_mark.hpp"
#include "framework/formats/text.hpp"

namespace faust {
namespace {

using namespace std::chrono_literals;
using std::chrono::system_clock;

template <class Number>
std::optional<Number> number_in(const advert_attributes& posted, const std::string& name) {
  const auto found = posted.find(name);
  Number value{};
  if (found == posted.end() ||
      std::from_chars(found->second.data(), found->second.data() + found->second.size(), value)
              .ec != std::errc())
    return std::nullopt;
  return value;
}

// The attributes "directory.NAME.field", by NAME.
std::map<std::string, std::string> of_directories(const advert_attributes& posted,
                                                  std::string_view field) {
  constexpr std::string_view prefix = "directory.";
  std::map<std::string, std::string> values;
  for (const auto& [name, value] : posted) {
    if (name.starts_with(prefix) && name.ends_with(field))
      values[name.substr(prefix.size(), name.size() - prefix.size() - field.size())] = value;
  }
  return values;
}

std::vector<queue_state> queues_in(const advert_attributes& posted) {
  constexpr std::string_view start = "queue.";
  std::set<std::string> names;
  for (const auto& [name, value] : posted) {
    if (name.starts_with(start))
      names.insert(name.substr(start.size(), name.rfind('.') - start.size()));
  }
  std::vector<queue_state> queues;
  for (const auto& name : names) {
    const auto prefix = std::string(start) + name;
    const auto count = [&](const char* field) { return number_in<int>(posted, prefix + field); };
    queues.push_back({name, posted.contains(prefix + ".pool") ? posted.at(prefix + ".pool") : "",
                      count(".nodes_total"), count(".nodes_busy"), count(".nodes_down"),
                      count(".nodes_queued"), number_in<double>(posted, prefix + ".wait")});
  }
  return queues;
}

resource_state state_of(const store::host_record& host, const advert_attributes& posted) {
  resource_state state{host.name,
                       host.state,
                       host.problem,
                       host.site,
                       system_clock::now(),
                       host.capacity.cores,
                       number_in<int>(posted, "free_cores").value_or(0),
                       number_in<int>(posted, "running").value_or(0),
                       host.capacity.memory,
                       number_in<std::int64_t>(posted, "memory_available"),
                       host.capacity.gpus,
                       number_in<double>(posted, "load"),
                       number_in<double>(posted, "speed"),
                       number_in<double>(posted, "network_received_rate"),
                       number_in<double>(posted, "network_sent_rate"),
                       {},
                       posted,
                       queues_in(posted),
                       host.pool_name(),
                       host.time_left};
  state.attributes.insert(host.description.begin(), host.description.end());
  for (const auto& [name, path] : of_directories(posted, ".path")) {
    const auto size = [&, prefix = "directory." + name](const char* field) {
      return number_in<std::int64_t>(posted, prefix + field);
    };
    state.directories.push_back({name,
                                 path,
                                 size(".space_total"),
                                 size(".space_used"),
                                 size(".quota_total"),
                                 size(".quota_used"),
                                 {}});
  }
  return state;
}

std::vector<resource_state> states_of(const std::vector<store::host_record>& hosts) {
  // Marks of one folder start alike.
  const auto start_of = [](const std::string& mark) { return mark.substr(0, mark.find(' ')); };
  std::multimap<std::string, std::pair<std::string, std::string>> marks;
  for (const auto& host : hosts) {
    for (const auto& [name, mark] : of_directories(host.monitor, ".mark"))
      marks.emplace(start_of(mark), std::pair(mark, host.name));
  }
  std::vector<resource_state> states;
  for (const auto& host : hosts) {
    auto own = of_directories(host.monitor, ".mark");
    for (auto& directory : states.emplace_back(state_of(host, host.monitor)).directories) {
      std::set<std::string> others;
      const auto& mark = own[directory.name];
      for (auto [each, end] = marks.equal_range(start_of(mark)); each != end; ++each) {
        if (each->second.second != host.name && data::is_same_folder(mark, each->second.first))
          others.insert(each->second.second);
      }
      directory.shared_with.assign(others.begin(), others.end());
    }
  }
  return states;
}

template <class Host>
Host named(const std::string& name, std::vector<Host> hosts) {
  std::vector<std::string_view> names;
  for (auto& host : hosts) {
    if (host.name == name) return std::move(host);
    names.emplace_back(host.name);
  }
  const auto hint = formats::spelling_hint(name, names);
  throw not_found("no host is named " + formats::in_quotes(name) +
                  (hint.empty() ? "; `faust host ls` lists them" : hint));
}

/// Some changes of state, such as a lease that runs out, are posted by no one, so it also looks
/// every second.
void watch(const std::stop_token& stop, store::client& store, std::string cursor,
           std::vector<resource_state> seen,
           const std::function<void(const resource_state&)>& callback) {
  const auto differs = [&](const resource_state& now) {
    return std::ranges::none_of(seen, [&](const resource_state& before) {
      return before.name == now.name && before.state == now.state &&
             before.attributes == now.attributes;
    });
  };
  while (!stop.stop_requested()) {
    try {
      store.wait_until(store::clock::now() + 1s, [&](auto answer_by, auto /*since*/) {
        return stop.stop_requested() ||
               !store::read_advert_changes(store, "/resources", cursor, answer_by).empty();
      });
      auto states = states_of(store::read_hosts(store));
      for (const auto& state : states) {
        if (differs(state) && !stop.stop_requested()) callback(state);
      }
      seen = std::move(states);
    } catch (const store_unreachable&) {
      std::this_thread::sleep_for(200ms);
    }
  }
}

}  // namespace

resmon::resmon() : store_(std::make_shared<store::client>(store::location::from_environment())) {}

resmon detail::resmon_of(std::shared_ptr<store::client> store) { return resmon(std::move(store)); }

std::vector<resource_state> resmon::list() const { return states_of(store::read_hosts(*store_)); }

resource_state resmon::get(const std::string& name) const { return named(name, list()); }

std::vector<resource_state> resmon::history(const std::string& name, int most) const {
  const auto host = named(name, store::read_hosts(*store_));
  std::vector<resource_state> states;
  for (auto& [at, posted] : store::read_samples(*store_, name, std::max(most, 0))) {
    auto& state = states.emplace_back(state_of(host, posted));
    state.state = posted["state"];
    state.cores = number_in<int>(posted, "cores").value_or(state.cores);
    state.problem.clear();
    state.time = system_clock::time_point(
        std::chrono::round<system_clock::duration>(std::chrono::duration<double>(at)));
  }
  return states;
}

std::vector<link_state> resmon::links() const {
  std::vector<link_state> links;
  for (const auto& [source, target, origin, route, bandwidth, latency] : store::read_links(*store_))
    links.push_back({source, target, origin, route, bandwidth, latency});
  return links;
}

resmon::subscription resmon::on_change(std::function<void(const resource_state&)> callback) const {
  std::string cursor;
  store::read_advert_changes(*store_, "/resources", cursor, store::clock::time_point::max());
  auto run = [store = store_, cursor, seen = list(), call = std::move(callback)](
                 const std::stop_token& stop) { watch(stop, *store, cursor, seen, call); };
  subscription made;
  made.watch_ =
      std::shared_ptr<std::jthread>(new std::jthread(std::move(run)), [](std::jthread* thread) {
        thread->request_stop();
        // The callback itself may drop the last copy.
        if (thread->get_id() == std::this_thread::get_id()) thread->detach();
        delete thread;
      });
  return made;
}

}  // namespace faust
