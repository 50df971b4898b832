#include "framework/replicated/draft.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "framework/data/incoming.hpp"
#include "framework/formats/text.hpp"
#include "framework/replicated/sums.hpp"

namespace faust::replicated {
namespace {

constexpr std::int64_t step = 4 * store::block_size;
// So a writer's own disk need not hold the whole file.
constexpr std::int64_t most_unsettled = 4 * largest_chunk;

store::draft_terms with_holder(store::draft_terms terms, const station& at) {
  terms.holder = at.job != 0 ? fmt::format("job {} on {}", at.job, at.host)
                             : fmt::format("process {} on {}", ::getpid(), at.host);
  terms.host = at.host;
  return terms;
}

}  // namespace

draft::draft(station at, store::draft_terms terms, std::int64_t chunk_size)
    : at_(std::move(at)),
      terms_(with_holder(std::move(terms), at_)),
      chunk_size_(chunk_size),
      replicas_(at_.names().open_draft(terms_)),
      lease_(at_.store, terms_.token),
      copies_(replicas_) {}

void draft::cannot_write() const {
  throw data::cannot_keep(fmt::format("cannot write fs:{} by way of {} on {}: {}", terms_.path,
                                      at_.cache.native(), at_.host, store::system_message()));
}

void draft::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto whole = static_cast<std::size_t>(std::min(step, chunk_size_ - chunk_.size));
    const auto some = bytes.substr(0, whole - pending_.size());
    bytes.remove_prefix(some.size());
    if (some.size() == whole) {
      add_blocks(some);
    } else if (pending_.append(some).size() == whole) {
      add_blocks(pending_);
      pending_.clear();
    }
    if (chunk_.size == chunk_size_) end_chunk();
  }
}

void draft::write_all(const store::descriptor& source, const std::string& name) {
  std::string bytes(step, '\0');
  for (ssize_t got = 0;
       (got = TEMP_FAILURE_RETRY(::read(source.get(), bytes.data(), step))) != 0;) {
    if (got < 0)
      throw error("cannot read " + formats::printable(name) + ": " + store::system_message());
    write({bytes.data(), static_cast<std::size_t>(got)});
  }
}

void draft::add_blocks(std::string_view bytes) {
  at_.between();
  if (!part_) part_.emplace(at_.cache);
  if (!part_->file() || part_->file().write(bytes) < bytes.size()) cannot_write();
  sum_.add(bytes);
  chunk_.data += sums_of(bytes);
  chunk_.size += std::ssize(bytes);
  // The disk then works while the rest is being made.
  if (!terms_.is_scratch && chunk_.size % (32 * step) == 0)
    ::sync_file_range(part_->file().get(), 0, 0, SYNC_FILE_RANGE_WRITE);
}

void draft::end_chunk() {
  chunk_.digest = std::exchange(sum_, {}).finish();
  const auto offer = [&] {
    if (!part_->offer(chunk_.digest) ||
        (!terms_.is_scratch && !data::flush_to_disk(part_->file(), at_.cache)))
      cannot_write();
  };
  offer();
  store::add_chunk(*at_.store, terms_, chunk_, at_.host, at_.job != 0);
  // If that took very long, the agent may have swept it away.
  if (!std::filesystem::exists(at_.cache / chunk_.digest)) offer();
  part_.reset();
  ++chunks_;
  chunk_ = {chunk_.start + chunk_.size, 0, "", ""};
  await_copies(chunk_.start - most_unsettled);
}

void draft::await_copies(std::int64_t up_to) {
  const auto is_settled = [&](auto... /*times*/) {
    at_.between();
    const auto progress = store::read_progress(*at_.store, terms_, settled_, chunk_.start);
    settled_ = progress.settled;
    copies_ = std::min(copies_, progress.copies.value_or(copies_));
    if (problem_.empty()) problem_ = progress.problem;
    return settled_ >= up_to;
  };
  if (settled_ < up_to && !is_settled())
    at_.store->wait_until(store::clock::time_point::max(), is_settled);
}

file_info draft::commit() {
  if (!pending_.empty()) add_blocks(std::exchange(pending_, {}));
  if (chunk_.size > 0) end_chunk();
  await_copies(size());
  if (copies_ == 0) {
    throw error(fmt::format(
        "no host that is up has kept all of fs:{}{}; it is as it was, so write it again",
        terms_.path, problem_.empty() ? "" : " (" + problem_ + ")"));
  }
  if (!terms_.attempt) at_.names().commit(terms_, size());
  lease_.let_be();
  file_info made;
  made.path = terms_.path;
  made.size = size();
  made.modified = std::chrono::system_clock::now();
  made.replicas = replicas_;
  made.copies = copies_;
  made.chunks = chunks_;
  made.problem = problem_;
  return made;
}

}  // namespace faust::replicated
