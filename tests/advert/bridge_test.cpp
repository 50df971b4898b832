#include "advert/bridge.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <thread>

#include "advert/connection.hpp"
#include "advert/embedded_server.hpp"
#include "tests/deploy/rig.hpp"
#include "tests/support/guarded_server.hpp"
#include "tests/support/workbench.hpp"

namespace faust::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

store::rows ask(store::connection& link, const store::call& what) {
  return link.execute(what, store::clock::now() + 60s);
}

std::string value_of(store::connection& link, const std::string& query) {
  return ask(link, {query, {}})[0].text();
}

std::string suite_uri() {
  store::embedded_server(suite_location()).start(120s);
  return suite_location().uri();
}

void expect_a_whole_session(const std::string& uri, const std::string& encrypted) {
  const tunnel_rig rig([&] { return store::open_bridge(uri); });
  store::connection direct(uri);
  std::string backend;
  {
    store::connection link(store::socket_uri(rig.folder.path));
    backend = value_of(link, "select pg_backend_pid()");
    EXPECT_EQ(value_of(link, "select ssl from pg_stat_ssl where pid = " + backend), encrypted);

    const std::string large = noise(20'000'000);
    EXPECT_TRUE(ask(link, {"select $1::bytea", {store::parameter::bytes(large)}})[0].bytes() ==
                large);

    const auto token = store::random_token();
    ask(link, store::listen_call(token));
    ask(direct, {fmt::format("notify faust_{}, 'news'", token), {}});
    std::vector<std::string> heard;
    while (heard.empty() && link.wait(store::clock::now() + 60s)) {
      link.advance();
      heard = link.take_notifications(token);
    }
    EXPECT_THAT(heard, ElementsAre("news"));
  }
  eventually("the session to end", [&] {
    return value_of(direct, "select count(*) from pg_stat_activity where pid = " + backend) == "0";
  });

  store::connection ended(store::socket_uri(rig.folder.path));
  EXPECT_THAT(refusal_of<store::connection_lost>(
                  [&] { value_of(ended, "select pg_terminate_backend(pg_backend_pid())"); }),
              Not("(accepted)"));
}

TEST(Bridge, CarriesASessionOfTheEmbeddedServer) { expect_a_whole_session(suite_uri(), "f"); }

TEST(Bridge, DeclinesEncryptionAndDropsNonsense) {
  const auto packet = [](std::uint32_t size, std::uint32_t code) {
    const std::array words{htonl(size), htonl(code)};
    return std::string(reinterpret_cast<const char*>(words.data()), sizeof words);
  };
  const auto answer_to = [](const std::string& sent) {
    const auto bridge = store::open_bridge(suite_uri());
    EXPECT_EQ(bridge.write(sent), sent.size());
    ::shutdown(bridge.get(), SHUT_WR);
    return bridge.read_to_end();
  };
  EXPECT_THAT(answer_to(packet(8, 80877104) + packet(8, 80877103) + packet(8, 3U << 16U)),
              AllOf(testing::StartsWith("NNR"), HasSubstr("server_version"), HasSubstr("UTF8")));
  EXPECT_THAT(answer_to(packet(8, 3U << 16U | 2U)), testing::StartsWith("v"));
  EXPECT_EQ(answer_to(packet(0xffffffff, 3U << 16U)), "");
  EXPECT_EQ(answer_to(packet(16, 80877102) + packet(0, 0)), "");
}

TEST(Bridge, SaysWhyItCannotLogInButNotThePassword) {
  const scratch_folder empty;
  const auto refusal = [](const std::string& uri) {
    return refusal_of<store_unreachable>([&] { store::open_bridge(uri); });
  };
  EXPECT_THAT(refusal(store::socket_uri(empty.path)), HasSubstr("No such file"));
  EXPECT_THAT(refusal("postgresql://u:secret@[broken"),
              AllOf(HasSubstr("not a libpq URI"), Not(HasSubstr("secret"))));
  EXPECT_THAT(refusal(store::socket_uri(empty.path) + "&gssencmode=require"),
              HasSubstr("use sslmode"));
}

TEST(Bridge, CarriesASessionWithScramAndTls) {
  const guarded_server server("127.0.0.1");
  server.start();
  expect_a_whole_session(server.uri("127.0.0.1", guarded_server::password + "&sslmode=require"),
                         "t");
  for (const auto& wrong :
       {std::string("password=wrong"), guarded_server::password + "&sslmode=disable"}) {
    EXPECT_THAT(
        refusal_of<store_unreachable>([&] { store::open_bridge(server.uri("127.0.0.1", wrong)); }),
        HasSubstr("FATAL"));
  }
}

TEST(PortableUri, IsEmptyForThisMachinesOwnAddresses) {
  EXPECT_EQ(store::portable_uri(suite_uri()), "");
  for (const char* host : {"localhost", "127.0.0.1", "127.1", "[::1]"})
    EXPECT_EQ(store::portable_uri(fmt::format("postgresql://{}:1/postgres", host)), "") << host;
}

void expect_portable_uris() {
  FAUST_NEEDS(::unshare(CLONE_NEWNET) == 0 &&
                  std::system("ip link set lo up && ip address add 192.0.2.1/32 dev lo") == 0,
              "a network namespace, and `ip`");
  const guarded_server server("192.0.2.1");
  server.start();
  const fs::path passwords = server.home.path / "pgpass";
  store::write_file(passwords, "*:*:*:faust:it's a secret\n");
  ::setenv("PGPASSFILE", passwords.c_str(), 1);
  ::setenv("PGHOST", "192.0.2.1", 1);
  const std::string portable = store::portable_uri(server.uri("", "sslmode=require"));
  ::unsetenv("PGPASSFILE");
  ::unsetenv("PGHOST");
  EXPECT_THAT(portable, AllOf(HasSubstr("sslmode='require'"), Not(HasSubstr("pgpass"))));
  store::connection elsewhere(portable);
  EXPECT_EQ(value_of(elsewhere, "select current_user"), "faust");

  const std::string verified =
      "&sslmode=verify-ca&sslrootcert=" + (server.data() / "server.crt").string();
  EXPECT_EQ(store::portable_uri(server.uri("192.0.2.1", guarded_server::password + verified)), "");
}

// On a thread of its own, which alone enters the namespace.
TEST(PortableUri, ResolvesTheEnvironmentAndThePasswordFile) {
  std::async(std::launch::async, expect_portable_uris).get();
}

}  // namespace
}  // namespace faust::test
