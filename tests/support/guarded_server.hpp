#pragma once

#include "advert/embedded_server.hpp"
#include "tests/support/scratch.hpp"

namespace faust::test {

/// One that is free on loopback.
int free_port();

/// A server that takes only SCRAM over TLS, with a certificate for `localhost`.
class guarded_server {
 public:
  static inline const std::string password = "password=it%27s%20a%20secret";

  explicit guarded_server(const std::string& addresses);
  guarded_server(const guarded_server&) = delete;
  guarded_server& operator=(const guarded_server&) = delete;
  ~guarded_server() { static_cast<void>(server_.stop()); }

  void start() const { server_.start(std::chrono::seconds(120)); }
  [[nodiscard]] std::filesystem::path data() const { return where_.store_folder() / "server/data"; }
  [[nodiscard]] std::string uri(const std::string& host, const std::string& more) const;

  scratch_folder home;
  int port = free_port();

 private:
  store::location where_{home.path, std::nullopt};
  store::embedded_server server_{where_};
};

}  // namespace faust::test
