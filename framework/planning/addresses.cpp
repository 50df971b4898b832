#include "framework/planning/addresses.hpp"

#include <algorithm>
#include <tuple>

#include "framework/formats/text.hpp"

namespace faust::planning {
namespace {

std::size_t common_prefix(std::string_view a, std::string_view b) {
  return static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
}

}  // namespace

std::string address_among(const std::string& own, const std::set<std::string>& networks) {
  const auto mine = formats::split(own, ' ');
  std::string best = "127.0.0.1";
  std::ptrdiff_t best_score = -1;
  for (std::size_t n = 1; n < mine.size(); ++n) {
    std::ptrdiff_t score = mine[n].empty() ? -1 : 0;
    bool has_others = false;
    for (const auto& network : networks) {
      const auto theirs = formats::split(network, ' ');
      if (theirs[0] == mine[0]) continue;
      has_others = true;
      std::size_t likeness = 0;
      for (std::size_t k = 1; k < theirs.size(); ++k)
        likeness = std::max(likeness, common_prefix(mine[n], theirs[k]));
      if (std::ranges::count(theirs, mine[n]) == 0)
        score += static_cast<std::ptrdiff_t>(1 + likeness);
    }
    if (has_others && score > best_score) std::tie(best, best_score) = std::pair(mine[n], score);
  }
  return best;
}

}  // namespace faust::planning
