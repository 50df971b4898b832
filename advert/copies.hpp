#pragma once

#include <functional>
#include <string>
#include <vector>

#include "advert/client.hpp"
#include "advert/records.hpp"

// Where files' contents are, and the ways by which they pass through the store.
namespace faust::store {

enum class reach { up, down, away };

struct file_copy {
  std::string host;
  std::string path;   // empty for the host's cache
  std::string cache;  // the folder
  std::string endpoint;
  reach state = reach::up;
};

struct whereabouts {
  bool stored = false;
  std::optional<std::string> content;  // if it is small, and in the store
  std::vector<file_copy> copies;       // those that are up first
};

std::vector<whereabouts> locate(client& store, const std::vector<std::string>& digests);
void forget_copy(client& store, const std::string& digest, const file_copy& gone);
/// One that has been made again meanwhile stays.
void forget_spare_copies(client& store, const std::string& host,
                         const std::vector<std::string>& digests);

/// Sends the store what it lacks of these files, which are read at their paths unless they have
/// their content. Throws invalid_input for one that no longer has its digest. `between` is called
/// between calls.
void deposit(client& store, const std::vector<const file_entry*>& files,
             const std::function<void()>& between = {});
/// Some of the content from `start` on. Empty if the store has no more.
std::string read_piece(client& store, const std::string& digest, std::int64_t start);
void discard_content(client& store, const std::string& digest);
/// The next files that the host is to deposit. They have no names.
std::vector<file_entry> deposits_due(client& store, const std::string& host);

/// The next file that the host is to fetch ahead of its tasks. It has no name.
std::optional<file_entry> next_staging(client& store, const std::string& host);

struct transfer {
  std::string digest;
  std::string source;  // empty for the store
  std::string route;
  std::int64_t start = 0;
  std::int64_t bytes = 0;
  double seconds = 0;
};

/// A receiver has the files in its cache from now on.
void note_transfers(client& store, const std::optional<std::string>& receiver,
                    const std::vector<transfer>& transfers);

enum class cache_standing { unwanted, spare, pinned };
std::vector<cache_standing> cache_standings(client& store, const std::string& host,
                                            const std::vector<std::string>& digests);

}  // namespace faust::store
