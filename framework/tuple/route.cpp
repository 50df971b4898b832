#include "framework/tuple/route.hpp"

#include <sys/socket.h>

#include <algorithm>

#include "framework/peer/endpoint.hpp"
#include "framework/tuple/wire.hpp"

namespace faust::tuples {
namespace {

using namespace std::chrono_literals;
using store::clock;

// Beyond a request's patience. After that its sender asks the store where the shard is.
constexpr auto longest_silence = 3s;

}  // namespace

route::route(store::client& store, const store::space_record& space, store::agent_id agent)
    : store_(store), space_(space.id), agent_(agent), secret_(link_secret(space.secret, agent)) {}

void route::connect(const std::string& endpoint) {
  const auto began = clock::now();
  for (auto& socket : peer::connect_to(endpoint, 1500ms)) {
    const timeval limit{(longest_patience + longest_silence).count(), 0};
    ::setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    try {
      const auto greeting = greeting_for(space_);
      peer::expect(::send(socket.get(), greeting.data(), greeting.size(), MSG_NOSIGNAL) > 0);
      link_.emplace(std::move(socket), peer::side::client, secret_);
      while (!link_->is_trusted()) peer::expect(link_->flush() && link_->receive());
      pause_ = {};
      return;
    } catch (const peer::channel_broken&) {
      link_.reset();
    }
  }
  // A refusal may only mean that the agent has yet to hear of the space; a silence costs more.
  pause_ = std::min<std::chrono::milliseconds>(2 * pause_ + 10ms, 1min);
  next_try_ = clock::now() + pause_ + 40 * (clock::now() - began);
}

void route::send(const std::string& endpoint, const std::string& message) {
  if (!link_ && !endpoint.empty() && clock::now() >= next_try_) connect(endpoint);
  errand_ = link_ ? 0 : store::random_token();
  if (!link_) {
    posted_at_ = store_.notifications().arm();
    return store::post_errand(store_, agent_, {errand_, space_, message});
  }
  try {
    link_->send(message);
    peer::expect(link_->flush());
  } catch (const peer::channel_broken&) {
    link_.reset();
  }
}

std::optional<std::string_view> route::collect(std::chrono::milliseconds patience) {
  const auto deadline = clock::now() + patience + 3 * longest_silence;
  auto& hints = store_.notifications();
  for (auto pause = 50ms;; pause = std::min(2 * pause, 1000ms)) {
    hints.wait_for(errand_, posted_at_, clock::now() + pause);
    posted_at_ = hints.arm();
    if (auto answer = store::collect_errand(store_, errand_, clock::now() > deadline)) {
      answer_ = std::move(*answer);
      return answer_.empty() ? std::nullopt : std::optional<std::string_view>(answer_);
    }
  }
}

std::optional<std::string_view> route::receive(std::chrono::milliseconds patience) {
  if (errand_ != 0) return collect(patience);
  try {
    while (link_) {
      if (const auto answer = link_->next_message()) return answer;
      peer::expect(link_->receive());
    }
  } catch (const peer::channel_broken&) {
    link_.reset();
  }
  return std::nullopt;
}

}  // namespace faust::tuples
