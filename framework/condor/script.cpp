#include "framework/condor/script.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "advert/descriptor.hpp"
#include "advert/process.hpp"
#include "framework/formats/text.hpp"

namespace faust::condor {
namespace {

// Returns errno, or 0.
int start(pid_t& child, const std::vector<std::string>& words, const script& one) {
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  for (const auto& [stream, other] :
       {std::pair{STDOUT_FILENO, "stderr"}, {STDERR_FILENO, "stdout"}}) {
    if (one.debug_file.empty() || one.debug_streams == other) continue;
    ::posix_spawn_file_actions_addopen(&files, stream, one.debug_file.c_str(),
                                       O_WRONLY | O_CREAT | O_APPEND, 0666);
  }
  const int problem = ::posix_spawnp(&child, words[0].c_str(), &files, nullptr,
                                     store::pointers_to(words).data(), environ);
  ::posix_spawn_file_actions_destroy(&files);
  return problem;
}

}  // namespace

int run_script(const script& one, const std::string& folder, const script_macros& macro) {
  if (::chdir(folder.c_str()) != 0)
    throw error(
        fmt::format("cannot enter {}: {}", formats::printable(folder), store::system_message()));
  auto words = one.words;
  for (auto& word : words) {
    if (word.starts_with('$')) word = macro(formats::lower_case(word)).value_or(word);
  }
  if (words[0].find('/') == std::string::npos && ::access(words[0].c_str(), F_OK) == 0)
    words[0].insert(0, "./");
  pid_t child = 0;
  int problem = start(child, words, one);
  if (problem == ENOEXEC) {
    words.insert(words.begin(), "/bin/sh");
    problem = start(child, words, one);
  }
  if (problem != 0) {
    const bool is_there = ::access(words[0].c_str(), F_OK) == 0;
    throw error(fmt::format("cannot start {} in {}: {}; {}", formats::in_quotes(one.words[0]),
                            formats::printable(folder), store::system_message(problem),
                            !is_there ? "mend its name"
                            : problem == EACCES
                                ? "run chmod +x on it"
                                : "check its #! line, and that it has no Windows line ends"));
  }
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace faust::condor
