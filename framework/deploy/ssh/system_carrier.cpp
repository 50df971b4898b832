#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <random>
#include <thread>

#include "framework/deploy/ssh/child.hpp"
#include "framework/deploy/ssh/failures.hpp"
#include "framework/deploy/ssh/sockets.hpp"
#include "framework/deploy/ssh/system_line.hpp"

namespace faust::ssh {
namespace {

/// A named pipe, by which ssh's own messages stay apart from the command's.
class log_pipe {
 public:
  log_pipe() {
    std::random_device random;
    std::error_code no_folder;
    const auto folder = std::filesystem::temp_directory_path(no_folder);
    path_ = (no_folder ? "/tmp" : folder) /
            ("faust-ssh-" + std::to_string(random()) + std::to_string(random()));
    if (::mkfifo(path_.c_str(), 0600) != 0) {
      throw failure(failure::kind::unreachable, "cannot make " + path_ + ": " +
                                                    store::system_message() +
                                                    "; set TMPDIR to a folder that you can write");
    }
  }
  log_pipe(const log_pipe&) = delete;
  log_pipe& operator=(const log_pipe&) = delete;
  log_pipe(log_pipe&&) = delete;
  log_pipe& operator=(log_pipe&&) = delete;
  ~log_pipe() { ::unlink(path_.c_str()); }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// A local program whose standard input and output are the stream.
class program_carrier final : public command::carrier {
 public:
  program_carrier(const std::vector<std::string>& line, store::descriptor log)
      : log_(std::move(log)),
        program_(line, {stream_.second.get(), stream_.second.get(), errors_.second.get()}) {
    stream_.second.close();
    errors_.second.close();
    make_nonblocking(errors_.first.get());
  }
  program_carrier(const program_carrier&) = delete;
  program_carrier& operator=(const program_carrier&) = delete;
  program_carrier(program_carrier&&) = delete;
  program_carrier& operator=(program_carrier&&) = delete;
  ~program_carrier() override {
    stop_.raise();
    if (thread_.joinable()) thread_.join();
    // A master has the other end too, and would keep a reader waiting.
    ::shutdown(stream(), SHUT_RDWR);
  }

  [[nodiscard]] int stream() const override { return stream_.first.get(); }

  [[nodiscard]] std::string errors() override {
    collect();
    return tail_.text();
  }

  /// Throws failure unless ssh gets in, by itself or through a master.
  void await_entry(way legs, const errand& task, deadline limit) {
    std::string log;
    std::array watched{pollfd{errors_.first.get(), POLLIN, 0}, pollfd{log_.get(), POLLIN, 0}};
    while ((watched[0].revents & POLLHUP) == 0 && await(watched, limit)) {
      log += log_.read_to_end();
      for (const char* sign : {"debug1: Entering interactive session", ": master session id: "})
        if (log.find(sign) != std::string::npos) return;
      if ((watched[1].revents & POLLHUP) != 0) watched[1].fd = -1;
      take_errors();
    }
    take_errors();
    throw failure_in(tail_.text() + "\n" + log, legs, task.next);
  }

  /// `with_log` counts ssh's own complaints among the errors.
  void attend(bool with_log) {
    with_log_ = with_log;
    thread_ = std::thread([this] {
      block_signals();
      std::array watched{stop_.watch(), pollfd{errors_.first.get(), POLLIN, 0},
                         pollfd{stream(), 0, 0}, pollfd{log_.get(), POLLIN, 0}};
      while (watched[0].revents == 0 && (watched[1].fd >= 0 || watched[2].fd >= 0) &&
             await(watched)) {
        collect();
        for (pollfd& each : watched)
          if ((each.revents & (POLLHUP | POLLERR)) != 0) each.fd = -1;
      }
      program_.end();
    });
  }

 private:
  // Takes no more than the socket can hold, since a flood would otherwise never let it return.
  void take_errors() {
    std::array<char, 16384> piece;
    for (int n = 0; n < 32; ++n) {
      const ssize_t got = ::read(errors_.first.get(), piece.data(), piece.size());
      if (got <= 0) return;
      tail_.add({piece.data(), static_cast<std::size_t>(got)});
    }
  }

  void collect() {
    const std::scoped_lock lock(reading_);
    take_errors();
    const std::string complaints = log_ ? gist_of(log_.read_to_end()) : "";
    if (with_log_ && !complaints.empty()) tail_.add(complaints + "\n");
  }

  std::pair<store::descriptor, store::descriptor> stream_ = socket_pair();
  std::pair<store::descriptor, store::descriptor> errors_ = socket_pair();
  store::descriptor log_;
  bool with_log_ = false;
  std::mutex reading_;
  error_tail tail_;
  stop_signal stop_;
  child program_;
  std::thread thread_;
};

std::unique_ptr<program_carrier> enter(way legs, const errand& task, deadline limit) {
  const log_pipe log;
  auto reader = store::descriptor::open(log.path(), O_RDONLY | O_NONBLOCK);
  if (!reader) throw unreachable(legs.back(), store::system_message());
  auto ssh =
      std::make_unique<program_carrier>(line_to_carry(legs, task, log.path()), std::move(reader));
  ssh->await_entry(legs, task, limit);
  ssh->attend(task.next != nullptr);
  return ssh;
}

}  // namespace

std::unique_ptr<command::carrier> carry_by_system(way legs, const errand& task) {
  return enter(legs, task, std::chrono::steady_clock::now() + patience_per_leg * std::ssize(legs));
}

bool master_is_silent(way legs, std::chrono::seconds patience) {
  const auto limit = std::chrono::steady_clock::now() + patience;
  try {
    enter(legs, {"exit"}, limit);
    return false;
  } catch (const failure&) {
    // A bastion that runs no commands has answered too.
    return std::chrono::steady_clock::now() >= limit;
  }
}

std::unique_ptr<command::carrier> run_proxy_command(const leg& machine) {
  auto proxy = std::make_unique<program_carrier>(
      std::vector<std::string>{"/bin/sh", "-c", "exec " + machine.proxy_command},
      store::descriptor());
  proxy->attend(false);
  return proxy;
}

}  // namespace faust::ssh
