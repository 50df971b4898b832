// A store on a server that others run: behind TLS, and behind pgbouncer.
#include <unistd.h>

#include <csignal>

#include "tests/support/guarded_server.hpp"
#include "tests/support/team.hpp"

namespace faust::test {
namespace {

using namespace std::chrono_literals;

class LongServers : public team {
 protected:
  void SetUp() override {
    team::SetUp();
    server_.start();
    std::filesystem::copy_file(server_.data() / "server.crt", "root.crt");
  }

  [[nodiscard]] std::string verified(const std::string& host) const {
    return server_.uri(host, guarded_server::password + "&sslmode=verify-full&sslrootcert=" +
                                 (folder() / "work/root.crt").native());
  }

  /// In transaction mode, with fewer connections than FAUST's processes hold.
  std::string start_pgbouncer() {
    const int port = free_port();
    write("pgbouncer.ini", fmt::format(R"([databases]
postgres = host=localhost port={}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = 3
server_tls_sslmode = require
)",
                                       server_.port, port));
    write("users", "\"faust\" \"it's a secret\"\n");
    start(fmt::format("exec /usr/sbin/pgbouncer {} pgbouncer.ini 2>pgbouncer.log",
                      ::geteuid() == 0 ? "-u nobody" : ""));
    eventually("pgbouncer",
               [&] { return read("pgbouncer.log").find("process up") != std::string::npos; });
    return fmt::format("postgresql://faust@127.0.0.1:{}/postgres?{}", port,
                       guarded_server::password);
  }

  guarded_server server_{"127.0.0.1"};
};

TEST_F(LongServers, ATeamWorksOverVerifiedTls) {
  uris_["founder"] = verified("localhost");
  for (const auto& [name, options] : {std::pair{"alice", ""}, {"lab", "--role agent"}})
    uris_[name] = ok(as("founder") + "faust user add " + name + " " + options);
  EXPECT_THAT(uris_["alice"], HasSubstr("sslmode=verify-full"));
  ok(as("lab") + "faust up");
  EXPECT_EQ(ok(as("alice") + "faust up --cores 0 >&2; squares >&2; faust run -- echo hello"),
            "hello");
  EXPECT_EQ(
      psql(
          ok(as("alice") + "faust uri --read-only"),
          "select ssl, (select count(*) from hosts) from pg_stat_ssl where pid = pg_backend_pid()"),
      "t|2");

  const auto refusal = [&](const std::string& uri) {
    const auto done = sh("FAUST_STORE='" + uri + "' faust ls");
    EXPECT_EQ(done.code, 4);
    return done.err;
  };
  EXPECT_THAT(refusal(verified("127.0.0.1")), HasSubstr("does not match host name"));
  EXPECT_THAT(refusal(uris_["alice"] + "&password=guess"),
              HasSubstr("password authentication failed"));
  ok(as("founder") + "faust user rm lab");
  EXPECT_THAT(refusal(uris_["lab"]), HasSubstr("password authentication failed"));
  ok("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj "
     "/CN=localhost -keyout k -out other.crt");
  EXPECT_THAT(refusal(uris_["alice"] + "&sslrootcert=other.crt"),
              HasSubstr("certificate verify failed"));
}

TEST_F(LongServers, S7_AllKindsOfWorkGoThroughPgbouncerAndPollingTakesOver) {
  uris_["pooled"] = start_pgbouncer();
  const auto pooled = as("pooled");
  ok(pooled + "faust up --cores 2");
  EXPECT_THAT(ok(pooled + "faust doctor"), HasSubstr("they are lost"));
  eventually("the agent to notice", [&] {
    return sh(pooled +
              "faust run -- true; faust wait --timeout 300ms $(faust submit --hold -- true); grep "
              "-q 'no notification' $FAUST_HOME/agents/*/agent.log")
               .code == 0;
  });
  ok(pooled + "faust run --array 1-300 -- true; faust run --gang 2 -- true; squares; queens 6");
  EXPECT_EQ(ok(pooled + "faust submit -J taker -- faust tuple get box k >&2; faust tuple put box k "
                        "v; faust wait taker >&2; faust logs taker"),
            "v");
  EXPECT_EQ(ok(pooled + "seq 1000 | faust fs put - /n; faust mapreduce --in fs:/n --out o --mapper "
                        "cat --reducer cat >&2; cat o/part-* | wc -l"),
            "1000");
  ok(pooled + "faust backup b.gz; faust restore --replace b.gz; faust doctor");
  start(pooled + "exec faust dashboard --port 0 >url");
  EXPECT_THAT(ok("busybox wget -Y off -qO- '" +
                 await_file("url").replace(await_file("url").find('?'), 1, "metrics?") + "'"),
              HasSubstr("faust_tasks{"));
}

using Notifications = team;

TEST_F(Notifications, S7_AListenerThatHearsNothingIsNoticedAndReplaced) {
  ok("faust ls");
  store::client store(store::location::from_environment());
  EXPECT_TRUE(store.hears_notifications());

  store::client waiting(store::location::from_environment());
  waiting.notifications().arm();
  const pid_t backend =
      std::stoi(sql(fmt::format("select pid from pg_stat_activity where query = 'listen faust_{}'",
                                waiting.notifications().token())));
  ::kill(backend, SIGSTOP);
  const auto until_deaf = [&](bool wanted) {
    return waiting.wait_until(store::clock::now() + 60s, [&](auto, auto) {
      return waiting.notifications().is_deaf() == wanted;
    });
  };
  EXPECT_TRUE(until_deaf(true));
  ::kill(backend, SIGCONT);
  EXPECT_TRUE(waiting.hears_notifications());
  EXPECT_TRUE(until_deaf(false));
}

}  // namespace
}  // namespace faust::test
