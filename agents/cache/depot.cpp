#include "agents/cache/depot.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "advert/files.hpp"
#include "advert/hosts.hpp"
#include "framework/formats/text.hpp"

namespace faust::agent {

using namespace std::chrono_literals;
using store::clock;

std::shared_ptr<store::client> depot::store() {
  const std::lock_guard lock(mutex_);
  if (!store_) store_ = std::make_shared<store::client>(where_, store::client::passive{});
  last_used_ = clock::now();
  return store_;
}

void depot::rest(clock::time_point now) {
  const std::lock_guard lock(mutex_);
  if (store_.use_count() == 1 && now > last_used_ + 3s) store_.reset();
}

std::string depot::peer_key() {
  if (const std::lock_guard lock(mutex_); !peer_key_.empty()) return peer_key_;
  const auto key = store::read_company(*store(), host_).key;
  const std::lock_guard lock(mutex_);
  return peer_key_ = key;
}

std::shared_ptr<const std::vector<store::file_entry>> depot::listing(std::int64_t id) {
  constexpr std::size_t most_kept = 8;
  if (const std::lock_guard lock(mutex_); listings_.contains(id)) return listings_[id];
  auto files =
      std::make_shared<const std::vector<store::file_entry>>(store::read_listing(*store(), id));
  const std::lock_guard lock(mutex_);
  if (listings_.size() == most_kept) listings_.clear();
  return files->empty() ? files : listings_[id] = files;
}

store::descriptor depot::open(const store::remote_file& file) {
  if (file.path.empty() && !file.digest.empty()) {
    auto cached = cache_.open(file.digest);
    if (!cached) throw store::file_is_gone("it is no longer there");
    return cached;
  }
  auto opened = store::descriptor::open(file.path.empty() ? "/dev/urandom" : file.path,
                                        O_RDONLY | O_NONBLOCK);
  if (!opened) throw store::file_is_gone(store::system_message());
  return opened;
}

std::chrono::milliseconds depot::patience() const {
  return std::chrono::milliseconds(std::lround(std::clamp(lease / 3, 2.0, 20.0) * 1000));
}

void depot::fail_to_keep(std::string_view name, const std::exception& cause) const {
  throw error(
      fmt::format("cannot keep {} on {}: {}", formats::in_quotes(name), host_, cause.what()));
}

}  // namespace faust::agent
