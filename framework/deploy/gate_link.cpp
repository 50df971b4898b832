#include "framework/deploy/gate_link.hpp"

#include <poll.h>

#include <csignal>

#include "advert/bridge.hpp"
#include "advert/bytes.hpp"
#include "advert/companion.hpp"
#include "advert/message_socket.hpp"
#include "advert/process.hpp"
#include "framework/formats/text.hpp"

namespace faust::deploy {

int gate_link::start_here(const store::location& where) {
  auto [ours, theirs] = store::socket_pair();
  local_ = std::move(ours);
  local_gate_ = store::start_detached({{store::find_agent_program(), "--local-gate"},
                                       store::companion_environment(where),
                                       -1,
                                       theirs.get(),
                                       std::nullopt});
  theirs.close();
  await_greeting(local_.get());
  return local_.get();
}

int gate_link::start_there(const plan& how) {
  command_.emplace(destination_of(how.host, how.access, how.where), landing_command);
  how.on_login();
  try {
    if (is_restricted(how.access)) {
      await_greeting(command_->stream());
    } else {
      installation_ = land(command_->stream(), {how.where.home, how.host.folder, how.with_store});
    }
  } catch (const error& problem) {
    const auto said = formats::printable(formats::trimmed(command_->errors()), 400);
    throw error(problem.what() + (said.empty() ? "" : " (the host said: " + said + ")"));
  }
  return command_->stream();
}

gate_link::gate_link(const plan& how) {
  const int stream = how.host.url->is_local ? start_here(how.where) : start_there(how);
  tunnel_.emplace(stream, stream, gate_silence);
  tunnel::behaviour conduct;
  conduct.connect = [where = how.where, allowed = how.tunnels_to_store] {
    return allowed ? store::open_bridge(where.uri())
                   : throw error("this link carries no connections");
  };
  conduct.on_message = [this](const std::string& packed) {
    auto message = store::unpack(packed);
    const std::lock_guard lock(mutex_);
    if (message.size() == 2 && message[0] == "news") {
      news_ = message[1];
    } else if (!message.empty()) {
      answers_.push_back(std::move(message));
      news_.reset();
    }
    changed_.notify_all();
  };
  conduct.on_tick = [] {};
  pump_ = std::thread([this, conduct] {
    auto why = tunnel_->run(conduct);
    const std::lock_guard lock(mutex_);
    end_ = "the connection ended: " + why;
    changed_.notify_all();
  });
}

gate_link::~gate_link() {
  tunnel_->stop();
  pump_.join();
  // A gate that is stopped would never see the end. While it has the socket, the pid is still its
  // own.
  if (pollfd line{local_.get(), 0, 0}; local_ && ::poll(&line, 1, 0) == 0)
    ::kill(local_gate_, SIGCONT);
}

gate_message gate_link::ask(const gate_message& request, std::chrono::seconds patience) {
  tunnel_->send(store::pack(request));
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, patience, [&] { return !answers_.empty() || end_; });
  if (answers_.empty()) throw link_lost(end_.value_or("the host does not answer"));
  auto answer = std::move(answers_.front());
  answers_.pop_front();
  if (answer[0] != "ok") throw error(formats::printable(answer.back()));
  answer.erase(answer.begin());
  return answer;
}

std::optional<std::string> gate_link::await_news() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return news_ || end_ || interrupted_; });
  if (end_) throw link_lost(*end_);
  interrupted_ = false;
  return std::exchange(news_, std::nullopt);
}

void gate_link::interrupt() {
  const std::lock_guard lock(mutex_);
  interrupted_ = true;
  changed_.notify_all();
}

std::unique_ptr<gate_link> visit_gate(const gate_link::plan& how, const user_wishes& user) {
  std::unique_ptr<gate_link> link;
  const auto connect = [&] { link = std::make_unique<gate_link>(how); };
  how.host.url->is_local
      ? connect()
      : with_login(destination_of(how.host, how.access, how.where), user, connect);
  return link;
}

}  // namespace faust::deploy
