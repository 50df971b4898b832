#include "framework/data/peer_client.hpp"

#include "framework/data/peer_request.hpp"
#include "framework/peer/endpoint.hpp"

namespace faust::data {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_channels = 16;

}  // namespace

void routes::note_no_route(const std::string& endpoint) {
  const std::lock_guard lock(mutex_);
  no_route_until_[endpoint] = store::clock::now() + 2min;
}

bool routes::may_have_route(const std::string& endpoint) {
  const std::lock_guard lock(mutex_);
  std::erase_if(no_route_until_, [](const auto& one) { return one.second < store::clock::now(); });
  return !no_route_until_.contains(endpoint);
}

bool peer_client::connect(const std::string& host, const std::string& endpoint) {
  if (endpoint.empty() || !routes_.may_have_route(endpoint)) return false;
  if (channels_.size() == most_channels) channels_.clear();
  const auto key = routes_.peer_key();
  for (auto& socket : peer::connect_to(endpoint, 1500ms)) {
    try {
      channels_.try_emplace(host, std::move(socket), peer::side::client, key, host,
                            routes_.patience());
      return true;
    } catch (const peer::channel_broken&) {
      // Something else has that address here.
    }
  }
  routes_.note_no_route(endpoint);
  return false;
}

bool peer_client::read_rest(const store::file_copy& holder, arrival& target,
                            const std::function<void()>& between) {
  return read(holder.host, holder.endpoint, {target.file().digest, holder.path}, target.position(),
              target.missing(), [&](std::string_view bytes) {
                between();
                target.add(bytes);
              });
}

bool peer_client::read(const std::string& host, const std::string& endpoint,
                       const store::remote_file& file, std::int64_t start, std::int64_t size,
                       const std::function<void(std::string_view)>& sink) {
  for (bool is_worth_a_try = true; is_worth_a_try;) {
    // One that has been idle may have been closed, and one that made progress may do so again.
    is_worth_a_try = channels_.contains(host);
    if (!is_worth_a_try && !connect(host, endpoint)) break;
    auto channel = channels_.extract(host);
    try {
      channel.mapped().send_message(peer_request{file, start, size}.text());
      if (const auto problem = channel.mapped().receive_message(); !problem.empty())
        throw store::file_is_gone(problem);
      while (size > 0) {
        const auto bytes = channel.mapped().read_some(static_cast<std::size_t>(size));
        sink(bytes);
        start += std::ssize(bytes);
        size -= std::ssize(bytes);
        is_worth_a_try = true;
      }
      channels_.insert(std::move(channel));
      return true;
    } catch (const peer::channel_broken&) {
      continue;
    }
  }
  return false;
}

}  // namespace faust::data
