#pragma once

#include "advert/chunks.hpp"
#include "advert/descriptor.hpp"
#include "advert/digest.hpp"
#include "framework/data/cache_folder.hpp"
#include "framework/replicated/lease.hpp"
#include "framework/replicated/limits.hpp"
#include "framework/replicated/station.hpp"

namespace faust::replicated {

/// A file that is being written. Its chunks go into the station's cache, from where other hosts
/// fetch them. Unless it is committed or left to its attempt, its end gives it up.
class draft {
 public:
  /// A task's own host is the first to keep them; an application's are spread over all.
  draft(station at, store::draft_terms terms, std::int64_t chunk_size = largest_chunk);
  draft(const draft&) = delete;
  draft& operator=(const draft&) = delete;

  void write(std::string_view bytes);
  /// Throws error, naming it, if it cannot be read.
  void write_all(const store::descriptor& source, const std::string& name);
  /// Waits until all chunks have the copies that they can get, and gives the file its name.
  file_info commit();

  [[nodiscard]] std::int64_t edition() const { return terms_.token; }
  [[nodiscard]] std::int64_t size() const {
    return chunk_.start + chunk_.size + std::ssize(pending_);
  }

 private:
  void add_blocks(std::string_view bytes);
  void end_chunk();
  void await_copies(std::int64_t up_to);
  [[noreturn]] void cannot_write() const;

  station at_;
  store::draft_terms terms_;
  std::int64_t chunk_size_;
  int replicas_;
  lease lease_;

  std::string pending_;
  store::extent chunk_;
  store::hasher sum_;
  std::optional<data::cache_draft> part_;

  std::int64_t chunks_ = 0;
  std::int64_t settled_ = 0;
  int copies_;
  std::string problem_;
};

}  // namespace faust::replicated
