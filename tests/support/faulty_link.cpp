#include "tests/support/faulty_link.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <vector>

#include "tests/support/workbench.hpp"

namespace faust::test {
namespace {

using store::descriptor;

descriptor socket_in(const std::filesystem::path& folder,
                     int (*attach)(int, const sockaddr*, socklen_t)) {
  const auto opened = descriptor::open(folder, O_RDONLY);
  sockaddr_un address{AF_UNIX, {}};
  std::snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/.s.PGSQL.5432",
                opened.get());
  descriptor made(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (attach(made.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    made.close();
  return made;
}

}  // namespace

faulty_link::faulty_link(const std::filesystem::path& folder, const std::string& database)
    : uri_("postgresql://faust@/" + database + "?port=5432&host=" + folder.string()),
      listening_(socket_in(folder, ::bind)) {
  ::listen(listening_.get(), 16);
  acceptor_ = std::thread([this] { serve(); });
}

faulty_link::~faulty_link() {
  ending_ = true;
  ::shutdown(listening_.get(), SHUT_RDWR);
  acceptor_.join();
}

void faulty_link::lose_replies_with(std::string text, int count) {
  const std::lock_guard lock(mutex_);
  marker_ = std::move(text);
  losses_left_ = count;
}

void faulty_link::serve() {
  std::vector<std::thread> relays;
  while (descriptor client{::accept4(listening_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    relays.emplace_back([this, owned = std::move(client)] { relay(owned); });
  }
  for (auto& each : relays) each.join();
}

// Messages are a type and a length. A reply is held back until 'Z', which follows its commit.
bool faulty_link::pass_replies(std::string& replies, const descriptor& client) {
  for (std::size_t at = 0; replies.size() >= at + 5;) {
    std::uint32_t length = 0;
    std::memcpy(&length, &replies[at + 1], sizeof length);
    const std::size_t end = at + 1 + ntohl(length);
    if (replies.size() < end) break;
    const char type = replies[at];
    at = end;
    if (type != 'Z' && (type != 'A' || end != 1 + ntohl(length))) continue;

    const std::string whole = replies.substr(0, end);
    replies.erase(0, std::exchange(at, 0));
    const std::lock_guard lock(mutex_);
    if (losses_left_ > 0 && whole.find(marker_) != std::string::npos) {
      --losses_left_;
      return false;
    }
    if ((type == 'Z' || !loses_notifications_) && client.write(whole) != whole.size()) return false;
  }
  return true;
}

void faulty_link::relay(const descriptor& client) {
  const auto server = socket_in(suite_location().store_folder() / "server", ::connect);
  std::string replies;
  std::array<char, 65536> buffer{};
  while (server && !cut_ && !ending_) {
    std::array<pollfd, 2> ends{{{client.get(), POLLIN, 0}, {server.get(), POLLIN, 0}}};
    if (::poll(ends.data(), ends.size(), 20) <= 0 || cut_) continue;
    const bool from_client = ends[0].revents != 0;
    const auto got =
        ::read(from_client ? client.get() : server.get(), buffer.data(), buffer.size());
    if (got <= 0) return;
    const std::string_view bytes(buffer.data(), static_cast<std::size_t>(got));
    if (from_client ? server.write(bytes) != bytes.size()
                    : !pass_replies(replies.append(bytes), client))
      return;
  }
}

}  // namespace faust::test
