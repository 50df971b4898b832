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

/// A file, or a range of it, that is being received.
class arrival {
 public:
  arrival(const store::file_entry& file, std::int64_t start, std::int64_t size)
      : file_(file), start_(start), size_(size) {}
  virtual ~arrival() = default;

  [[nodiscard]] const store::file_entry& file() const { return file_; }
  [[nodiscard]] bool is_all_of_it() const { return size_ == file_.size; }
  [[nodiscard]] std::int64_t received() const { return received_; }
  [[nodiscard]] std::int64_t missing() const { return size_ - received_; }
  /// In the file, of the next byte.
  [[nodiscard]] std::int64_t position() const { return start_ + received_; }
  /// Throws cannot_keep.
  virtual void add(std::string_view bytes) = 0;
  /// Whether it is whole and sound. If not, it starts again from nothing.
  virtual bool verify() = 0;

 protected:
  const store::file_entry& file_;
  std::int64_t start_;
  std::int64_t size_;
  std::int64_t received_ = 0;
};

/// A whole file, known by its digest. It goes on from what is in the target already.
class incoming final : public arrival {
 public:
  incoming(const store::file_entry& file, const store::descriptor& target);

  void add(std::string_view bytes) override;
  bool verify() override;
  [[nodiscard]] bool was_restarted() const { return was_restarted_; }

 private:
  void restart();

  const store::descriptor& target_;
  store::hasher sum_;
  bool was_restarted_ = false;
};

}  // namespace faust::data
