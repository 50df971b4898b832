#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "framework/deploy/bundle/landing.hpp"
#include "framework/deploy/login.hpp"
#include "framework/deploy/tunnel/tunnel.hpp"

namespace faust::deploy {

/// A verb and its operands. agents/keeper/gate.cpp lists them.
using gate_message = std::vector<std::string>;

inline constexpr std::chrono::seconds gate_silence{12};

class link_lost : public error {
 public:
  using error::error;
};

/// A connection to `faust-agent --gate` on a host, which is installed there if need be.
class gate_link {
 public:
  struct plan {
    store::location where;
    hostfiles::host host;
    store::host_access access;
    bool with_store = false;
    bool tunnels_to_store = false;
    std::function<void()> on_login = [] {};  // the slow part is yet to come
  };

  /// Throws ssh::failure, or error.
  explicit gate_link(const plan& how);
  gate_link(const gate_link&) = delete;
  gate_link& operator=(const gate_link&) = delete;
  gate_link(gate_link&&) = delete;
  gate_link& operator=(gate_link&&) = delete;
  ~gate_link();

  [[nodiscard]] const landed& installation() const { return installation_; }

  /// Returns the answer's operands. Throws error with the gate's complaint, or link_lost.
  gate_message ask(const gate_message& request,
                   std::chrono::seconds patience = std::chrono::seconds(90));
  /// What the gate says unasked, or nothing after interrupt(). Throws link_lost.
  std::optional<std::string> await_news();
  void interrupt();
  /// Its connections go to the store on the gate's side.
  void listen(store::descriptor socket) { tunnel_->listen(std::move(socket)); }

 private:
  int start_here(const store::location& where);
  int start_there(const plan& how);

  std::optional<ssh::command> command_;
  store::descriptor local_;
  pid_t local_gate_ = 0;
  landed installation_;
  std::optional<tunnel> tunnel_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<gate_message> answers_;
  std::optional<std::string> news_;
  std::optional<std::string> end_;
  bool interrupted_ = false;
  std::thread pump_;
};

/// For a command that the user runs, who can be asked to log in.
std::unique_ptr<gate_link> visit_gate(const gate_link::plan& how, const user_wishes& user);

}  // namespace faust::deploy
