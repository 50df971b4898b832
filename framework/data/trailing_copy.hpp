#pragma once

#include <atomic>
#include <thread>

#include "advert/descriptor.hpp"

namespace faust::data {

/// Copies a file while it is still being appended to, on a thread of its own.
class trailing_copy {
 public:
  trailing_copy(const store::descriptor& from, const store::descriptor& to);

  /// Sends what has been copied of the original to the disk, and frees its memory for what follows.
  /// That has a thread too, so that a slow disk holds up nothing.
  void evict_original();
  /// Copies the rest; or all again, if the file has been written anew meanwhile. Throws error.
  void finish(bool was_rewritten);

 private:
  bool advance();

  const store::descriptor& from_;
  const store::descriptor& to_;
  std::atomic<off_t> copied_ = 0;
  std::jthread follower_;
  std::jthread evictor_;
};

}  // namespace faust::data
