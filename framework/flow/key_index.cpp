#include <faust/flow/plan.hpp>

#include "advert/digest.hpp"

namespace faust::detail {

std::pair<std::size_t, bool> key_index::place_of(std::string_view key) {
  if (2 * ends_.size() > slots_.size()) grow();
  const auto hash = store::checksum_of(key) >> 32U;
  for (auto at = hash;; ++at) {
    auto& slot = slots_[at & (slots_.size() - 1)];
    if (slot == 0) {
      slot = hash << 32U | ends_.size();
      ends_.push_back(keys_.append(key).size());
      return {ends_.size() - 2, true};
    }
    const auto place = (slot & UINT32_MAX) - 1;
    if (slot >> 32U == hash &&
        key == std::string_view(&keys_[ends_[place]], ends_[place + 1] - ends_[place]))
      return {place, false};
  }
}

void key_index::grow() {
  const auto size = std::max<std::size_t>(2 * slots_.size(), 1024);
  for (const auto slot : std::exchange(slots_, std::vector<std::uint64_t>(size))) {
    auto at = slot >> 32U;
    while (slot != 0 && slots_[at & (size - 1)] != 0) ++at;
    if (slot != 0) slots_[at & (size - 1)] = slot;
  }
}

std::size_t key_index::bytes() const {
  return keys_.capacity() + sizeof(std::uint64_t) * (ends_.capacity() + slots_.size());
}

}  // namespace faust::detail
