#include "framework/data/trailing_copy.hpp"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "framework/data/incoming.hpp"
#include "framework/data/safe_folder.hpp"

namespace faust::data {

trailing_copy::trailing_copy(const store::descriptor& from, const store::descriptor& to)
    : from_(from), to_(to) {
  // Where blocks can be shared, the copy costs nothing at the end.
  if (::ioctl(to.get(), FICLONE, from.get()) == 0) return;
  follower_ = std::jthread([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      if (!advance()) std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  });
}

bool trailing_copy::advance() {
  constexpr std::size_t step = std::size_t{8} << 20U;
  return ::copy_file_range(from_.get(), &copied_, to_.get(), nullptr, step, 0) > 0;
}

void trailing_copy::finish(bool was_rewritten) {
  const bool has_followed = follower_.joinable();
  follower_ = {};
  while (has_followed && !was_rewritten && advance()) continue;
  if (!was_rewritten && copied_ == ::lseek(from_.get(), 0, SEEK_END)) return;
  if (::ftruncate(to_.get(), 0) != 0 || ::lseek(to_.get(), 0, SEEK_SET) != 0)
    throw cannot_keep(store::system_message());
  copy_content(from_, to_);
}

}  // namespace faust::data
