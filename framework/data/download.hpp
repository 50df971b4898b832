#pragma once

#include <functional>
#include <map>
#include <vector>

#include "advert/copies.hpp"
#include "framework/data/incoming.hpp"

namespace faust::data {

/// No one who can be reached has the file.
class no_copy : public error {
 public:
  no_copy(const std::string& message, bool has_absent_holder)
      : error(message), holder_is_absent(has_absent_holder) {}
  bool holder_is_absent;
};

/// Gets files from wherever they are: from a host directly, from the store, or through the store.
class downloader {
 public:
  struct options {
    /// Takes the rest of the file straight from its holder. False if there is no route.
    std::function<bool(const store::file_copy&, arrival&)> shortcut;
    /// Called often, and may throw.
    std::function<void()> between = [] {};
    /// How long to wait for a holder whose agent is down; a third of it for one that is lost.
    std::chrono::duration<double> patience{30};
  };

  downloader(store::client& store, options how) : store_(store), how_(std::move(how)) {}

  /// Asks where they are in few calls, and visits them in order.
  void for_each(const std::vector<const store::file_entry*>& files,
                const std::function<void(std::size_t, const store::whereabouts&)>& visit);

  /// Reads it where it lies, if this machine sees that place. False if not, or if it differs.
  bool read_shared(const store::whereabouts& places, arrival& target) const;
  /// Throws no_copy or cannot_keep. What was received stays for the next try.
  void download(store::whereabouts places, arrival& target);

  /// Tells the store what was downloaded since the last call, and that the receiver has it.
  void report(const std::optional<std::string>& receiver);

 private:
  bool receive(const store::file_copy* holder, bool directly, arrival& target);
  bool try_source(const store::file_copy* holder, bool directly, arrival& target);
  bool is_worth_waiting_for(const store::file_copy& holder);
  bool try_all(const store::whereabouts& places, arrival& target);

  store::client& store_;
  options how_;
  std::vector<store::transfer> transfers_;
  std::map<std::string, store::clock::time_point> absent_since_;
  std::string last_problem_;
};

}  // namespace faust::data
