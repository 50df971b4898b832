#pragma once

#include <faust/error.hpp>
#include <string_view>

#include "advert/descriptor.hpp"
#include "advert/digest.hpp"
#include "advert/records.hpp"

namespace faust::data {

/// This side cannot keep what it receives, so no other source would help.
class cannot_keep : public error {
 public:
  using error::error;
};

/// A file that is being received. It goes on from what is in the target already.
class incoming {
 public:
  incoming(const store::file_entry& file, const store::descriptor& target);

  [[nodiscard]] const store::file_entry& file() const { return file_; }
  [[nodiscard]] std::int64_t received() const { return received_; }
  [[nodiscard]] std::int64_t missing() const { return file_.size - received_; }
  /// Throws cannot_keep.
  void add(std::string_view bytes);
  /// Whether it is whole and has its digest. If not, it starts again from nothing.
  bool verify();
  [[nodiscard]] bool was_restarted() const { return was_restarted_; }

 private:
  void restart();

  const store::file_entry& file_;
  const store::descriptor& target_;
  store::hasher sum_;
  std::int64_t received_ = 0;
  bool was_restarted_ = false;
};

}  // namespace faust::data
