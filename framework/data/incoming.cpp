#include "framework/data/incoming.hpp"

#include <unistd.h>

namespace faust::data {

incoming::incoming(const store::file_entry& file, const store::descriptor& target)
    : arrival(file, 0, file.size), target_(target) {
  constexpr std::size_t block = std::size_t{256} << 10U;
  const auto present = ::lseek(target_.get(), 0, SEEK_END);
  while (received_ < present) {
    const auto bytes = target_.read_at(received_, block);
    if (bytes.empty()) break;
    sum_.add(bytes);
    received_ += std::ssize(bytes);
  }
  if (received_ != present || missing() < 0) restart();
}

void incoming::add(std::string_view bytes) {
  if (target_.write(bytes) < bytes.size()) throw cannot_keep(store::system_message());
  sum_.add(bytes);
  received_ += std::ssize(bytes);
}

bool incoming::verify() {
  if (missing() == 0 && sum_.finish() == file_.digest) return true;
  restart();
  return false;
}

void incoming::restart() {
  was_restarted_ = true;
  sum_ = {};
  received_ = 0;
  if (::ftruncate(target_.get(), 0) != 0 || ::lseek(target_.get(), 0, SEEK_SET) != 0)
    throw cannot_keep(store::system_message());
}

}  // namespace faust::data
