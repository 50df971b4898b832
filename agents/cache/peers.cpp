#include "agents/cache/peers.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <semaphore>
#include <thread>

#include "advert/digest.hpp"
#include "agents/cache/listening.hpp"
#include "framework/data/peer_request.hpp"
#include "framework/peer/channel.hpp"

namespace faust::agent {
namespace {

using namespace std::chrono_literals;

constexpr std::ptrdiff_t most_served = 48;

void answer(depot& files, peer::channel& channel) {
  constexpr std::int64_t block = std::int64_t{256} << 10U;
  const auto request = data::peer_request::parse(channel.receive_message());
  const auto& wanted = request.file;
  auto at = request.start;
  const auto end = at + request.size;
  store::descriptor file;
  try {
    // Every user of the store has the key, so it is the digest that shows a right to a path.
    if (!wanted.path.empty() && !(store::is_digest(wanted.digest) &&
                                  store::is_copy_on(*files.store(), files.host(), wanted)))
      throw store::file_is_gone("the store knows of no such file here");
    file = files.open(wanted);
    struct stat status {};
    if (::fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) && status.st_size < end)
      throw store::file_is_gone("it has changed");
  } catch (const store::file_is_gone& gone) {
    return channel.send_message(gone.what());
  }
  channel.send_message("");
  std::string bytes(static_cast<std::size_t>(std::clamp<std::int64_t>(end - at, 0, block)), '\0');
  while (at < end) {
    const auto got = ::pread(file.get(), bytes.data(),
                             static_cast<std::size_t>(std::min<std::int64_t>(block, end - at)), at);
    if (got <= 0) throw peer::channel_broken("the file ends early");
    channel.write({bytes.data(), static_cast<std::size_t>(got)});
    at += got;
  }
}

void accept_peers(const std::shared_ptr<depot>& files, const store::descriptor& listener) {
  std::counting_semaphore<most_served> places(most_served);
  for (;;) {
    places.acquire();
    store::descriptor socket(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!socket) std::this_thread::sleep_for(100ms);
    std::thread([&, connection = std::move(socket)]() mutable {
      try {
        peer::channel channel(std::move(connection), peer::side::server, files->peer_key(),
                              files->host(), files->patience());
        for (;;) answer(*files, channel);
      } catch (const std::exception&) {
        places.release();
      }
    }).detach();
  }
}

}  // namespace

void serve_peers(const std::shared_ptr<depot>& files, store::descriptor listener) {
  if (listener) std::thread(accept_peers, files, std::move(listener)).detach();
}

}  // namespace faust::agent
