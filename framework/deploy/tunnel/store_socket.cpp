#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <faust/error.hpp>

#include "framework/deploy/tunnel/tunnel.hpp"

namespace faust::deploy {

store::descriptor listen_as_store(const std::filesystem::path& folder) {
  const auto refusal = [&](const std::string& cause) {
    return error(fmt::format("cannot listen in {}: {}; remove it, or choose another folder",
                             folder.string(), cause));
  };
  store::make_private_folder(folder);
  // A link could be turned to another user's socket later. A final slash would have it followed.
  const auto opened =
      store::descriptor::open((folder / "").parent_path(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  struct stat status {};
  if (!opened || ::fstat(opened.get(), &status) != 0)
    throw refusal(errno == ENOTDIR ? "it is a link, not a folder" : store::system_message());
  if (status.st_uid != ::geteuid()) throw refusal("it belongs to another user");
  if (::fchmod(opened.get(), 0700) != 0) throw refusal(store::system_message());

  // Bound through the descriptor, so the path is short; and renamed, so a socket is always there.
  const std::string draft = fmt::format("/proc/self/fd/{}/.draft{}", opened.get(), ::gettid());
  sockaddr_un address{AF_UNIX, {}};
  draft.copy(address.sun_path, sizeof address.sun_path - 1);
  ::unlink(draft.c_str());
  store::descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!socket || ::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0 ||
      ::renameat(AT_FDCWD, draft.c_str(), opened.get(), ".s.PGSQL.5432") != 0) {
    const std::string cause = store::system_message();
    ::unlink(draft.c_str());
    throw refusal(cause);
  }
  return socket;
}

}  // namespace faust::deploy
