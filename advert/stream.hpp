#pragma once

#include <poll.h>
#include <sys/types.h>

#include <string_view>
#include <utility>

struct ssl_st;

namespace faust::store {

/// A socket that never blocks, in TLS or not. A call that moves nothing notes what it waits for.
class socket_stream {
 public:
  socket_stream(int socket, ssl_st* tls) : socket_(socket), tls_(tls) {}

  std::size_t read(char* bytes, std::size_t most);
  std::size_t write(std::string_view bytes);
  pollfd take_awaited() { return {socket_, static_cast<short>(std::exchange(awaited_, 0)), 0}; }

  bool ended = false;
  bool deaf = false;  // what it said before, such as why it left, is still to be read

 private:
  std::size_t outcome(ssize_t moved, int event, bool& failed);
  std::size_t tls_outcome(int moved, bool& failed);

  int socket_;
  ssl_st* tls_;
  int awaited_ = 0;
};

/// Carries bytes both ways until either side ends.
void pump(socket_stream client, socket_stream server);

}  // namespace faust::store
