#include "agents/cache/staging.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "agents/cache/peers.hpp"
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

void stage(depot& files, const store::file_entry& file) {
  const auto store = files.store();
  const auto places = store::locate(*store, {file.digest}).at(0);
  if (lies_here(file, places)) return;
  const file_cache::turn mine(files.cache(), file.digest);
  if (files.cache().open(file.digest)) return;
  peer_client peers(files);
  const auto shortcut = [&](const store::file_copy& holder, data::incoming& target) {
    return peers.read_rest(holder, target, [] {});
  };
  data::downloader source(*store, {shortcut, [] {}, {}});
  const auto path = files.cache().part_of(file.digest);
  const auto part = store::descriptor::open(path, O_RDWR | O_CREAT);
  if (!part) return;
  try {
    data::incoming target(file, part);
    source.download(places, target);
    if (files.cache().admit(path, file.digest)) source.report(files.host());
  } catch (const data::cannot_keep&) {
    ::unlink(path.c_str());
  } catch (const data::no_copy&) {
    return;
  }
}

}  // namespace

void stage_files(depot& files) {
  while (const auto file = store::next_staging(*files.store(), files.host())) {
    if (file->size <= files.cache().limit() / 4) stage(files, *file);
  }
}

}  // namespace faust::agent
