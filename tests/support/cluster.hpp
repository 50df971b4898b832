#pragma once

#include <chrono>
#include <optional>

#include "tests/support/workbench.hpp"

namespace faust::test {

struct host_options {
  std::string shell = "/bin/bash";
  bool banner = false;  // from sshd, and on standard output from the shell's start-up file
  bool spaced_home = false;
  bool noexec_home = false;
  std::string behind = {};     // it exchanges packets with this bastion alone
  bool firewalled = false;     // it takes SSH, and can open no connection
  bool with_postgres = false;  // otherwise it has no PostgreSQL, libpq, libpqxx or libssh
  bool second_factor = false;  // see answer_prompts()
  std::vector<std::filesystem::path> shared = {};  // at the same paths; made, and opened to all
  bool unknown_key = false;
  int port = 22;
};

/// A network of the test's own, with hosts from scripts/testbed. HOME is in the test's folder, and
/// has a key, known_hosts and a config by which `ssh -F ~/.ssh/config NAME` logs in as ada.
class cluster : public embedded_workbench {
 protected:
  /// Names the submitting side to cut(), restore() and address_of(), and to the hosts.
  static constexpr const char* here = "here";

  void SetUp() override;
  void TearDown() override;

  void add_host(const std::string& name, const host_options& options = {});
  /// Runs bash code in that user's home, without SSH. The users are ada, bob and root.
  result sh_on(const std::string& host, const std::string& code, const std::string& user = "ada");
  /// The same, expecting success. Returns the output without its last line end.
  std::string ok_on(const std::string& host, const std::string& code,
                    const std::string& user = "ada");
  /// Ada's, as seen from the test. What the test makes there belongs to root.
  std::filesystem::path home_of(const std::string& host);
  std::string address_of(const std::string& host);
  std::string fingerprint_of(const std::string& host);
  [[nodiscard]] std::filesystem::path ssh_folder() const { return folder() / "user/.ssh"; }

  /// A field of that host in `faust host ls --json`, as for shown().
  std::string listed(const std::string& host, const std::string& field = "state");
  void await_listed(const std::string& host, const std::string& state);
  /// How many processes on the host have these words in their command line.
  int processes_on(const std::string& host, const std::string& words);
  /// A job on the host passes it with `flock -s ~/gate true` once open_gate_on() is called.
  void close_gate_on(const std::string& host);
  void open_gate_on(const std::string& host) { open_gate(home_of(host) / "gate"); }

  /// Its packets are lost silently.
  void cut(const std::string& host);
  void restore(const std::string& host);
  /// Those to its sshd that are open, as after a change of network. New ones work.
  void silence_connections_to(const std::string& host);
  /// Until restore(here), all that the submitting side can do is to connect to this sshd.
  void allow_only_ssh_to(const std::string& host);
  /// Each way, as in "100mbit".
  void limit_rate(const std::string& host, const std::string& rate);
  /// Adds that much to a round trip, in place of an earlier delay.
  void delay(const std::string& host, std::chrono::milliseconds round_trip);
  /// Like a power cut. Its home is kept.
  void kill_host(const std::string& host);
  void boot_host(const std::string& host);
  void change_key(const std::string& host);

  /// Sets SSH_ASKPASS to a program that gives this answer. The default is the second factor.
  void answer_prompts(const std::string& answer = "open-sesame");
  /// What it has been asked so far.
  [[nodiscard]] std::vector<std::string> prompts() const;

 private:
  std::string testbed(const std::vector<std::string>& arguments);
  void leave_namespaces();

  std::vector<store::descriptor> outer_namespaces_;
  std::map<std::string, std::optional<std::string>> outer_variables_;
  store::descriptor lifeline_;
  store::descriptor watcher_;
};

}  // namespace faust::test
