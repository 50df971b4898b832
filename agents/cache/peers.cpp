#include "agents/cache/peers.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <semaphore>
#include <thread>

#include "advert/bytes.hpp"
#include "agents/cache/listening.hpp"

namespace faust::agent {
namespace {

using namespace std::chrono_literals;

constexpr std::ptrdiff_t most_served = 48;
constexpr std::size_t most_channels = 16;

std::chrono::milliseconds patience_of(const depot& files) {
  return std::chrono::milliseconds(std::lround(std::clamp(files.lease / 3, 2.0, 20.0) * 1000));
}

// A request is the digest, the path, the start and the size. The answer is why not, or else an
// empty message and the bytes.
void answer(depot& files, peer_channel& channel) {
  constexpr std::int64_t block = std::int64_t{256} << 10U;
  const auto request = store::unpack(channel.receive_message());
  if (request.size() != 4) throw channel_broken("not a request");
  auto at = std::strtoll(request[2].c_str(), nullptr, 10);
  const auto end = at + std::strtoll(request[3].c_str(), nullptr, 10);
  store::descriptor file;
  try {
    file = files.open({request[0], request[1]});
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
    if (got <= 0) throw channel_broken("the file ends early");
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
        peer_channel channel(std::move(connection), peer_channel::side::server, files->peer_key(),
                             files->host(), patience_of(*files));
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

bool peer_client::connect(const std::string& host, const std::string& endpoint) {
  if (endpoint.empty() || !files_.may_have_route(endpoint)) return false;
  if (channels_.size() == most_channels) channels_.clear();
  const auto key = files_.peer_key();
  for (auto& socket : peer::connect_to(endpoint, 1500ms)) {
    try {
      channels_.try_emplace(host, std::move(socket), peer_channel::side::client, key, host,
                            patience_of(files_));
      return true;
    } catch (const channel_broken&) {
      // Something else has that address here.
    }
  }
  files_.note_no_route(endpoint);
  return false;
}

bool peer_client::read_rest(const store::file_copy& holder, data::incoming& target,
                            const std::function<void()>& between) {
  return read(holder.host, holder.endpoint, {target.file().digest, holder.path}, target.received(),
              target.missing(), [&](std::string_view bytes) {
                between();
                target.add(bytes);
              });
}

bool peer_client::read(const std::string& host, const std::string& endpoint,
                       const store::remote_file& file, std::int64_t start, std::int64_t size,
                       const std::function<void(std::string_view)>& sink) {
  for (bool is_worth_a_try = true; is_worth_a_try;) {
    // One that has been idle may have been closed, and one that made progress may do so again.
    is_worth_a_try = channels_.contains(host);
    if (!is_worth_a_try && !connect(host, endpoint)) break;
    auto channel = channels_.extract(host);
    try {
      channel.mapped().send_message(
          store::pack({file.digest, file.path, std::to_string(start), std::to_string(size)}));
      if (const auto problem = channel.mapped().receive_message(); !problem.empty())
        throw store::file_is_gone(problem);
      while (size > 0) {
        const auto bytes = channel.mapped().read_some(static_cast<std::size_t>(size));
        sink(bytes);
        start += std::ssize(bytes);
        size -= std::ssize(bytes);
        is_worth_a_try = true;
      }
      channels_.insert(std::move(channel));
      return true;
    } catch (const channel_broken&) {
      continue;
    }
  }
  return false;
}

}  // namespace faust::agent
