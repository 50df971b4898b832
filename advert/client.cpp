#include "advert/client.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <charconv>
#include <thread>
#include <utility>

#include "advert/companion.hpp"
#include "advert/embedded_server.hpp"
#include "advert/migration.hpp"

namespace faust::store {
namespace {

using namespace std::chrono_literals;

constexpr const char* silent_host =
    "its host does not answer; if it wants a second factor, run `faust up` in a terminal";
constexpr int most_conflicts = 20;
constexpr std::chrono::milliseconds longest_silence = 10s;
constexpr auto server_start_patience = 300s;  // recovery after a crash replays up to max_wal_size

std::chrono::milliseconds patience_from_environment() {
  const auto text = environment_variable("FAUST_STORE_TIMEOUT");
  if (!text) return 30s;
  double seconds = 0;
  const std::string_view unit =
      std::from_chars(text->data(), text->data() + text->size(), seconds).ptr;
  if ((!unit.empty() && unit != "s") || !(seconds > 0 && seconds < 1e9)) {
    throw invalid_input("FAUST_STORE_TIMEOUT is \"" + *text +
                        "\"; set it to a number of seconds, such as 30");
  }
  return std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
}

std::string new_call_token() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return fmt::format("{:016x}{:016x}", std::chrono::nanoseconds(now).count(), random_token());
}

/// When to turn to client::mend_login: once if the wait grows long, and once before giving up.
class login_mending {
 public:
  login_mending(decltype(client::mend_login) mend, const location& where)
      : mend_(mend), where_(where) {}

  [[nodiscard]] clock::time_point next_look() const {
    return mend_ == nullptr ? clock::time_point::max() : long_wait_;
  }

  bool calls_for_another_try(bool gives_up) {
    // The keeper's try that was under way during the login may fail after it.
    if (mend_ == nullptr) return gives_up && std::exchange(has_spare_try_, false);
    if (!gives_up && clock::now() < long_wait_) return false;
    long_wait_ = clock::time_point::max();
    if (!mend_(where_)) return false;
    mend_ = nullptr;
    return has_spare_try_ = true;
  }

 private:
  decltype(client::mend_login) mend_;
  const location& where_;
  clock::time_point long_wait_ = clock::now() + 2s;
  bool has_spare_try_ = false;
};

}  // namespace

clock::time_point deadline_after(std::optional<std::chrono::duration<double>> timeout) {
  if (!timeout || !(*timeout < std::chrono::years(100))) return clock::time_point::max();
  return clock::now() +
         std::chrono::ceil<clock::duration>(std::max(*timeout, std::chrono::duration<double>(0)));
}

/// A place in the pool. The connection goes back only if it is left with no call under way.
class client::borrowed {
 public:
  explicit borrowed(client& owner) : owner_(owner) {
    std::unique_lock lock(owner_.mutex_);
    owner_.returned_.wait(lock, [&] { return owner_.lent_ < owner_.most_lent_; });
    ++owner_.lent_;
    if (owner_.idle_.empty()) return;
    link.emplace(std::move(owner_.idle_.back()));
    owner_.idle_.pop_back();
  }
  borrowed(const borrowed&) = delete;
  borrowed& operator=(const borrowed&) = delete;
  borrowed(borrowed&&) = delete;
  borrowed& operator=(borrowed&&) = delete;
  ~borrowed() {
    const std::lock_guard lock(owner_.mutex_);
    if (link && owner_.connected_) owner_.idle_.push_back(std::move(*link));
    --owner_.lent_;
    owner_.returned_.notify_one();
  }

  std::optional<connection> link;

 private:
  client& owner_;
};

client::client(location where)
    : where_(std::move(where)), patience_(patience_from_environment()), listener_(where_) {
  reconnect();
}

client::client(location where, passive /*tag*/)
    : where_(std::move(where)),
      patience_(patience_from_environment()),
      listener_(where_),
      most_lent_(2),
      connected_(true) {
  listener_.open();
}

connection client::connect(clock::time_point deadline) const {
  const auto open = [&] {
    connection link(where_.uri());
    link.open(std::min(deadline, clock::now() + std::min(patience_, longest_silence)));
    return link;
  };
  if (!where_.store_host.empty()) {
    try {
      return open();
    } catch (const connection_lost& failure) {
      if (where_.is_stopped())
        throw store_closed(where_.describe() + " was stopped by `faust down`");
      ensure_keeper(where_);
      throw connection_lost(read_file(where_.tunnel_folder() / "problem").value_or(failure.what()));
    }
  }
  if (where_.external) return open();
  const embedded_server server(where_);
  server.check_machine();
  try {
    if (server.exists()) return open();
  } catch (const connection_lost&) {
    if (server.pid()) throw;
  }
  if (where_.is_stopped()) throw store_closed(where_.describe() + " was stopped by `faust down`");
  server.start(server_start_patience);
  return open();
}

bool client::may_pass(const connection_lost& failure) const {
  if (!where_.store_host.empty())
    return read_file(where_.tunnel_folder() / "asked") ||
           !read_file(where_.tunnel_folder() / "problem");
  return !where_.external ||
         std::string_view(failure.what()).find("the database system is") != std::string_view::npos;
}

void client::reconnect() {
  where_.resume();
  prepare();
}

void client::prepare() {
  const bool is_far = !where_.store_host.empty();
  // A keeper that has failed tries again at once for this file, and removes it after that try.
  const auto asked = where_.tunnel_folder() / "asked";
  const auto problem = where_.tunnel_folder() / "problem";
  login_mending mending(is_far ? mend_login : nullptr, where_);
  clock::time_point deadline;
  const auto begin = [&] {
    if (is_far) descriptor::open(asked, O_WRONLY | O_CREAT);
    deadline = clock::now() + (is_far ? patience_ : std::min(patience_, longest_silence));
  };
  for (begin();;) {
    try {
      auto link = connect(mending.next_look());
      if (is_far) ::unlink(asked.c_str());
      ensure_schema(link, where_.uri(), clock::now() + patience_);
      const std::lock_guard lock(mutex_);
      if (idle_.empty()) idle_.push_back(std::move(link));
      connected_ = true;
      break;
    } catch (const connection_lost& failure) {
      const bool gives_up = !may_pass(failure) || clock::now() > deadline;
      if (mending.calls_for_another_try(gives_up)) {
        begin();
      } else if (gives_up) {
        const auto cause = is_far ? read_file(problem).value_or(silent_host) : failure.what();
        throw store_unreachable(fmt::format("cannot reach {}: {}", where_.describe(), cause));
      }
      std::this_thread::sleep_for(20ms);
    }
  }
  listener_.open();
}

void client::expect_connected() const {
  if (!connected_) throw store_closed("the service is disconnected; call reconnect() first");
}

std::optional<connection> client::release() {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) return std::nullopt;
  std::optional link(std::move(idle_.back()));
  idle_.pop_back();
  return link;
}

void client::disconnect() {
  {
    const std::lock_guard lock(mutex_);
    connected_ = false;
    idle_.clear();
  }
  listener_.close();
}

// A long silence may be a long call. It is an outage only if a new connection gets no answer
// either.
rows client::await_result(connection& link, clock::time_point deadline) const {
  const auto silence = std::min(patience_, longest_silence);
  for (;;) {
    if (link.wait(std::min(deadline, clock::now() + silence))) {
      const auto result = link.advance();
      link.take_notifications(0);
      if (result) return *result;
    } else if (clock::now() >= deadline) {
      throw connection_lost("it does not answer");
    } else {
      connection(where_.uri()).open(std::min(deadline, clock::now() + silence));
    }
  }
}

rows client::run(const std::function<const call&()>& next_try, clock::time_point deadline) {
  std::optional<clock::time_point> give_up;
  int conflicts = 0;
  for (auto pause = 0ms;; pause = std::min<std::chrono::milliseconds>(2 * pause + 5ms, 500ms)) {
    std::this_thread::sleep_for(pause);
    expect_connected();
    borrowed place(*this);
    try {
      if (!place.link) place.link.emplace(connect(deadline));
      place.link->send(next_try());
      return await_result(*place.link, deadline);
    } catch (const call_failed& failure) {
      if (!failure.is_conflict() || ++conflicts > most_conflicts) throw;
    } catch (const connection_lost& failure) {
      place.link.reset();
      if (!give_up) give_up = std::min(deadline, clock::now() + patience_);
      if (clock::now() >= *give_up) {
        throw store_unreachable(
            fmt::format("cannot reach {}: {}", where_.describe(), failure.what()));
      }
    }
  }
}

rows client::query(const call& what, clock::time_point deadline) {
  return run([&]() -> const call& { return what; }, deadline);
}

bool client::wait_until(clock::time_point deadline, const look& is_over) {
  const auto answer_by = std::clamp(deadline, clock::now(), clock::time_point::max() - 2s) + 2s;
  auto since = listener_.arm();
  for (auto pause = longest_pause_ / 5;; pause = std::min(2 * pause, longest_pause_)) {
    const auto mark = listener_.arm();
    try {
      if (is_over(answer_by, std::exchange(since, mark))) return true;
    } catch (const store_closed&) {
      throw;
    } catch (const store_unreachable&) {
      if (clock::now() >= deadline) throw;
    }
    if (clock::now() >= deadline) return false;
    listener_.wait(
        mark,
        std::min(deadline, clock::now() + (listener_.is_deaf() ? longest_pause_ / 10 : pause)));
    if (listener_.wants_ping()) ping(std::min(answer_by, clock::now() + 1s));
  }
}

void client::ping(clock::time_point deadline) try {
  query(ping_call(listener_.token()), deadline);
} catch (const store_unreachable&) {
  // The next look meets the same outage.
}

bool client::hears_notifications() {
  const auto mark = listener_.arm();
  ping(clock::time_point::max());
  listener_.wait(mark, clock::now() + 2s);
  return listener_.arm() != mark;
}

std::string client::change(const char* operation, std::string request,
                           const std::vector<std::string_view>& blobs) {
  call what{"select faust.change_v1($1, $2, $3, $4, $5)", {new_call_token(), false, operation}};
  what.parameters.emplace_back(std::move(request));
  what.parameters.push_back(parameter::bytes_array(blobs));
  const auto next_try = [&](bool is_repeat) -> const call& {
    what.parameters[1] = is_repeat;
    return what;
  };
  return once(next_try)[0].text();
}

rows client::once(const std::function<const call&(bool is_repeat)>& next_try) {
  bool sent = false;
  try {
    return run([&]() -> const call& { return next_try(std::exchange(sent, true)); },
               clock::time_point::max());
  } catch (const store_closed&) {
    throw;
  } catch (const store_unreachable& failure) {
    if (!sent) throw;
    throw store_unreachable(std::string(failure.what()) +
                            ". The change was made whole or not at all; look before repeating it");
  }
}

}  // namespace faust::store
