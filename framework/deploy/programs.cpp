#include "framework/deploy/programs.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "advert/descriptor.hpp"
#include "advert/process.hpp"
#include "framework/formats/text.hpp"

namespace faust::deploy {

std::string find_on_path(std::string_view name, std::string_view path) {
  for (const auto folder : formats::split(path, ':')) {
    std::string file = std::string(folder).append("/").append(name);
    if (folder.starts_with('/') && ::access(file.c_str(), X_OK) == 0) return file;
  }
  return "";
}

std::string find_on_path(std::string_view name) {
  return find_on_path(name, store::environment_variable("PATH").value_or("/usr/bin:/bin"));
}

const std::string& shell_program() {
  static const std::string program = ::access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh";
  return program;
}

std::vector<std::string> faithful_shell() {
  if (shell_program() == "/bin/sh") return {"/bin/sh"};
  return {shell_program(), "--norc", "-p"};
}

std::string faithful_script_head() {
  return shell_program() == "/bin/sh" ? "#!/bin/sh\n" : "#!" + shell_program() + " -p\n";
}

started_child start_child(const std::vector<std::string>& arguments,
                          const std::vector<std::string>& environment,
                          const std::array<int, 3>& streams, leads what) {
  // Copies, in case the caller had closed its standard descriptors and these took their numbers.
  const auto null = store::descriptor::open("/dev/null", O_RDWR);
  if (!null) return {0, errno};
  std::vector<store::descriptor> copies;
  for (const int fd : streams) {
    const int copy = ::fcntl(fd < 0 ? null.get() : fd, F_DUPFD_CLOEXEC, 3);
    if (copy < 0) return {0, errno};
    copies.emplace_back(copy);
  }
  const auto argument_list = store::pointers_to(arguments);
  const auto variable_list = store::pointers_to(environment);

  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  for (int fd = 0; fd < 3; ++fd) ::posix_spawn_file_actions_adddup2(&files, copies[fd].get(), fd);
  ::posix_spawn_file_actions_addclosefrom_np(&files, 3);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  const int flags = POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK |
                    (what == leads::group ? POSIX_SPAWN_SETPGROUP : 0) |
                    (what == leads::session ? POSIX_SPAWN_SETSID : 0);
  ::posix_spawnattr_setflags(&attributes, static_cast<short>(flags));
  started_child child;
  child.error = ::posix_spawn(&child.pid, arguments[0].c_str(), &files, &attributes,
                              argument_list.data(), variable_list.data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&files);
  return child;
}

}  // namespace faust::deploy
