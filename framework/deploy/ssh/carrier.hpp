#pragma once

#include <mutex>

#include "advert/descriptor.hpp"
#include "framework/deploy/ssh/leg.hpp"

namespace faust::ssh {

/// Joins a local socket to a command on a machine, or to the sshd of the machine after it.
class command::carrier {
 public:
  carrier() = default;
  carrier(const carrier&) = delete;
  carrier& operator=(const carrier&) = delete;
  carrier(carrier&&) = delete;
  carrier& operator=(carrier&&) = delete;
  virtual ~carrier() = default;

  [[nodiscard]] virtual int stream() const = 0;
  [[nodiscard]] virtual std::string errors() = 0;
};

/// What a carrier is to do on its machine.
struct errand {
  std::string line;
  const leg* next = nullptr;  // if set, to connect to this instead
};

/// A socket to a machine's sshd, and what carries it there unless it is direct.
struct transport {
  std::unique_ptr<command::carrier> below;
  store::descriptor socket;
  deadline limit;  // for logging in
};

/// The end of a command's standard error. Any thread may use it.
class error_tail {
 public:
  void add(std::string_view text) {
    const std::scoped_lock lock(mutex_);
    text_ += text;
    if (text_.size() > most) text_.erase(0, text_.size() - most);
  }
  [[nodiscard]] std::string text() const {
    const std::scoped_lock lock(mutex_);
    return text_;
  }

 private:
  static constexpr std::size_t most = 4096;
  mutable std::mutex mutex_;
  std::string text_;
};

/// libssh failed where the system's ssh may succeed.
class beyond_libssh : public failure {
 public:
  explicit beyond_libssh(const failure& cause) : failure(cause) {}
};

std::unique_ptr<command::carrier> carry_by_libssh(const leg& machine, transport link,
                                                  const errand& task);
/// The system's ssh takes the bastions too.
std::unique_ptr<command::carrier> carry_by_system(way legs, const errand& task);
/// Whether the last machine, which must have a master, leaves it unanswered for that long.
bool master_is_silent(way legs, std::chrono::seconds patience);
std::unique_ptr<command::carrier> run_proxy_command(const leg& machine);

/// The key that the machine shows, unchecked.
std::string host_key_at(const leg& machine, transport link);

}  // namespace faust::ssh
