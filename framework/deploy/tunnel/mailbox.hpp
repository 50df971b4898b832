#pragma once

#include <sys/eventfd.h>

#include <faust/error.hpp>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "advert/descriptor.hpp"

namespace faust::deploy {

/// How other threads reach a tunnel's loop.
class mailbox {
 public:
  struct mail {
    std::vector<std::string> messages;
    std::vector<store::descriptor> listeners;
    std::vector<std::pair<std::uint32_t, store::descriptor>> connected;
    bool stop = false;
  };

  mailbox() : bell_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!bell_) throw error("cannot make a tunnel: " + store::system_message());
  }

  /// Readable while there is mail.
  [[nodiscard]] int bell() const { return bell_.get(); }

  template <class Add>
  void post(Add add) {
    const std::lock_guard lock(mutex_);
    if (closed_) return;
    add(mail_);
    ::eventfd_write(bell_.get(), 1);
  }

  mail collect() {
    const std::lock_guard lock(mutex_);
    eventfd_t rings = 0;
    ::eventfd_read(bell_.get(), &rings);
    return std::exchange(mail_, {});
  }

  /// Drops all mail, now and from now on.
  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    mail_ = {};
  }

 private:
  store::descriptor bell_;
  std::mutex mutex_;
  mail mail_;
  bool closed_ = false;
};

}  // namespace faust::deploy
