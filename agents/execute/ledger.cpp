#include "agents/execute/ledger.hpp"

#include <algorithm>

namespace faust::agent {

void subtract(store::amounts& from, const store::amounts& needs, std::int64_t times) {
  const auto reduce = [&]<class T>(T& amount, T need) {
    amount = static_cast<T>(std::max<std::int64_t>(amount - need * times, 0));
  };
  reduce(from.cores, needs.cores);
  reduce(from.memory, needs.memory);
  reduce(from.gpus, needs.gpus);
  for (const auto& [name, need] : needs.resources) reduce(from.resources[name], need);
}

store::amounts ledger::free() const {
  auto left = capacity_.total;
  subtract(left, used_);
  return left;
}

bool fits_in(const store::amounts& needs, const store::amounts& room) {
  return needs.cores <= room.cores && needs.memory <= room.memory && needs.gpus <= room.gpus &&
         std::ranges::all_of(needs.resources, [&](const auto& need) {
           const auto has = room.resources.find(need.first);
           return need.second <= (has == room.resources.end() ? 0 : has->second);
         });
}

bool ledger::fits(const store::amounts& needs) const { return fits_in(needs, free()); }

std::vector<std::string> ledger::take(const store::amounts& needs) {
  subtract(used_, needs, -1);
  std::vector<std::string> gpus;
  for (const auto& gpu : capacity_.gpus) {
    if (std::ssize(gpus) < needs.gpus && used_gpus_.insert(gpu).second) gpus.push_back(gpu);
  }
  return gpus;
}

void ledger::give_back(const store::amounts& needs, const std::vector<std::string>& gpus) {
  subtract(used_, needs);
  for (const auto& gpu : gpus) used_gpus_.erase(gpu);
}

}  // namespace faust::agent
