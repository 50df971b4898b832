#include "framework/scheduler/platform.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <string_view>

namespace faust::scheduler {
namespace {

constexpr link within_a_site{.bandwidth = 125e6, .latency = 0.0002};
constexpr link between_sites{.bandwidth = 12.5e6, .latency = 0.02};

bool share_files(const host_facts& a, const host_facts& b) {
  return std::ranges::find_first_of(a.file_systems, b.file_systems) != a.file_systems.end();
}

class network {
 public:
  network(const std::vector<host_facts>& hosts, const std::vector<known_link>& links)
      : links_(links) {
    for (const auto& each : hosts) ends_.push_back({id_of(each.machine.name), id_of(each.site)});
    for (std::size_t n = 0; n < links.size(); ++n) {
      const int from = id_of(links[n].from);
      const int to = id_of(links[n].to);
      auto& first = declared_[std::minmax(from, to)];
      if (links[n].bandwidth > 0) first.bandwidth = std::min(first.bandwidth, n);
      if (links[n].latency >= 0) first.latency = std::min(first.latency, n);
    }
  }

  link between(std::size_t sender, std::size_t receiver) {
    const ends from = ends_[sender];
    const ends to = ends_[receiver];
    const bool is_near = from.site == to.site;
    link result = is_near ? within_a_site : between_sites;
    std::pair way(from.site, to.site);
    // From the least particular to the most, so that the last word stands.
    const std::array<std::pair<int, int>, 4> ways{
        {{from.site, to.site}, {from.host, to.site}, {from.site, to.host}, {from.host, to.host}}};
    sources before;
    std::optional<double> latency_given;
    for (std::size_t n = 0; n < ways.size(); ++n) {
      const auto found = declared_.find(std::minmax(ways.at(n).first, ways.at(n).second));
      if (found == declared_.end()) continue;
      const auto [bandwidth, latency] = found->second;
      const sources rival = n == 2 ? before : sources();
      if (bandwidth < rival.bandwidth) {
        result.bandwidth = links_[bandwidth].bandwidth;
        result.latency = 0;
        way = ways.at(n);
      }
      if (latency < rival.latency) latency_given = links_[latency].latency;
      if (n == 1) before = found->second;
    }
    result.latency = latency_given.value_or(result.latency);
    // Within a site, as on a switch, only transfers to the same host meet.
    if (way.first == way.second) way = {none, to.host};
    result.line = lines_.try_emplace(way, static_cast<int>(lines_.size())).first->second;
    return result;
  }

 private:
  struct ends {
    int host;
    int site;
  };
  /// The first links between two names that give each figure.
  struct sources {
    std::size_t bandwidth = SIZE_MAX;
    std::size_t latency = SIZE_MAX;
  };

  int id_of(std::string_view name) {
    return ids_.try_emplace(name, static_cast<int>(ids_.size())).first->second;
  }

  const std::vector<known_link>& links_;
  std::map<std::string_view, int> ids_;
  std::vector<ends> ends_;
  std::map<std::pair<int, int>, sources> declared_;
  std::map<std::pair<int, int>, int> lines_;
};

}  // namespace

platform platform_of(const std::vector<host_facts>& hosts, const std::vector<known_link>& links) {
  network routes(hosts, links);
  platform result;
  result.links.reserve(hosts.size() * hosts.size());
  for (std::size_t from = 0; from < hosts.size(); ++from) {
    result.hosts.push_back(hosts[from].machine);
    for (std::size_t to = 0; to < hosts.size(); ++to) {
      const bool is_free = from == to || share_files(hosts[from], hosts[to]);
      result.links.push_back(is_free ? link() : routes.between(from, to));
    }
  }
  return result;
}

}  // namespace faust::scheduler
