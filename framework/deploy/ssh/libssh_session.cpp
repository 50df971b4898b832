#include "framework/deploy/ssh/libssh_session.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>
#include <future>

#include "framework/deploy/ssh/failures.hpp"
#include "framework/deploy/ssh/keys.hpp"
#include "framework/deploy/ssh/sockets.hpp"
#include "framework/formats/text.hpp"

namespace faust::ssh {
namespace {

constexpr const char* default_ciphers =
    "aes128-gcm@openssh.com,aes256-gcm@openssh.com,chacha20-poly1305@openssh.com,aes128-ctr,"
    "aes256-ctr";

// A server has keys of several types, and shows the first that is asked for.
std::string algorithms_for(const std::vector<std::string>& expected_keys) {
  std::vector<std::string> names{"ssh-ed25519",         "ecdsa-sha2-nistp256",
                                 "ecdsa-sha2-nistp384", "ecdsa-sha2-nistp521",
                                 "rsa-sha2-512",        "rsa-sha2-256"};
  std::stable_partition(names.begin(), names.end(), [&](const std::string& name) {
    return std::ranges::any_of(expected_keys, [&](const std::string& key) {
      return key.starts_with(name.starts_with("rsa") ? "ssh-rsa" : name);
    });
  });
  return formats::joined(names, ",");
}

bool last_error_has(ssh_session session, std::string_view part) {
  return std::string_view(ssh_get_error(session)).find(part) != std::string_view::npos;
}

// libssh closes the descriptors that it is given, at times of its own choosing.
int copy_for_libssh(const store::descriptor& socket) {
  return ::fcntl(socket.get(), F_DUPFD_CLOEXEC, 3);
}

}  // namespace

libssh_session::libssh_session(transport link)
    : link_(std::move(link)), session_(ssh_new(), ssh_free) {
  if (!session_) throw std::bad_alloc();
}

void libssh_session::hang_up() const { ::shutdown(socket(), SHUT_RDWR); }

// libssh's own time limits apply to each message, and not at all to an agent.
void libssh_session::in_time(const leg& machine, const std::function<void()>& step) {
  auto done = std::async(std::launch::async, [&] {
    block_signals();
    step();
  });
  if (done.wait_until(link_.limit) == std::future_status::ready) return done.get();
  hang_up();
  ::shutdown(agent_.get(), SHUT_RDWR);
  throw unreachable(machine, "no answer");
}

failure libssh_session::broken(const leg& machine) const {
  const std::string from_below = link_.below ? gist_of(link_.below->errors()) : "";
  return unreachable(
      machine, from_below.empty() ? formats::printable(ssh_get_error(get()), 200) : from_below);
}

std::string libssh_session::shake_hands(const leg& machine,
                                        const std::vector<std::string>& expected_keys) {
  const bool read_configuration = false;
  const long longer_than_ours = 2 * patience_per_leg.count();
  const char* ciphers = machine.ciphers.empty() ? default_ciphers : machine.ciphers.c_str();
  // With all of these set, libssh looks at no file and no account.
  ssh_options_set(get(), SSH_OPTIONS_PROCESS_CONFIG, &read_configuration);
  ssh_options_set(get(), SSH_OPTIONS_SSH_DIR, "/nonexistent");
  ssh_options_set(get(), SSH_OPTIONS_GLOBAL_KNOWNHOSTS, "/dev/null");
  ssh_options_set(get(), SSH_OPTIONS_HOST, "host");
  ssh_options_set(get(), SSH_OPTIONS_TIMEOUT, &longer_than_ours);
  ssh_options_set(get(), SSH_OPTIONS_CIPHERS_C_S, ciphers);
  ssh_options_set(get(), SSH_OPTIONS_CIPHERS_S_C, ciphers);
  ssh_options_set(get(), SSH_OPTIONS_HOSTKEYS, algorithms_for(expected_keys).c_str());
  if (ssh_options_set(get(), SSH_OPTIONS_USER, machine.plain.user.c_str()) != 0)
    throw beyond_libssh(broken(machine));
  const socket_t copy = copy_for_libssh(link_.socket);
  if (copy < 0) throw unreachable(machine, store::system_message());
  ssh_options_set(get(), SSH_OPTIONS_FD, &copy);

  ssh_key shown = nullptr;
  in_time(machine, [&] {
    if (ssh_connect(get()) == SSH_OK) return;
    if (last_error_has(get(), "kex error")) throw beyond_libssh(broken(machine));
    throw broken(machine);
  });
  if (ssh_get_server_publickey(get(), &shown) != SSH_OK) throw broken(machine);
  return public_text(key_pointer(shown).get());
}

int libssh_session::offer_keys(const leg& machine) {
  int outcome = SSH_AUTH_DENIED;
  const auto is_settled = [&] {
    return outcome == SSH_AUTH_SUCCESS || outcome == SSH_AUTH_ERROR ||
           (ssh_userauth_list(get(), nullptr) & SSH_AUTH_METHOD_PUBLICKEY) == 0;
  };
  bool use_agent = !machine.identities_only;
  bool offered = false;
  for (const auto& file : machine.identities) {
    const auto key = load_key(file);
    use_agent = use_agent || !key;
    if (!key) continue;
    outcome = ssh_userauth_publickey(get(), nullptr, key.get());
    offered = true;
    if (is_settled()) return outcome;
  }
  // Only an answer tells which methods the server has.
  if (!offered) outcome = ssh_userauth_none(get(), nullptr);
  if (is_settled() || !use_agent || !agent_) return outcome;
  ssh_set_agent_socket(get(), copy_for_libssh(agent_));
  return ssh_userauth_agent(get(), nullptr);
}

void libssh_session::authenticate(const leg& machine) {
  agent_ = connect_to_local(machine.agent_socket);
  int outcome = SSH_AUTH_ERROR;
  in_time(machine, [&] { outcome = offer_keys(machine); });
  const bool had_agent = static_cast<bool>(agent_);
  ::shutdown(agent_.get(), SHUT_RDWR);
  agent_.close();
  if (outcome == SSH_AUTH_SUCCESS) return;
  if (ssh_is_connected(get()) == 0 && !last_error_has(get(), "Too many authentication failures"))
    throw broken(machine);
  const auto methods = static_cast<unsigned>(ssh_userauth_list(get(), nullptr));
  const bool would_ask = (methods & (SSH_AUTH_METHOD_PASSWORD | SSH_AUTH_METHOD_INTERACTIVE)) != 0;
  // An agent may hold certificates and security keys.
  if ((machine.gssapi && (methods & SSH_AUTH_METHOD_GSSAPI_MIC) != 0) ||
      (had_agent && (methods & SSH_AUTH_METHOD_PUBLICKEY) != 0))
    throw beyond_libssh(not_let_in(machine, would_ask));
  throw not_let_in(machine, would_ask);
}

ssh_channel libssh_session::open(const leg& machine, const errand& task) {
  ssh_channel channel = ssh_channel_new(get());
  if (channel == nullptr) throw broken(machine);
  if (task.next == nullptr) {
    in_time(machine, [&] {
      if (ssh_channel_open_session(channel) != SSH_OK ||
          ssh_channel_request_exec(channel, task.line.c_str()) != SSH_OK)
        throw broken(machine);
    });
    return channel;
  }
  const hop& next = task.next->plain;
  in_time(*task.next, [&] {
    if (ssh_channel_open_forward(channel, next.host.c_str(), next.port, "127.0.0.1", 65535) ==
        SSH_OK)
      return;
    throw last_error_has(get(), "error (1)") ? not_forwarded(machine, *task.next)
                                             : broken(*task.next);
  });
  return channel;
}

}  // namespace faust::ssh
