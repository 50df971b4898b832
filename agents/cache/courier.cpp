#include "agents/cache/courier.hpp"

#include <thread>

#include "advert/hosts.hpp"
#include "agents/cache/chunk_keeper.hpp"
#include "agents/cache/listening.hpp"
#include "agents/cache/peers.hpp"
#include "agents/cache/staging.hpp"
#include "agents/log.hpp"

namespace faust::agent {
namespace {

using namespace std::chrono_literals;
using store::clock;
using delay = std::optional<std::chrono::milliseconds>;

// Many calls in a row, as during a relay, are answered together.
constexpr auto breather = 250ms;

delay fill_parcels(depot& files) {
  const auto store = files.store();
  for (std::optional<store::parcel> next;
       (next = store::next_parcel(*store, files.host(), std::move(next)));) {
    try {
      next->content = files.open(next->file).read_at(next->start, next->size);
    } catch (const store::file_is_gone& gone) {
      next->problem = gone.what();
    }
  }
  return std::nullopt;
}

delay send_deposits(depot& files, const on_call& trimming) {
  const auto store = files.store();
  for (std::vector<store::file_entry> due;
       !(due = store::deposits_due(*store, files.host())).empty(); trimming.call()) {
    for (auto& file : due) {
      const store::file_copy own{files.host(), file.path, "", "", store::reach::up};
      if (file.path.empty()) file.path = files.cache().path_of(file.digest);
      try {
        store::deposit(*store, {&file});
      } catch (const invalid_input& changed) {
        log::warn(changed.what());
        store::forget_copy(*store, file.digest, own);
      }
    }
  }
  std::this_thread::sleep_for(breather);
  return std::nullopt;
}

delay trim_cache(depot& files, std::atomic<bool>& sweep_is_due) {
  const auto began = clock::now();
  const auto store = files.store();
  const auto standings = [&](const auto& digests) {
    return store::cache_standings(*store, files.host(), digests);
  };
  const auto done = files.cache().trim(sweep_is_due.exchange(false), standings);
  store::forget_spare_copies(*store, files.host(), done.spared);
  if (done.must_return) sweep_is_due = true;
  // A cache that is full of pinned files must not keep the store busy.
  std::this_thread::sleep_for(
      std::min<clock::duration>(10 * (clock::now() - began), std::chrono::minutes(1)));
  return done.must_return ? delay(1s) : std::nullopt;
}

store::link_record probe(depot& files, const std::string& host, const std::string& endpoint) {
  constexpr std::int64_t probe_size = std::int64_t{512} << 10U;
  const auto store = files.store();
  data::peer_client peers(files);
  const auto read_directly = [&](std::int64_t size) {
    return peers.read(host, endpoint, {}, 0, size, [](auto) {});
  };
  const bool is_direct = read_directly(1);
  const auto seconds_for = [&](std::int64_t size) {
    const auto began = clock::now();
    if (is_direct ? !read_directly(size) : store::relay(*store, host, {}, 0, size).next().empty())
      throw store::holder_is_silent("the probe was cut short");
    return std::chrono::duration<double>(clock::now() - began).count();
  };
  const double round_trip = std::min(seconds_for(1), seconds_for(1));
  const double whole = seconds_for(probe_size);
  return {host,
          files.host(),
          "probe",
          is_direct ? "direct" : "store",
          probe_size / std::max(whole - round_trip, whole / 4),
          round_trip / 2};
}

/// Makes the host's files available to other machines, and measures the links from them.
class company_keeper {
 public:
  company_keeper(std::shared_ptr<depot> files, std::optional<int> port, bool is_listening)
      : files_(std::move(files)),
        port_(port),
        is_posted_(is_listening),
        next_round_(is_listening ? clock::now() + pause : clock::time_point()) {}

  delay operator()() {
    if (const auto now = clock::now(); now < next_round_)
      return std::chrono::ceil<std::chrono::milliseconds>(next_round_ - now);
    const auto company = store::read_company(*files_->store(), files_->host());
    if (!is_posted_ && !company.any) return std::nullopt;
    const auto next = is_posted_ ? measure(company) : listen();
    next_round_ = clock::now() + pause;
    return next;
  }

 private:
  // The others may be starting too.
  static constexpr std::chrono::seconds pause{3};

  std::chrono::seconds listen() {
    if (endpoint_.empty()) {
      auto [socket, endpoint, problem] = listen_for_peers(port_);
      serve_peers(files_, std::move(socket));
      endpoint_ = endpoint;
    }
    store::post_endpoint(*files_->store(), files_->host(), endpoint_);
    is_posted_ = true;
    return pause;
  }

  [[nodiscard]] std::chrono::seconds measure(const store::company& company) const {
    for (const auto& [host, endpoint] : company.unprobed) {
      try {
        if (!endpoint.empty()) store::note_link(*files_->store(), probe(*files_, host, endpoint));
      } catch (const store::holder_is_silent&) {
        continue;
      }
    }
    return company.unprobed.empty() ? 60s : 10s;
  }

  std::shared_ptr<depot> files_;
  std::optional<int> port_;
  std::string endpoint_;
  bool is_posted_;
  clock::time_point next_round_;
};

}  // namespace

courier::courier(const std::shared_ptr<depot>& files, std::optional<int> port,
                 std::optional<listening_socket> opened)
    : parcels_([files] { return fill_parcels(*files); }),
      trimming_([files, due = sweep_is_due_] { return trim_cache(*files, *due); }),
      deposits_([files, trimming = trimming_] { return send_deposits(*files, trimming); }),
      company_(company_keeper(files, port, opened.has_value())),
      chunks_(chunk_keeper(files, [due = sweep_is_due_, trimming = trimming_] {
        *due = true;
        trimming.call();
      })) {
  // Several, so that a slow link holds up no other.
  for (int n = 0; n < 3; ++n)
    staging_.emplace_back([files] { return stage_files(*files), delay(); });
  if (!opened) return;
  serve_peers(files, std::move(opened->socket));
  company_.call();
}

void courier::call() const {
  parcels_.call();
  deposits_.call();
  company_.call();
  chunks_.call();
  for (const auto& one : staging_) one.call();
}

void courier::sweep() const {
  *sweep_is_due_ = true;
  trimming_.call();
}

}  // namespace faust::agent
