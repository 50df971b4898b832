#pragma once

#include <string>

#include "advert/descriptor.hpp"
#include "advert/records.hpp"

namespace faust::agent {

/// The store holds this much of each stream.
inline constexpr std::size_t stored_output = std::size_t{64} << 10U;

/// Takes one of a task's streams, in flat memory. Short output never touches the disk; long output
/// goes to the spill file, for as long as the disk has room to spare.
class capture {
 public:
  /// With a `user_file`, the task writes there itself. Throws error if it cannot be made.
  capture(std::string spill_file, const std::string& user_file, bool appends = false);

  /// For the task.
  [[nodiscard]] int write_end() const { return write_end_.get(); }
  void close_write_end() { write_end_.close(); }
  /// -1 when there is nothing more to read.
  [[nodiscard]] int read_end() const { return read_end_.get(); }

  /// Reads once. False if there was nothing.
  bool read();
  /// From now on, the output so far is in the spill file for those who want to follow it.
  void publish();
  store::stream finish();

 private:
  void spill(std::string_view bytes);

  std::string spill_file_;
  std::string user_file_;
  store::descriptor read_end_;
  store::descriptor write_end_;
  store::descriptor spilled_;
  store::stream stream_;
  bool published_ = false;
  bool disk_is_full_ = false;
};

}  // namespace faust::agent
