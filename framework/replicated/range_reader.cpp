#include "framework/replicated/range_reader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "framework/formats/text.hpp"

namespace faust::replicated {
namespace {

using store::block_size;

store::edition_range whole_of(const std::pair<std::int64_t, std::int64_t>& opened) {
  return {opened.first, 0, opened.second};
}

}  // namespace

range_reader::range_reader(chunk_source& source, store::edition_range range, std::string path)
    : source_(source), range_(range), path_(std::move(path)), position_(range.start) {}

range_reader::range_reader(chunk_source& source, store::edition_range range,
                           std::vector<store::extent> extents)
    : source_(source),
      range_(range),
      position_(range.start),
      known_(range),
      extents_(std::move(extents)) {}

const store::extent& range_reader::extent_here(std::int64_t most) {
  if (position_ < known_.start || position_ >= known_.end) {
    known_ = {range_.edition, position_,
              std::min(range_.end, position_ + 32 * std::max(most, block_size))};
    extents_ = std::move(store::read_extents(*source_.at().store, {known_})[0]);
  }
  const auto after = std::ranges::upper_bound(extents_, position_, {}, &store::extent::start);
  if (after == extents_.begin() || position_ >= after[-1].start + after[-1].size) {
    throw data::no_copy(
        fmt::format("{} was removed or replaced while the lease on it had run out; open it again",
                    path_),
        false);
  }
  return after[-1];
}

void range_reader::fill(std::int64_t most) {
  const auto& part = extent_here(most);
  if (part.digest.empty()) {
    bytes_ = part.data;
    bytes_start_ = part.start;
    return;
  }
  std::int64_t start = 0;
  std::int64_t end = part.size;
  std::string_view sums = part.data;
  if (!sums.empty()) {
    const auto first_block = (position_ - part.start) / block_size;
    start = first_block * block_size;
    const auto last = std::min(start + std::min(most, usual_step), known_.end - part.start) - 1;
    end = std::min(end, (last / block_size + 1) * block_size);
    sums.remove_prefix(
        store::sum_size *
        static_cast<std::size_t>(
            first_block - std::max<std::int64_t>(known_.start - part.start, 0) / block_size));
  }
  bytes_start_ = part.start + start;
  try {
    if (source_.read({part, start, end - start, sums}, bytes_) && !path_.empty())
      keep_copy(part, start);
  } catch (const data::no_copy& lost) {
    bytes_.clear();
    throw data::no_copy(
        fmt::format("cannot read {}, whose chunk at byte {} has no live copy: {}; {}", path_,
                    part.start, lost.what(),
                    lost.holder_is_absent ? "bring such a host back" : "put the file again"),
        lost.holder_is_absent);
  } catch (...) {
    bytes_.clear();
    throw;
  }
}

std::string_view range_reader::next(std::int64_t most) {
  most = std::min(most, range_.end - position_);
  if (most <= 0) return {};
  if (position_ < bytes_start_ || position_ >= bytes_start_ + std::ssize(bytes_)) fill(most);
  const auto some = std::string_view(bytes_).substr(
      static_cast<std::size_t>(position_ - bytes_start_), static_cast<std::size_t>(most));
  position_ += std::ssize(some);
  return some;
}

// The cache is a convenience, so whatever goes wrong here only ends the copy.
void range_reader::keep_copy(const store::extent& chunk, std::int64_t start) {
  const auto& at = source_.at();
  if (start == 0) {
    copy_.emplace(at.cache);
    copy_end_ = chunk.start;
  }
  if (!copy_ || copy_end_ != chunk.start + start || copy_->file().write(bytes_) < bytes_.size())
    return copy_.reset();
  copy_end_ += std::ssize(bytes_);
  if (copy_end_ < chunk.start + chunk.size) return;
  if (copy_->offer(chunk.digest)) store::note_cached(*at.store, at.host, chunk.digest);
  copy_.reset();
}

open_file::open_file(const station& at, const std::string& path)
    : whole_(whole_of(at.names().open(path, token_))),
      lease_(at.store, token_),
      source_(at),
      reader_(source_, whole_, "fs:" + path) {}

void open_file::copy_to(const store::descriptor& target, const std::string& name) {
  for (std::string_view bytes; !(bytes = reader_.next()).empty();) {
    if (target.write(bytes) < bytes.size())
      throw error("cannot write " + formats::printable(name) + ": " + store::system_message());
  }
}

}  // namespace faust::replicated
