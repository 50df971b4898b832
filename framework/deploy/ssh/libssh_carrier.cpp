#include <sys/socket.h>

#include <thread>

#include "framework/deploy/ssh/channel_pump.hpp"
#include "framework/deploy/ssh/host_keys.hpp"

namespace faust::ssh {
namespace {

ssh_channel enter(libssh_session& session, const leg& machine, const errand& task) {
  const known_keys known(machine);
  known.check(session.shake_hands(machine, known.trusted()));
  session.authenticate(machine);
  return session.open(machine, task);
}

class libssh_carrier final : public command::carrier {
 public:
  libssh_carrier(const leg& machine, transport link, const errand& task)
      : session_(std::move(link)),
        pump_(session_, enter(session_, machine, task), ends_.second.get(), errors_),
        thread_([this] { carry(); }) {}
  libssh_carrier(const libssh_carrier&) = delete;
  libssh_carrier& operator=(const libssh_carrier&) = delete;
  libssh_carrier(libssh_carrier&&) = delete;
  libssh_carrier& operator=(libssh_carrier&&) = delete;
  ~libssh_carrier() override {
    stop_.raise();
    thread_.join();
  }

  [[nodiscard]] int stream() const override { return ends_.first.get(); }
  [[nodiscard]] std::string errors() override { return errors_.text(); }

 private:
  void carry() {
    block_signals();
    pump_.run(stop_);
    session_.hang_up();
    ::shutdown(ends_.second.get(), SHUT_RDWR);
  }

  std::pair<store::descriptor, store::descriptor> ends_ = socket_pair();
  stop_signal stop_;
  error_tail errors_;
  libssh_session session_;
  channel_pump pump_;
  std::thread thread_;
};

}  // namespace

std::unique_ptr<command::carrier> carry_by_libssh(const leg& machine, transport link,
                                                  const errand& task) {
  return std::make_unique<libssh_carrier>(machine, std::move(link), task);
}

std::string host_key_at(const leg& machine, transport link) {
  return libssh_session(std::move(link)).shake_hands(machine, known_keys(machine).trusted());
}

}  // namespace faust::ssh
