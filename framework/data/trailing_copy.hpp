#pragma once

#include <thread>

#include "advert/descriptor.hpp"

namespace faust::data {

/// Copies a file while it is still being appended to, on a thread of its own.
class trailing_copy {
 public:
  trailing_copy(const store::descriptor& from, const store::descriptor& to);

  /// Copies the rest; or all again, if the file has been written anew meanwhile. Throws error.
  void finish(bool was_rewritten);

 private:
  bool advance();

  const store::descriptor& from_;
  const store::descriptor& to_;
  off_t copied_ = 0;
  std::jthread follower_;
};

}  // namespace faust::data
