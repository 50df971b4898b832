#pragma once

#include "agents/cache/depot.hpp"
#include "agents/cache/listening.hpp"
#include "agents/cache/on_call.hpp"

namespace faust::agent {

/// What an agent does for files beside its tasks: it passes them on, sends results to the store,
/// fetches them ahead of tasks, keeps its chunks sound and the cache within its limit, and measures
/// the links from other hosts.
class courier {
 public:
  /// Unless it is given a socket, it opens the port only once there is another machine.
  courier(const std::shared_ptr<depot>& files, std::optional<int> port,
          std::optional<listening_socket> opened);

  /// The store may have something to ask.
  void call() const;
  /// Files may have become unwanted.
  void sweep() const;
  void trim() const { trimming_.call(); }

 private:
  std::shared_ptr<std::atomic<bool>> sweep_is_due_ = std::make_shared<std::atomic<bool>>();
  on_call parcels_;
  on_call trimming_;
  on_call deposits_;
  on_call company_;
  on_call chunks_;
  std::vector<on_call> staging_;
};

}  // namespace faust::agent
