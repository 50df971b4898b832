#include "agents/mailbox.hpp"

#include <sys/eventfd.h>

#include <mutex>
#include <utility>
#include <vector>

#include "advert/descriptor.hpp"

namespace faust::agent {

struct mailbox::contents {
  store::descriptor bell{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::mutex mutex;
  std::vector<std::function<void()>> actions;
};

mailbox::mailbox(event_loop& loop) : contents_(std::make_shared<contents>()) {
  listen(loop, contents_);
}

void mailbox::listen(event_loop& loop, const std::shared_ptr<contents>& box) {
  loop.when_ready(box->bell.get(), event_loop::event::readable, [&loop, box] {
    eventfd_t rings = 0;
    ::eventfd_read(box->bell.get(), &rings);
    listen(loop, box);
    std::unique_lock lock(box->mutex);
    const auto actions = std::exchange(box->actions, {});
    lock.unlock();
    for (const auto& action : actions) action();
  });
}

void mailbox::post(std::function<void()> action) const {
  const std::lock_guard lock(contents_->mutex);
  contents_->actions.push_back(std::move(action));
  ::eventfd_write(contents_->bell.get(), 1);
}

}  // namespace faust::agent
