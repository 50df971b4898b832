#pragma once

#include "framework/deploy/gate_link.hpp"

namespace faust::agent {

/// What a keeper's custodians share.
struct keeper_context {
  store::location where;
  std::shared_ptr<store::client> store;
  std::string store_id;
  std::string direct_uri;  // for hosts that can reach the store by themselves
};

/// Keeps one host's agent running and connected, on a thread of its own.
class custodian : public std::enable_shared_from_this<custodian> {
 public:
  custodian(keeper_context context, store::deployment asked)
      : context_(std::move(context)), asked_(std::move(asked)) {}

  void start();
  /// Does nothing unless the request is a new one.
  void update(store::deployment asked);
  /// Drops the connection, and leaves the agent as it is.
  void release();
  /// Stops the agent, and then does no more.
  void shut_down();
  /// After shut_down(): why the agent may still be running, or nothing.
  std::string await_shutdown(store::clock::time_point deadline);

 private:
  enum class order { keep, release, shut_down };
  using delay = store::clock::duration;

  void give(order next);
  void run();
  delay attend(const store::deployment& asked, bool shuts_down);
  delay keep(const store::deployment& asked, deploy::gate_link& link);
  std::shared_ptr<deploy::gate_link> connect(const store::deployment& asked);
  void disconnect();
  void report(const store::deployment& asked, const store::deployment_outcome& outcome);

  keeper_context context_;
  std::mutex mutex_;
  std::condition_variable changed_;
  store::deployment asked_;
  order order_ = order::keep;
  bool has_news_ = false;
  bool finished_ = false;
  std::string last_problem_;
  std::shared_ptr<deploy::gate_link> link_;

  // The thread's own.
  std::string place_;  // where the link leads
  store::host_access access_;
  std::int64_t copied_ = 0;
  int setbacks_ = 0;
};

}  // namespace faust::agent
