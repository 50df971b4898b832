#pragma once

#include "advert/chunks.hpp"

namespace faust::replicated {

/// One for each block of the bytes, which must start at a block's edge.
inline std::string sums_of(std::string_view bytes) {
  std::string sums;
  for (std::size_t at = 0; at < bytes.size(); at += store::block_size)
    store::append_sum(sums, bytes.substr(at, store::block_size));
  return sums;
}

}  // namespace faust::replicated
