#include "tests/support/cluster.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "advert/process.hpp"
#include "framework/formats/shell_words.hpp"
#include "framework/formats/text.hpp"
#include "tests/support/paths.hpp"

namespace faust::test {
namespace {

namespace fs = std::filesystem;

std::string testbed_line(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), source_folder() / "scripts/testbed");
  return formats::quote_words(arguments);
}

}  // namespace

void cluster::SetUp() {
  for (const char* kind : {"/proc/self/ns/net", "/proc/self/ns/mnt"})
    outer_namespaces_.push_back(store::descriptor::open(kind, O_RDONLY));
  if (::unshare(CLONE_NEWNET | CLONE_NEWNS) != 0) {
    const auto why =
        "test hosts need root, and leave to make namespaces: " + store::system_message();
    outer_namespaces_.clear();
    if (store::environment_variable("CI")) FAIL() << why;
    GTEST_SKIP() << why;
  }
  ASSERT_EQ(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), 0);
  embedded_workbench::SetUp();

  for (const char* name :
       {"HOME", "TESTBED", "SSH_AUTH_SOCK", "SSH_ASKPASS", "SSH_ASKPASS_REQUIRE", "DISPLAY"}) {
    outer_variables_[name] = store::environment_variable(name);
    ::unsetenv(name);
  }
  // Beside the test's folder, which the workbench removes while the hosts are still up.
  const fs::path bed = folder().string() + "-bed";
  store::make_private_folder(bed);
  ::setenv("TESTBED", bed.c_str(), 1);
  ::setenv("HOME", ssh_folder().parent_path().c_str(), 1);
  ASSERT_EQ(::mkfifo((bed / "lifeline").c_str(), 0600), 0);
  lifeline_ = store::descriptor::open(bed / "lifeline", O_RDWR);
  ASSERT_NO_THROW(testbed({"start", std::to_string(::getpid())}));
  watcher_ = store::descriptor::open(bed / "watching", O_RDONLY);
}

void cluster::TearDown() {
  if (outer_namespaces_.empty()) return;
  if (lifeline_ && HasFailure())
    std::cout << sh("tail -n 15 \"$TESTBED\"/hosts/*/log; find \"$TESTBED\" -name '*.log' -exec "
                    "tail -v -n 15 {} +")
                     .out;
  if (!folder().empty()) {
    EXPECT_EQ(refusal_of<std::exception>([&] { embedded_workbench::TearDown(); }), "(accepted)");
  }
  leave_namespaces();
  lifeline_.close();
  static_cast<void>(watcher_.read_to_end());
  for (const auto& [name, value] : outer_variables_)
    value ? ::setenv(name.c_str(), value->c_str(), 1) : ::unsetenv(name.c_str());
}

void cluster::leave_namespaces() {
  // Threads that the test left share its root and working folder, which setns does not allow.
  EXPECT_EQ(::unshare(CLONE_FS), 0);
  for (const auto& outer : outer_namespaces_) EXPECT_EQ(::setns(outer.get(), 0), 0);
}

std::string cluster::testbed(const std::vector<std::string>& arguments) {
  const auto done = sh("exec " + testbed_line(arguments));
  if (done.code != 0) throw std::runtime_error(testbed_line(arguments) + ": " + done.err);
  return std::string(formats::trimmed(done.out));
}

void cluster::add_host(const std::string& name, const host_options& options) {
  std::vector<std::string> line{"add",         name,     "--shell",
                                options.shell, "--port", std::to_string(options.port)};
  for (const auto& [wanted, flag] : {std::pair{options.banner, "--banner"},
                                     {options.spaced_home, "--spaced-home"},
                                     {options.noexec_home, "--noexec-home"},
                                     {options.firewalled, "--firewalled"},
                                     {options.with_postgres, "--with-postgres"},
                                     {options.second_factor, "--second-factor"},
                                     {options.unknown_key, "--unknown-key"}}) {
    if (wanted) line.emplace_back(flag);
  }
  if (!options.behind.empty()) line.insert(line.end(), {"--behind", options.behind});
  for (const auto& path : options.shared) line.insert(line.end(), {"--share", path});
  testbed(line);
}

result cluster::sh_on(const std::string& host, const std::string& code, const std::string& user) {
  return sh(testbed_line({"exec", host, user, "bash", "-o", "pipefail", "-c", code}));
}

std::string cluster::ok_on(const std::string& host, const std::string& code,
                           const std::string& user) {
  return ok(testbed_line({"exec", host, user, "bash", "-e", "-o", "pipefail", "-c", code}));
}

fs::path cluster::home_of(const std::string& host) { return testbed({"home", host}); }
std::string cluster::address_of(const std::string& host) { return testbed({"address", host}); }
std::string cluster::fingerprint_of(const std::string& host) {
  return testbed({"fingerprint", host});
}

std::string cluster::listed(const std::string& host, const std::string& field) {
  return field_of(ok("faust host ls --json " + host), "0/" + field);
}

void cluster::await_listed(const std::string& host, const std::string& state) {
  eventually(host + " to be " + state, [&] { return listed(host) == state; });
}

int cluster::processes_on(const std::string& host, const std::string& words) {
  const auto all = ok_on(host, "ps -eww -o args=");
  return static_cast<int>(std::ranges::count_if(
      formats::split(all, '\n'),
      [&](std::string_view line) { return line.find(words) != std::string_view::npos; }));
}

void cluster::close_gate_on(const std::string& host) {
  ok_on(host, "touch gate");
  close_gate(home_of(host) / "gate");
}

void cluster::cut(const std::string& host) { testbed({"cut", host}); }
void cluster::restore(const std::string& host) { testbed({"restore", host}); }
void cluster::allow_only_ssh_to(const std::string& host) { testbed({"only-ssh", host}); }
void cluster::limit_rate(const std::string& host, const std::string& rate) {
  testbed({"limit", host, rate});
}
void cluster::delay(const std::string& host, std::chrono::milliseconds round_trip) {
  testbed({"delay", host, std::to_string(round_trip.count())});
}
void cluster::kill_host(const std::string& host) { testbed({"kill", host}); }
void cluster::boot_host(const std::string& host) { testbed({"boot", host}); }
void cluster::change_key(const std::string& host) { testbed({"change-key", host}); }

void cluster::silence_connections_to(const std::string& host) {
  ok_on(host, R"(nft add table ip t; nft 'add chain ip t c { type filter hook input priority 0; }'
      for peer in $(ss -Htn state established sport 22 | awk '{ print $4 }'); do
        nft add rule ip t c tcp sport "${peer##*:}" drop
      done)",
        "root");
}

void cluster::answer_prompts(const std::string& answer) {
  const fs::path program = folder() / "askpass";
  write(program, fmt::format("#!/bin/sh\necho \"$1\" >>'{}/prompts'\necho {}\n", folder().string(),
                             formats::quote_words({answer})));
  fs::permissions(program, fs::perms::owner_all);
  ::setenv("SSH_ASKPASS", program.c_str(), 1);
  ::setenv("SSH_ASKPASS_REQUIRE", "force", 1);
}

std::vector<std::string> cluster::prompts() const {
  std::vector<std::string> asked;
  const std::string lines = read(folder() / "prompts");
  for (const auto line : formats::split(lines, '\n'))
    if (!line.empty()) asked.emplace_back(line);
  return asked;
}

}  // namespace faust::test
