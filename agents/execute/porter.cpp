#include "agents/execute/porter.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "framework/data/trailing_copy.hpp"

namespace faust::agent {

void porter::go_on() const {
  if (task_.abandoned) throw abandonment{};
}

bool porter::copy_from_cache(const store::file_entry& file) {
  const auto cached = files_.cache().open_checked(file.digest);
  return (cached || file.size == 0) &&
         folder_.write(file, false, [&](const store::descriptor& target) {
           if (cached) data::copy_content(cached, target);
           return true;
         });
}

bool porter::place_at_hand(const store::file_entry& file) try {
  go_on();
  if (file.is_folder()) folder_.make_folder(file.name);
  return file.is_folder() || (task_.in_place && folder_.holds(file)) || copy_from_cache(file);
} catch (const data::cannot_keep& problem) {
  files_.fail_to_keep(file.name, problem);
}

void porter::fetch(const std::vector<const store::file_entry*>& absent,
                   const loss_handler& on_loss) {
  if (absent.empty()) return;
  const auto shortcut = [this](const store::file_copy& holder, data::arrival& target) {
    return peers_.read_rest(holder, target, [this] { go_on(); });
  };
  const auto store = files_.store();
  data::downloader source(
      *store, {shortcut, [this] { go_on(); }, std::chrono::duration<double>(files_.lease)});
  source.for_each(absent, [&](std::size_t n, const store::whereabouts& places) {
    const auto& file = *absent[n];
    try {
      fetch_one(source, file, places);
    } catch (const data::no_copy& lost) {
      on_loss(n, lost);
    } catch (const data::cannot_keep& problem) {
      files_.fail_to_keep(file.name, problem);
    }
  });
  source.report(files_.host());
}

void porter::fetch_one(data::downloader& source, const store::file_entry& file,
                       const store::whereabouts& places) {
  const auto read_shared = [&](const store::descriptor& part) {
    data::incoming target(file, part);
    return source.read_shared(places, target);
  };
  if (!places.content && folder_.write(file, false, read_shared)) return;
  const file_cache::turn mine(files_.cache(), file.digest);
  if (copy_from_cache(file)) return;
  const auto path = files_.cache().part_of(file.digest);
  const auto part = store::descriptor::open(path, O_RDWR | O_CREAT);
  if (!part) throw data::cannot_keep(store::system_message());
  const auto receive = [&](const store::descriptor& own) {
    constexpr std::int64_t worth_a_thread = std::int64_t{8} << 20U;
    constexpr std::int64_t worth_evicting = std::int64_t{256} << 20U;
    data::incoming target(file, part);
    std::optional<data::trailing_copy> copy;
    if (file.size >= worth_a_thread) copy.emplace(part, own);
    // An array's next task would have to read it from the disk.
    const bool is_for_one = task_.of && !task_.of->job.is_array;
    if (copy && file.size >= worth_evicting && is_for_one) copy->evict_original();
    source.download(places, target);
    copy ? copy->finish(target.was_restarted()) : data::copy_content(part, own);
    return true;
  };
  try {
    folder_.write(file, false, receive);
  } catch (const data::cannot_keep&) {
    ::unlink(path.c_str());
    throw;
  }
  if (!files_.cache().admit(path, file.digest)) throw data::cannot_keep(store::system_message());
}

}  // namespace faust::agent
