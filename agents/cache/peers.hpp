#pragma once

#include <functional>

#include "agents/cache/depot.hpp"
#include "agents/cache/peer_channel.hpp"
#include "framework/data/incoming.hpp"

// Files from host to host.
namespace faust::agent {

/// Answers other agents on threads of their own, for as long as the process lives.
void serve_peers(const std::shared_ptr<depot>& files, store::descriptor listener);

/// One thread's connections to other agents.
class peer_client {
 public:
  explicit peer_client(depot& files) : files_(files) {}

  /// Passes on `size` bytes from `start`. False if there is no route, or it breaks meanwhile.
  /// Throws file_is_gone.
  bool read(const std::string& host, const std::string& endpoint, const store::remote_file& file,
            std::int64_t start, std::int64_t size,
            const std::function<void(std::string_view)>& sink);
  /// What a download lacks, straight from its holder. `between` may throw.
  bool read_rest(const store::file_copy& holder, data::incoming& target,
                 const std::function<void()>& between);

 private:
  bool connect(const std::string& host, const std::string& endpoint);

  depot& files_;
  std::map<std::string, peer_channel> channels_;
};

}  // namespace faust::agent
