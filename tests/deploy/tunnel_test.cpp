#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "advert/location.hpp"
#include "framework/deploy/tunnel/passage.hpp"
#include "tests/deploy/rig.hpp"

namespace faust::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using deploy::frame;
using store::descriptor;

descriptor dial(const fs::path& folder) {
  sockaddr_un address{AF_UNIX, {}};
  (store::usable_socket_folder(folder) / ".s.PGSQL.5432")
      .native()
      .copy(address.sun_path, sizeof address.sun_path - 1);
  descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  EXPECT_EQ(::connect(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
  return socket;
}

descriptor echo_server() {
  auto [ours, theirs] = socket_pair();
  std::thread([socket = std::move(theirs)] {
    std::array<char, 65536> bytes;
    for (ssize_t got = 0; (got = ::read(socket.get(), bytes.data(), bytes.size())) > 0;) {
      if (socket.write({bytes.data(), static_cast<std::size_t>(got)}) == 0) return;
    }
  }).detach();
  return std::move(ours);
}

std::string echo_of(const descriptor& socket, const std::string& sent) {
  const std::jthread writer([&] {
    static_cast<void>(socket.write(sent));
    ::shutdown(socket.get(), SHUT_WR);
  });
  return socket.read_to_end();
}

std::string encoded(const frame& one) {
  std::string bytes;
  deploy::append_frame(bytes, one);
  return bytes;
}

std::string reason_after(const std::string& bytes) {
  const auto [ours, theirs] = socket_pair();
  descriptor unread;
  const auto stalled = [&] {
    auto ends = socket_pair();
    unread = std::move(ends.second);
    return std::move(ends.first);
  };
  running_tunnel listener(theirs.get(), theirs.get(), {stalled, {}, {}});
  const std::jthread writer([&, &socket = ours] {
    static_cast<void>(socket.write(bytes));
    ::shutdown(socket.get(), SHUT_WR);
  });
  std::string reason = listener.reason.get();
  ::shutdown(theirs.get(), SHUT_RDWR);
  return reason;
}

TEST(Tunnel, FramesSurviveBeingCutAnywhere) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::vector<std::tuple<frame::kind, std::uint32_t, std::string>> sent;
    decltype(sent) received;
    std::string stream;
    for (int n = 0; n < 20; ++n) {
      const auto what = static_cast<frame::kind>(0xf5 + random() % 9);
      const bool carries = what == frame::kind::data || what == frame::kind::message_end;
      const auto size = carries ? frame::largest_payload >> random() % 17 : 0;
      const auto& [kind, number, payload] = sent.emplace_back(what, random(), noise(size, seed));
      deploy::append_frame(stream, {kind, number, payload});
    }
    for (std::size_t start = 0, end = 0; end < stream.size();) {
      end = std::min<std::size_t>(stream.size(), end + 1 + random() % (1U << random() % 15));
      auto bytes = std::string_view(stream).substr(start, end - start);
      while (const auto one = deploy::take_frame(bytes))
        received.emplace_back(one->what, one->connection, one->payload);
      start = end - bytes.size();
    }
    ASSERT_TRUE(sent == received);
  }
}

TEST(Tunnel, AnyOrderOfFramesWithAnyDamageEndsWithAReason) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    std::string stream = encoded({frame::kind::open, 0});
    for (int n = 0; n < 30; ++n) {
      const auto what = static_cast<frame::kind>(0xf6 + random() % 7);
      stream += encoded({what, static_cast<std::uint32_t>(random() % 4),
                         noise(what == frame::kind::data ? random() % 50 : 0)});
    }
    if (seed % 2 == 0) stream[random() % stream.size()] = static_cast<char>(random());
    ASSERT_THAT(reason_after(stream), HasSubstr("the other end")) << seed;
  }
}

TEST(Tunnel, RefusesStrayTextAndExcess) {
  EXPECT_THAT(reason_after("Segmentation fault\n"), HasSubstr("a tunnel: Segmentation fault"));
  EXPECT_THAT(reason_after("\xf6\xff\xff\xffhuge"), HasSubstr("not part of a tunnel"));
  const std::string part(frame::largest_payload, 'x');
  std::string data = encoded({frame::kind::open, 0});
  std::string message;
  for (int n = 0; n < 513; ++n) {
    data += encoded({frame::kind::data, 0, part});
    message += encoded({frame::kind::message_part, 0, part});
  }
  EXPECT_THAT(reason_after(data), HasSubstr("more than it was allowed to"));
  EXPECT_THAT(reason_after(message), HasSubstr("more than 16 MiB"));
}

TEST(Tunnel, CarriesManyConnectionsAtOnce) {
  const tunnel_rig rig(echo_server);
  std::vector<std::jthread> clients;
  for (std::size_t n = 0; n < 13; ++n) {
    clients.emplace_back([&, n] {
      const std::string sent = noise((std::size_t{1} << 2 * n) - 1, n);
      EXPECT_TRUE(echo_of(dial(rig.folder.path), sent) == sent) << n;
    });
  }
}

TEST(Tunnel, AStalledReaderIsBoundedAndBlocksNobodyElse) {
  const tunnel_rig rig(echo_server);
  const auto stalled = dial(rig.folder.path);
  const std::string plenty = noise(5 * deploy::passage::window);
  std::size_t taken = 0;
  for (pollfd room{stalled.get(), POLLOUT, 0};
       taken < plenty.size() && ::poll(&room, 1, taken < deploy::passage::window ? -1 : 300) > 0;) {
    taken += static_cast<std::size_t>(std::max<ssize_t>(
        0, ::send(stalled.get(), &plenty[taken], plenty.size() - taken, MSG_DONTWAIT)));
  }
  EXPECT_LT(taken, 3 * deploy::passage::window);
  EXPECT_EQ(echo_of(dial(rig.folder.path), "hello"), "hello");
  EXPECT_TRUE(echo_of(stalled, plenty.substr(taken)) == plenty);
}

TEST(Tunnel, ASmallExchangeOvertakesBulk) {
  const scratch_folder folder;
  const auto [ours, theirs] = socket_pair();
  running_tunnel near(theirs.get(), theirs.get());
  near.end.listen(deploy::listen_as_store(folder.path));
  near.end.send(noise(8U << 20U));
  const auto small = dial(folder.path);
  ASSERT_EQ(small.write("urgent"), 6U);

  deploy::wire far(ours.get(), ours.get());
  for (std::size_t ahead = 0;;) {
    const auto one = far.take();
    if (one && one->what == frame::kind::data) break;
    if (one) ahead += one->payload.size();
    ASSERT_LT(ahead, 1U << 20U);
    if (auto wanted = far.reading(); !one && ::poll(&wanted, 1, -1) > 0) far.fill();
  }
  ::shutdown(ours.get(), SHUT_RDWR);
}

TEST(Tunnel, AConnectThatBlocksOrThrowsAffectsOnlyItsConnection) {
  std::promise<void> entered;
  std::promise<void> released;
  std::atomic<int> calls = 0;
  const tunnel_rig rig([&] {
    if (calls++ > 0) return echo_server();
    entered.set_value();
    released.get_future().wait();
    throw store_unreachable("down");
  });
  const auto first = dial(rig.folder.path);
  entered.get_future().wait();
  EXPECT_EQ(echo_of(dial(rig.folder.path), "second"), "second");
  released.set_value();
  EXPECT_EQ(first.read_to_end(), "");
}

TEST(Tunnel, ClosingEitherEndOfAConnectionClosesTheOther) {
  std::array<std::promise<descriptor>, 3> servers;
  std::atomic<std::size_t> calls = 0;
  tunnel_rig rig([&] {
    auto ends = socket_pair();
    servers.at(calls++).set_value(std::move(ends.second));
    return std::move(ends.first);
  });
  EXPECT_EQ(dial(rig.folder.path).write("last words"), 10U);
  const auto server = servers[0].get_future().get();
  EXPECT_EQ(server.read_to_end(), "last words");
  pollfd hang_up{server.get(), 0, 0};
  EXPECT_EQ(::poll(&hang_up, 1, 30'000), 1);

  const auto client = dial(rig.folder.path);
  EXPECT_EQ(servers[1].get_future().get().write("fatal"), 5U);
  EXPECT_LT(client.write(noise(2 * deploy::passage::window)), 2 * deploy::passage::window);
  EXPECT_EQ(client.read_to_end(), "fatal");

  const auto open = dial(rig.folder.path);
  const auto still_open = servers[2].get_future().get();
  rig.far.end.stop();
  EXPECT_EQ(open.read_to_end() + still_open.read_to_end(), "");
}

TEST(Tunnel, MessagesArriveInOrderBeforeAStopOverPipes) {
  const auto [up, up_end] = descriptor::pipe();
  const auto [down, down_end] = descriptor::pipe();
  const std::vector<std::string> sent{"first", "", noise(16U << 20U), noise(32768), "last"};
  std::vector<std::string> received;
  running_tunnel far(up.get(), down_end.get(),
                     {{}, [&](const std::string& message) { received.push_back(message); }, {}});
  deploy::tunnel near(down.get(), up_end.get(), 60s);
  for (const auto& message : sent) near.send(message);
  EXPECT_THAT(refusal_of([&] { near.send(sent[2] + "x"); }), HasSubstr("16 MiB"));
  near.stop();
  EXPECT_EQ(near.run({}), "it was stopped");
  EXPECT_EQ(far.reason.get(), "the other end stopped");
  EXPECT_TRUE(received == sent);
  EXPECT_EQ(::fcntl(down.get(), F_GETFL) & O_NONBLOCK, 0);
}

TEST(Tunnel, ABrokenPipeRaisesNoSignal) {
  const auto before = ::signal(SIGPIPE, SIG_DFL);
  const auto [down, down_end] = descriptor::pipe();
  const auto unread = descriptor::pipe().second;
  deploy::tunnel near(down.get(), unread.get(), 60s);
  near.send("anyone?");
  EXPECT_EQ(near.run({}), "the other end closed the connection");
  ::signal(SIGPIPE, before);
}

TEST(Tunnel, PingsKeepAnIdleOneAliveAndSilenceEndsIt) {
  const auto [ours, theirs] = socket_pair();
  const auto [mute, unanswered] = socket_pair();
  running_tunnel lonely(unanswered.get(), unanswered.get(), {}, 200ms);
  running_tunnel far(theirs.get(), theirs.get(), {}, 1500ms);
  deploy::tunnel near(ours.get(), ours.get(), 1500ms);
  int ticks = 0;
  const auto processor = std::clock();
  const auto tick = [&] {
    if (++ticks == 2) near.stop();
  };
  EXPECT_EQ(near.run({{}, {}, tick}), "it was stopped");
  EXPECT_LT(std::clock() - processor, CLOCKS_PER_SEC / 20);
  EXPECT_EQ(lonely.reason.get(), "the other end was silent for 0.2 s");
}

TEST(Tunnel, ListensPrivatelyAtAPathOfAnyLength) {
  tunnel_rig rig(echo_server);
  const fs::path deep = rig.folder.path / std::string(200, 'd');
  fs::create_directory(deep);
  fs::permissions(deep, fs::perms::all);
  const auto older = deploy::listen_as_store(deep);
  rig.near.end.listen(deploy::listen_as_store(deep));
  EXPECT_EQ(fs::status(deep).permissions(), fs::perms::owner_all);
  EXPECT_EQ(echo_of(dial(deep), "deep"), "deep");
  fs::remove(store::usable_socket_folder(deep));

  fs::create_directory_symlink(deep, rig.folder.path / "link");
  EXPECT_THAT(refusal_of<error>([&] { deploy::listen_as_store(rig.folder.path / "link/"); }),
              HasSubstr("it is a link"));
}

TEST(Tunnel, KeepsOtherUsersOut) {
  FAUST_NEEDS(::geteuid() == 0, "root, to act as a second user");
  const tunnel_rig rig(echo_server);
  const fs::path theirs = rig.folder.path / "theirs";
  fs::create_directory(theirs);
  ASSERT_EQ(::chown(theirs.c_str(), 54321, 54321), 0);
  EXPECT_THAT(refusal_of<error>([&] { deploy::listen_as_store(theirs); }),
              HasSubstr("belongs to another user"));

  fs::permissions(rig.folder.path, fs::perms::all);
  fs::permissions(rig.folder.path / ".s.PGSQL.5432", fs::perms::all);
  std::jthread([&] {
    // The bare system call changes this thread alone.
    ASSERT_EQ(::syscall(SYS_setresuid, -1, 54321, -1), 0);
    EXPECT_EQ(echo_of(dial(rig.folder.path), "hello"), "");
  }).join();
  EXPECT_EQ(echo_of(dial(rig.folder.path), "hello"), "hello");
}

}  // namespace
}  // namespace faust::test
