#include <cstring>
#include <faust/flow/plan.hpp>

#include "advert/digest.hpp"

namespace faust::detail {
namespace {

// A key of up to this size stands in its slot, so finding it reads no other memory.
constexpr std::size_t longest_inside = 12;
constexpr unsigned size_bits = 4;

template <class Word>
std::uint64_t word_at(const char* bytes) {
  Word word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

// With its size, these tell a short key from all others.
std::pair<std::uint64_t, std::uint64_t> words_of(std::string_view key) {
  const auto* const first = key.data();
  const auto size = key.size();
  if (size > longest_inside) return {store::checksum_of(key), 0};
  if (size >= 4) {
    const auto middle = word_at<std::uint32_t>(first + size / 2 - 2);
    return {word_at<std::uint32_t>(first) << 32U | middle,
            word_at<std::uint32_t>(first + size - 4)};
  }
  if (size == 0) return {0, 0};
  return {word_at<std::uint8_t>(first) << 8U | word_at<std::uint8_t>(first + size / 2),
          word_at<std::uint8_t>(first + size - 1)};
}

std::uint64_t mixed(std::uint64_t front, std::uint64_t back) {
  const auto product = (front ^ (front >> 29U) ^ (back << 17U)) * 0x9e3779b97f4a7c15;
  return ((product ^ (product >> 32U) ^ back) * 0xbf58476d1ce4e5b9) >> 32U;
}

}  // namespace

std::pair<std::size_t, bool> key_index::place_of(std::string_view key, const probe& its) {
  if (3 * ends_.size() > 2 * slots_.size()) grow();
  const auto [front, back, hash] = its;
  const auto size = std::min(key.size(), longest_inside + 1);
  for (auto at = hash;; ++at) {
    auto& one = slots_[at & (slots_.size() - 1)];
    if (one.place_and_size == 0) {
      one = {front, back, static_cast<std::uint32_t>(ends_.size() << size_bits | size)};
      ends_.push_back(keys_.append(size > longest_inside ? key : "").size());
      return {ends_.size() - 2, true};
    }
    if (one.front != front || one.back != back || one.place_and_size % (1U << size_bits) != size)
      continue;
    const std::size_t place = (one.place_and_size >> size_bits) - 1;
    if (size <= longest_inside ||
        key == std::string_view(&keys_[ends_[place]], ends_[place + 1] - ends_[place]))
      return {place, false};
  }
}

key_index::probe key_index::probe_for(std::string_view key) const {
  const auto [front, back] = words_of(key);
  const auto hash = mixed(front, back);
  if (!slots_.empty()) __builtin_prefetch(&slots_[hash & (slots_.size() - 1)]);
  return {front, static_cast<std::uint32_t>(back), static_cast<std::uint32_t>(hash)};
}

void key_index::grow() {
  const auto size = std::max<std::size_t>(2 * slots_.size(), 1024);
  for (const auto& one : std::exchange(slots_, std::vector<slot>(size))) {
    if (one.place_and_size == 0) continue;
    auto at = mixed(one.front, one.back);
    while (slots_[at & (size - 1)].place_and_size != 0) ++at;
    slots_[at & (size - 1)] = one;
  }
}

std::size_t key_index::bytes() const {
  return keys_.capacity() + sizeof(std::size_t) * ends_.capacity() + sizeof(slot) * slots_.size();
}

}  // namespace faust::detail
