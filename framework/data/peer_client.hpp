#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "advert/copies.hpp"
#include "advert/relay.hpp"
#include "framework/data/incoming.hpp"
#include "framework/peer/channel.hpp"

namespace faust::data {

/// What a process knows of the ways to other hosts' agents, for any number of threads.
class routes {
 public:
  virtual ~routes() = default;

  virtual std::string peer_key() = 0;
  /// For a connection that makes no progress.
  [[nodiscard]] virtual std::chrono::milliseconds patience() const = 0;

  /// A host that took no connection is not tried again for a while.
  void note_no_route(const std::string& endpoint);
  bool may_have_route(const std::string& endpoint);

 private:
  std::mutex mutex_;
  std::map<std::string, store::clock::time_point> no_route_until_;
};

/// One thread's connections to agents, for their files.
class peer_client {
 public:
  explicit peer_client(routes& known) : routes_(known) {}

  /// Passes on `size` bytes from `start`. False if there is no route, or it breaks meanwhile.
  /// Throws file_is_gone.
  bool read(const std::string& host, const std::string& endpoint, const store::remote_file& file,
            std::int64_t start, std::int64_t size,
            const std::function<void(std::string_view)>& sink);
  /// What a download lacks, straight from its holder. `between` may throw.
  bool read_rest(const store::file_copy& holder, arrival& target,
                 const std::function<void()>& between);

 private:
  bool connect(const std::string& host, const std::string& endpoint);

  routes& routes_;
  std::map<std::string, peer::channel> channels_;
};

}  // namespace faust::data
