#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace faust::deploy {

/// What to have a login shell run, whichever it is, before land().
inline constexpr const char* landing_command = "exec /bin/sh";
/// The line that `faust-agent --gate` writes first. What a login prints before it is passed over.
inline constexpr std::string_view gate_greeting = "faust-gate-1";

struct landing_plan {
  std::filesystem::path home;  // this machine's FAUST_HOME
  std::string folder;          // the host's; empty for its default, and ~/ is its user's home
  bool with_store = false;     // also installs PostgreSQL as FOLDER/postgres, unless that is there
  std::chrono::milliseconds patience = std::chrono::seconds(30);  // with a host that stalls
};

struct landed {
  std::string folder;       // absolute
  std::string program;      // the host's faust-agent
  std::int64_t copied = 0;  // bytes
};

/// Has the shell at the other end of the socket install the agent, unless it has this build, and
/// become `faust-agent --gate` with FAUST_HOME set to the folder. Returns once that has greeted,
/// having read no further. Throws error with the host's own reason, and never hangs.
landed land(int stream, const landing_plan& plan);

/// For a login that is forced to run the gate. Throws error with what it printed instead.
void await_greeting(int stream);

}  // namespace faust::deploy
