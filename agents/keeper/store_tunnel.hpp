#pragma once

#include "framework/deploy/gate_link.hpp"

namespace faust::agent {

/// Keeps this machine's socket to a store on another host, on a thread of its own. It must last as
/// long as the process.
class store_tunnel {
 public:
  explicit store_tunnel(store::location where);

  /// Stops all on the store's host, and returns what that could not stop. Throws error.
  std::vector<std::string> shut_down();
  /// Throws error, with the cause, if it is not connected and the next try fails.
  void await_connection();

 private:
  void run();
  void hold(bool was_asked);

  store::location where_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<deploy::gate_link> link_;
  std::string problem_;
};

}  // namespace faust::agent
