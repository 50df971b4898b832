#include "tests/support/guarded_server.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <gtest/gtest.h>

#include "advert/connection.hpp"

namespace faust::test {

int free_port() {
  const store::descriptor probe(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof address;
  EXPECT_EQ(::bind(probe.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
  ::getsockname(probe.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin_port);
}

guarded_server::guarded_server(const std::string& addresses) {
  start();
  store::connection(where_.uri() + "&user=postgres")
      .execute({"alter role faust password 'it''s a secret'", {}},
               store::clock::now() + std::chrono::minutes(1));
  EXPECT_TRUE(server_.stop());
  const std::string code = fmt::format(R"sh(set -e; cd '{0}'
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost \
      -keyout server.key -out server.crt 2>/dev/null
    chmod 600 server.key; chown --reference=. server.key server.crt
    printf 'local all all trust\nhostssl all all all scram-sha-256\n' >pg_hba.conf
    printf "ssl = on\nport = {1}\nlisten_addresses = '{2}'\n" >>postgresql.conf)sh",
                                       data().string(), port, addresses);
  EXPECT_EQ(std::system(code.c_str()), 0);
}

std::string guarded_server::uri(const std::string& host, const std::string& more) const {
  return fmt::format("postgresql://faust@{}:{}/postgres?{}", host, port, more);
}

}  // namespace faust::test
