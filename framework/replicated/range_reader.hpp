#pragma once

#include "framework/data/cache_folder.hpp"
#include "framework/replicated/chunk_source.hpp"
#include "framework/replicated/lease.hpp"

namespace faust::replicated {

/// Reads an edition, which someone else keeps from being collected.
class range_reader {
 public:
  /// A chunk that it reads through over the network stays in its host's cache. `path` is for
  /// messages.
  range_reader(chunk_source& source, store::edition_range range, std::string path);
  /// With the range's extents, as when many were asked for at once. It caches nothing.
  range_reader(chunk_source& source, store::edition_range range,
               std::vector<store::extent> extents);
  range_reader(const range_reader&) = delete;
  range_reader& operator=(const range_reader&) = delete;

  /// Some bytes, and at most `most`; none at the end. The view lasts until the next call.
  /// Throws data::no_copy, which names the file and the hosts.
  std::string_view next(std::int64_t most = usual_step);
  void seek(std::int64_t position) { position_ = position; }
  [[nodiscard]] std::int64_t position() const { return position_; }

  static constexpr std::int64_t usual_step = std::int64_t{4} << 20U;

 private:
  const store::extent& extent_here(std::int64_t most);
  void fill(std::int64_t most);
  void keep_copy(const store::extent& chunk, std::int64_t start);

  chunk_source& source_;
  store::edition_range range_;
  std::string path_;
  std::int64_t position_;
  store::edition_range known_;
  std::vector<store::extent> extents_;
  std::string bytes_;
  std::int64_t bytes_start_ = 0;

  std::optional<data::cache_draft> copy_;
  std::int64_t copy_end_ = 0;
};

/// A file as it was when it was opened.
class open_file {
 public:
  open_file(const station& at, const std::string& path);

  range_reader& reader() { return reader_; }
  [[nodiscard]] std::int64_t size() const { return whole_.end; }
  [[nodiscard]] std::int64_t edition() const { return whole_.edition; }
  /// From the reader's position on. Throws error, naming it, if the target cannot be written.
  void copy_to(const store::descriptor& target, const std::string& name);

 private:
  std::int64_t token_ = store::random_token();
  store::edition_range whole_;
  lease lease_;
  chunk_source source_;
  range_reader reader_;
};

}  // namespace faust::replicated
