#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "advert/client.hpp"
#include "advert/descriptor.hpp"
#include "tests/support/expectations.hpp"

namespace faust::test {

/// The server that the tests share, a database each.
store::location suite_location();

/// For what gives no event to wait on. Throws, naming `what`, if it takes more than a minute.
void eventually(const std::string& what, const std::function<bool()>& holds);

/// The value at a path such as "0/name", as JSON but for the quotes round a string; or "(none)".
std::string field_of(const std::string& json, const std::string& path);

struct result {
  int code = 0;
  std::string out;
  std::string err;
};

/// A test's own working folder, FAUST_HOME and database, with `faust` on PATH.
/// It ends by checking the store's invariants and stopping all that it started.
class workbench : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  /// Runs bash code in the working folder.
  result sh(const std::string& code);
  /// The same, expecting success. Returns the output without its last line end.
  std::string ok(const std::string& code);
  /// Runs bash code in the background. End it with `exec` to get that program's pid.
  pid_t start(const std::string& code);
  int finish(pid_t started);

  /// A field of `faust show --json`.
  std::string shown(const std::string& selector, const std::string& field = "state");
  void await_state(const std::string& selector, const std::string& state);
  std::string sql(const std::string& query);

  static void write(const std::string& file, std::string_view content);
  static std::string read(const std::string& file);
  /// Waits until the file has a whole line, and returns its content without the last line end.
  static std::string await_file(const std::string& file);
  static std::vector<pid_t> await_pids(const std::string& file, std::size_t count);
  static void await_gone(const std::vector<pid_t>& pids);

  /// A job passes a closed gate with `flock -s NAME true` once the test opens it.
  void close_gate(const std::string& name = "gate");
  void open_gate(const std::string& name = "gate") { gates_.erase(name); }

  static pid_t agent_pid();
  /// Another agent on this machine, which takes work once this returns.
  pid_t start_agent(const std::string& name, const std::string& flags,
                    const std::string& variables = "");

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] const std::string& database() const { return database_; }
  [[nodiscard]] virtual bool embeds_its_store() const { return false; }

 private:
  std::filesystem::path folder_;
  std::string database_;
  std::vector<pid_t> started_;
  std::map<std::string, store::descriptor> gates_;
};

/// With a server of its own under FAUST_HOME, which is yet to be made.
class embedded_workbench : public workbench {
 protected:
  [[nodiscard]] bool embeds_its_store() const override { return true; }
  static pid_t server_pid();
};

}  // namespace faust::test
