#pragma once

#include <atomic>
#include <memory>

#include "advert/relay.hpp"
#include "agents/cache/file_cache.hpp"
#include "framework/data/peer_client.hpp"

namespace faust::agent {

/// What the threads that move files have in common. They may outlive the agent's loop.
class depot : public data::routes {
 public:
  depot(store::location where, std::string host, const std::filesystem::path& agent_folder)
      : where_(std::move(where)), host_(std::move(host)), cache_(agent_folder / "cache") {}

  [[nodiscard]] const std::string& host() const { return host_; }
  [[nodiscard]] const std::filesystem::path& home() const { return where_.home; }
  file_cache& cache() { return cache_; }

  /// Its connections are the agent's second and further ones, so they are kept only while in use.
  std::shared_ptr<store::client> store();
  void rest(store::clock::time_point now);

  std::string peer_key() override;
  [[nodiscard]] std::chrono::milliseconds patience() const override;
  /// Jobs that have many tasks ask again and again.
  std::shared_ptr<const std::vector<store::file_entry>> listing(std::int64_t id);
  /// For another host. Throws file_is_gone.
  store::descriptor open(const store::remote_file& file);
  [[noreturn]] void fail_to_keep(std::string_view name, const std::exception& cause) const;

  std::atomic<double> lease = 30;
  std::atomic<bool> is_on_a_node =
      false;  // so its cache is on a cluster's file system, and outlives it

 private:
  store::location where_;
  std::string host_;
  file_cache cache_;
  std::mutex mutex_;
  std::shared_ptr<store::client> store_;
  store::clock::time_point last_used_;
  std::string peer_key_;
  std::map<std::int64_t, std::shared_ptr<const std::vector<store::file_entry>>> listings_;
};

}  // namespace faust::agent
