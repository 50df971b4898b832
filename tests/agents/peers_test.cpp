#include <sys/socket.h>

#include <array>
#include <future>

#include "framework/peer/channel.hpp"
#include "tests/support/expectations.hpp"

namespace faust::test {
namespace {

using namespace std::chrono_literals;

// What the server hears from a client that has this key, and takes it for this host.
std::string heard_from(const std::string& key, const std::string& host) {
  std::array<int, 2> ends{};
  EXPECT_EQ(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), 0);
  auto client = std::async(std::launch::async, [&] {
    return refusal_of<peer::channel_broken>([&] {
      peer::channel(store::descriptor(ends[0]), peer::side::client, key, host, 60s)
          .send_message("hello");
    });
  });
  try {
    return peer::channel(store::descriptor(ends[1]), peer::side::server, "key", "a", 60s)
        .receive_message();
  } catch (const peer::channel_broken&) {
    EXPECT_THAT(client.get(), HasSubstr("broke"));
    return "nothing";
  }
}

TEST(PeerChannel, OpensOnlyWithTheStoresKeyAndToTheHostThatWasMeant) {
  EXPECT_EQ(heard_from("key", "a"), "hello");
  EXPECT_EQ(heard_from("another key", "a"), "nothing");
  EXPECT_EQ(heard_from("key", "b"), "nothing");
}

}  // namespace
}  // namespace faust::test
