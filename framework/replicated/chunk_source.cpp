#include "framework/replicated/chunk_source.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "framework/formats/text.hpp"
#include "framework/replicated/sums.hpp"

namespace faust::replicated {
namespace {

using namespace std::chrono_literals;

bool is_sound(const chunk_source::part& wanted, std::string_view bytes) {
  if (std::ssize(bytes) != wanted.size) return false;
  if (wanted.sums.empty()) return store::digest_of(bytes) == wanted.chunk.digest;
  return wanted.sums.starts_with(sums_of(bytes));
}

class arriving_part final : public data::arrival {
 public:
  arriving_part(const store::file_entry& chunk, const chunk_source::part& wanted,
                std::string& bytes)
      : arrival(chunk, wanted.start, wanted.size), wanted_(wanted), bytes_(bytes) {
    bytes_.clear();
  }

  void add(std::string_view bytes) override { received_ = std::ssize(bytes_.append(bytes)); }

  bool verify() override {
    if (is_sound(wanted_, bytes_)) return true;
    bytes_.clear();
    received_ = 0;
    return false;
  }

 private:
  const chunk_source::part& wanted_;
  std::string& bytes_;
};

}  // namespace

chunk_source::chunk_source(station at, std::chrono::duration<double> patience)
    : at_(std::move(at)),
      source_(*at_.store, {[this](const store::file_copy& holder, data::arrival& target) {
                             return peers_ && peers_->read_rest(holder, target, at_.between);
                           },
                           at_.between, patience}) {
  if (at_.routes != nullptr) peers_.emplace(*at_.routes);
}

bool chunk_source::read_own(const part& wanted, std::string& bytes) const {
  const auto path = at_.cache / wanted.chunk.digest;
  const auto file = store::descriptor::open(path, O_RDONLY);
  if (!file) return false;
  bytes.resize(static_cast<std::size_t>(wanted.size));
  const auto got =
      TEMP_FAILURE_RETRY(::pread(file.get(), bytes.data(), bytes.size(), wanted.start));
  // Other errors say nothing about the copy, which may be the last.
  if (got < 0 && errno != EIO) return false;
  if (got == wanted.size && is_sound(wanted, bytes)) return true;
  ::unlink(path.c_str());
  store::forget_copy(*at_.store, wanted.chunk.digest, {at_.host, "", "", ""});
  return false;
}

const store::whereabouts& chunk_source::places_of(const std::string& digest) {
  constexpr std::size_t most_known = 4096;
  if (places_.size() > most_known) places_.clear();
  auto& [places, good_until] = places_[digest];
  if (good_until < store::clock::now()) {
    places = store::locate(*at_.store, {digest}).at(0);
    good_until = store::clock::now() + 5s;
  }
  return places;
}

bool chunk_source::read(const part& wanted, std::string& bytes) {
  at_.between();
  bytes_read_ += wanted.size;
  if (read_own(wanted, bytes)) {
    bytes_at_hand_ += wanted.size;
    return false;
  }
  const store::file_entry chunk{"", 0, wanted.chunk.size, wanted.chunk.digest, "", std::nullopt};
  arriving_part target(chunk, wanted, bytes);
  const auto& places = places_of(chunk.digest);
  if (source_.read_shared(places, target)) return false;
  try {
    source_.download(places, target);
  } catch (const data::no_copy& lost) {
    const auto hosts = store::hosts_that_lost(*at_.store, chunk.digest);
    if (lost.holder_is_absent || hosts.empty()) throw;
    throw data::no_copy(
        "it was on " + formats::joined(hosts, ", ") + ", and is gone or damaged there", false);
  }
  source_.report(std::nullopt);
  return true;
}

}  // namespace faust::replicated
