#pragma once

#include <sys/types.h>

#include <array>
#include <string>
#include <string_view>
#include <vector>

// Finding and starting this machine's own programs.
namespace faust::deploy {

/// Its file, or nothing. Relative folders are passed over, since it may be run from anywhere.
std::string find_on_path(std::string_view name, std::string_view path);
/// On this process's PATH.
std::string find_on_path(std::string_view name);

/// For users' code: bash if there is one, since environment modules and conda define its functions.
const std::string& shell_program();

/// For scripts that only pass the environment on. Unlike dash, bash keeps exported functions in it,
/// and is told to read neither BASH_ENV nor, under sshd, ~/.bashrc.
std::vector<std::string> faithful_shell();
/// That shell's `#!` line.
std::string faithful_script_head();

/// The same for a script that must make do with /bin/sh: it runs "$@" in the shell's place.
/// `env` would take a path with = for a variable.
inline constexpr std::string_view exec_with_functions = R"sh(case $1 in *=*) exec "$@" ;; esac
grep -qs BASH_FUNC_ /proc/$$/environ 2>/dev/null || exec "$@"
eval "exec env $(sed -zn "/^BASH_FUNC_/ { s/'/'\\\\''/g; s/.*/'&' /p; }" /proc/$$/environ 2>/dev/null | tr -d '\0')" '"$@"'
)sh";

enum class leads { nothing, group, session };

struct started_child {
  pid_t pid = 0;
  int error = 0;  // errno, if there is no process
};

/// Starts the file `arguments[0]` with none of the caller's other descriptors or signal settings.
/// `streams` become its descriptors 0 to 2, with /dev/null for -1. The caller reaps it.
started_child start_child(const std::vector<std::string>& arguments,
                          const std::vector<std::string>& environment,
                          const std::array<int, 3>& streams, leads what);

}  // namespace faust::deploy
