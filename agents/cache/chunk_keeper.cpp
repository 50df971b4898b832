#include "agents/cache/chunk_keeper.hpp"

#include "advert/chunks.hpp"
#include "agents/cache/staging.hpp"
#include "agents/log.hpp"
#include "framework/data/cache_folder.hpp"
#include "framework/data/download.hpp"

namespace faust::agent {

using namespace std::chrono_literals;
using store::clock;

void chunk_keeper::fetch(const store::file_entry& chunk) const {
  const file_cache::turn mine(files_->cache(), chunk.digest);
  std::optional<std::string> failure;
  try {
    if (!files_->cache().open_checked(chunk.digest, true))
      bring_into_cache(*files_, chunk, store::locate(*files_->store(), {chunk.digest}).at(0));
    if (!data::flush_to_disk(files_->cache().open(chunk.digest), files_->cache().folder()))
      failure = store::system_message();
  } catch (const data::cannot_keep& problem) {
    failure = problem.what();
  } catch (const data::no_copy& problem) {
    failure = problem.what();
  }
  store::report_chunk(*files_->store(), files_->host(), chunk.digest, failure);
}

void chunk_keeper::report_loss(const std::string& digest) const {
  log::warn("the chunk " + digest + " is gone from this host, or was damaged");
  store::forget_copy(*files_->store(), digest, {files_->host(), "", "", ""});
}

void chunk_keeper::check(const std::string& digest) const {
  const file_cache::turn mine(files_->cache(), digest);
  if (!files_->cache().open_checked(digest, true)) return report_loss(digest);
  store::report_chunk(*files_->store(), files_->host(), digest, std::nullopt);
}

bool chunk_keeper::count_chunks() const {
  std::string last;
  for (std::vector<std::string> some;
       !(some = store::replicas_on(*files_->store(), files_->host(), last)).empty();
       last = some.back()) {
    for (const auto& digest : some) {
      if (!files_->cache().open(digest)) report_loss(digest);
    }
  }
  return !last.empty();
}

std::optional<std::chrono::milliseconds> chunk_keeper::operator()() {
  for (std::vector<store::chunk_duty> duties;
       !(duties = store::read_chunk_duties(*files_->store(), files_->host())).empty();) {
    for (const auto& [chunk, is_held] : duties) is_held ? check(chunk.digest) : fetch(chunk);
  }
  const auto began = clock::now();
  if (began >= count_at_) {
    if (!count_chunks()) return std::nullopt;
    const std::chrono::duration<double> lease(files_->lease);
    count_at_ =
        began + std::max(std::chrono::ceil<clock::duration>(lease), 200 * (clock::now() - began));
  }
  // For what a writer left that died before it told the store.
  if (began >= sweep_at_) {
    sweep_at_ = began + 1h;
    sweep_();
  }
  return std::chrono::ceil<std::chrono::milliseconds>(count_at_ - began);
}

}  // namespace faust::agent
