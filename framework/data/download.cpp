#include "framework/data/download.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>
#include <thread>

#include "advert/chunks.hpp"
#include "advert/relay.hpp"
#include "framework/formats/text.hpp"

namespace faust::data {
namespace {

using namespace std::chrono_literals;
using store::clock;
using store::reach;

// Below this, the store is quicker than setting up a connection to a host.
constexpr std::int64_t small_file = std::int64_t{1} << 20U;

std::string absent_holders(const store::whereabouts& places) {
  std::set<std::string> names;
  for (const auto& copy : places.copies)
    names.insert(copy.host + (copy.state == reach::down ? ", which is down" : ", which is lost"));
  return "it is only on " + formats::joined({names.begin(), names.end()}, ", and on ");
}

}  // namespace

void downloader::for_each(
    const std::vector<const store::file_entry*>& files,
    const std::function<void(std::size_t, const store::whereabouts&)>& visit) {
  constexpr std::size_t files_per_call = 128;
  for (std::size_t first = 0; first < files.size(); first += files_per_call) {
    std::vector<std::string> digests;
    for (auto n = first; n < std::min(first + files_per_call, files.size()); ++n)
      digests.push_back(files[n]->digest);
    const auto places = store::locate(store_, digests);
    for (std::size_t n = 0; n < places.size(); ++n) visit(first + n, places[n]);
  }
}

bool downloader::read_shared(const store::whereabouts& places, arrival& target) const {
  constexpr std::size_t block = std::size_t{256} << 10U;
  if (target.file().size == 0) return target.verify();
  for (const auto& copy : places.copies) {
    const auto path = copy.path.empty() ? copy.cache + "/" + target.file().digest : copy.path;
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0 || status.st_size != target.file().size) continue;
    const auto source = store::descriptor::open(path, O_RDONLY | O_NONBLOCK);
    const auto next = [&] {
      return source.read_at(target.position(),
                            std::min(block, static_cast<std::size_t>(target.missing())));
    };
    for (std::string bytes; !(bytes = next()).empty(); how_.between()) target.add(bytes);
    if (source && target.verify()) return true;
    if (source && copy.path.empty()) store::doubt_copy(store_, target.file().digest, copy.host);
  }
  return false;
}

// False if there is no such way. With no holder, the source is the store.
bool downloader::receive(const store::file_copy* holder, bool directly, arrival& target) {
  const auto& file = target.file();
  if (directly) return how_.shortcut && how_.shortcut(*holder, target);
  std::optional<store::relay> relay;
  if (holder != nullptr)
    relay.emplace(store_, holder->host, store::remote_file{file.digest, holder->path},
                  target.position(), target.position() + target.missing());
  for (; target.missing() > 0; how_.between()) {
    const auto bytes =
        relay ? relay->next() : store::read_piece(store_, file.digest, target.position());
    if (bytes.empty()) break;
    target.add(std::string_view(bytes).substr(0, static_cast<std::size_t>(target.missing())));
  }
  return true;
}

bool downloader::try_source(const store::file_copy* holder, bool directly, arrival& target) {
  const auto& digest = target.file().digest;
  const auto began = clock::now();
  const auto start = target.received();
  try {
    if (!receive(holder, directly, target)) return false;
    if (target.verify()) {
      if (!target.is_all_of_it()) return true;
      const auto* route = holder == nullptr ? "stored" : directly ? "direct" : "store";
      transfers_.push_back({digest, holder != nullptr ? holder->host : "", route, start,
                            target.received() - start,
                            std::chrono::duration<double>(clock::now() - began).count()});
      return true;
    }
    // What was there before may be the part that is wrong.
    if (start > 0) return try_source(holder, directly, target);
    throw store::file_is_gone("it has changed");
  } catch (const store::file_is_gone& gone) {
    if (holder == nullptr) {
      store::discard_content(store_, digest);
      return false;
    }
    last_problem_ =
        fmt::format("it was {} on {}: {}",
                    holder->path.empty() ? "in the cache" : formats::printable(holder->path),
                    holder->host, gone.what());
    store::forget_copy(store_, digest, *holder);
  } catch (const store::holder_is_silent&) {
    // Either it comes back, or its lease runs out.
  }
  return false;
}

bool downloader::try_all(const store::whereabouts& places, arrival& target) {
  if (places.content && target.received() == 0 && target.is_all_of_it()) {
    target.add(*places.content);
    if (target.verify()) {
      transfers_.push_back({target.file().digest, "", "stored", 0, target.received(), 0});
      return true;
    }
  }
  const auto try_holders = [&](bool directly) {
    return std::ranges::any_of(places.copies, [&](const auto& copy) {
      return copy.state == reach::up && try_source(&copy, directly, target);
    });
  };
  const bool store_first = places.stored && target.missing() < small_file;
  return (!store_first && try_holders(true)) ||
         (places.stored && try_source(nullptr, false, target)) || try_holders(false);
}

// The wait is for the host, however many of its files are wanted.
bool downloader::is_worth_waiting_for(const store::file_copy& holder) {
  if (holder.state == reach::up) {
    absent_since_.erase(holder.host);
    return true;
  }
  const auto since = absent_since_.try_emplace(holder.host, clock::now()).first->second;
  return clock::now() - since < how_.patience / (holder.state == reach::down ? 1 : 3);
}

void downloader::download(store::whereabouts places, arrival& target) {
  last_problem_ = "no host has it any longer";
  for (auto pause = 0ms; !try_all(places, target); pause = std::min(2 * pause + 20ms, 500ms)) {
    std::this_thread::sleep_for(pause);
    how_.between();
    places = store::locate(store_, {target.file().digest})[0];
    if (places.stored) continue;
    if (places.copies.empty()) throw no_copy(last_problem_, false);
    if (std::ranges::count_if(places.copies,
                              [this](const auto& copy) { return is_worth_waiting_for(copy); }) == 0)
      throw no_copy(absent_holders(places), true);
  }
}

void downloader::report(const std::optional<std::string>& receiver) {
  store::note_transfers(store_, receiver, transfers_);
  transfers_.clear();
}

}  // namespace faust::data
