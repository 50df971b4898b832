#include "framework/data/trailing_copy.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "framework/data/incoming.hpp"
#include "framework/data/safe_folder.hpp"

namespace faust::data {
namespace {

constexpr off_t step = off_t{8} << 20U;
constexpr std::chrono::milliseconds pause{5};

}  // namespace

trailing_copy::trailing_copy(const store::descriptor& from, const store::descriptor& to)
    : from_(from), to_(to) {
  // Where blocks can be shared, the copy costs nothing at the end.
  if (::ioctl(to.get(), FICLONE, from.get()) == 0) return;
  follower_ = std::jthread([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      if (!advance()) std::this_thread::sleep_for(pause);
    }
  });
}

void trailing_copy::evict_original() {
  evictor_ = std::jthread([this](const std::stop_token& stop) {
    for (off_t end = step; !stop.stop_requested();) {
      if (end > copied_) {
        std::this_thread::sleep_for(pause);
        continue;
      }
      // This starts the writing of a range's pages, and frees those that an earlier call had
      // written.
      ::posix_fadvise(from_.get(), 0, end, POSIX_FADV_DONTNEED);
      end += step;
    }
  });
}

bool trailing_copy::advance() {
  off_t at = copied_;
  const bool has_moved = ::copy_file_range(from_.get(), &at, to_.get(), nullptr, step, 0) > 0;
  copied_ = at;
  return has_moved;
}

void trailing_copy::finish(bool was_rewritten) {
  const bool has_followed = follower_.joinable();
  evictor_.request_stop();
  follower_ = {};
  while (has_followed && !was_rewritten && advance()) continue;
  if (!was_rewritten && copied_ == ::lseek(from_.get(), 0, SEEK_END)) return;
  if (::ftruncate(to_.get(), 0) != 0 || ::lseek(to_.get(), 0, SEEK_SET) != 0)
    throw cannot_keep(store::system_message());
  copy_content(from_, to_);
}

}  // namespace faust::data
