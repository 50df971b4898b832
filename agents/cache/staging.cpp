#include "agents/cache/staging.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "framework/data/download.hpp"

namespace faust::agent {
namespace {

bool lies_here(const store::file_entry& file, const store::whereabouts& places) {
  return std::ranges::any_of(places.copies, [&](const store::file_copy& copy) {
    std::error_code absent;
    const auto path = copy.path.empty() ? copy.cache + "/" + file.digest : copy.path;
    return std::filesystem::file_size(path, absent) == static_cast<std::uintmax_t>(file.size);
  });
}

}  // namespace

void bring_into_cache(depot& files, const store::file_entry& file,
                      const store::whereabouts& places) {
  const auto store = files.store();
  data::peer_client peers(files);
  const auto shortcut = [&](const store::file_copy& holder, data::arrival& target) {
    return peers.read_rest(holder, target, [] {});
  };
  data::downloader source(*store, {shortcut, [] {}, {}});
  const auto path = files.cache().part_of(file.digest);
  try {
    const auto part = store::descriptor::open(path, O_RDWR | O_CREAT);
    if (!part) throw data::cannot_keep(store::system_message());
    data::incoming target(file, part);
    if (!source.read_shared(places, target)) source.download(places, target);
    if (!files.cache().admit(path, file.digest)) throw data::cannot_keep(store::system_message());
  } catch (const data::cannot_keep&) {
    ::unlink(path.c_str());
    throw;
  }
  source.report(files.host());
}

void stage_files(depot& files) {
  while (const auto file = store::next_staging(*files.store(), files.host())) {
    if (file->size > files.cache().limit() / 4) continue;
    try {
      const auto places = store::locate(*files.store(), {file->digest}).at(0);
      const file_cache::turn mine(files.cache(), file->digest);
      if (!lies_here(*file, places) && !files.cache().open(file->digest))
        bring_into_cache(files, *file, places);
    } catch (const data::cannot_keep&) {
      continue;
    } catch (const data::no_copy&) {
      continue;
    }
  }
}

}  // namespace faust::agent
