#pragma once

#include "advert/chunks.hpp"
#include "framework/data/download.hpp"
#include "framework/replicated/station.hpp"

namespace faust::replicated {

/// Gets verified parts of chunks for one thread: from its host's cache, or as any file is
/// downloaded.
class chunk_source {
 public:
  /// `patience` is for hosts that are away, as for a data::downloader.
  explicit chunk_source(station at,
                        std::chrono::duration<double> patience = std::chrono::seconds(30));
  chunk_source(const chunk_source&) = delete;
  chunk_source& operator=(const chunk_source&) = delete;

  /// Whole blocks, which have these sums; or with no sums the whole chunk.
  struct part {
    const store::extent& chunk;
    std::int64_t start;
    std::int64_t size;
    std::string_view sums;
  };

  /// Returns whether it came over the network. Throws data::no_copy.
  bool read(const part& wanted, std::string& bytes);

  [[nodiscard]] const station& at() const { return at_; }
  [[nodiscard]] std::int64_t bytes_read() const { return bytes_read_; }
  /// From its own host's cache.
  [[nodiscard]] std::int64_t bytes_at_hand() const { return bytes_at_hand_; }

 private:
  bool read_own(const part& wanted, std::string& bytes) const;
  const store::whereabouts& places_of(const std::string& digest);

  station at_;
  std::optional<data::peer_client> peers_;
  data::downloader source_;
  std::map<std::string, std::pair<store::whereabouts, store::clock::time_point>> places_;
  std::int64_t bytes_read_ = 0;
  std::int64_t bytes_at_hand_ = 0;
};

}  // namespace faust::replicated
