#include "framework/data/safe_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/fs.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <faust/error.hpp>

#include "advert/connection.hpp"
#include "framework/data/file_names.hpp"
#include "framework/data/gather.hpp"
#include "framework/data/incoming.hpp"
#include "framework/formats/text.hpp"

namespace faust::data {

namespace fs = std::filesystem;
using store::descriptor;

safe_folder::safe_folder(const fs::path& root) : path_(root) {
  std::error_code left_to_open;
  fs::create_directories(root, left_to_open);
  root_ = descriptor::open(root, O_PATH | O_DIRECTORY);
  if (!root_) {
    throw error(fmt::format("cannot make the folder {}: {}", formats::printable(root.native()),
                            left_to_open ? left_to_open.message() : store::system_message()));
  }
}

void safe_folder::fail(const std::string& name, const std::string& cause) const {
  throw error(fmt::format("cannot write {} in {}: {}", formats::in_quotes(name),
                          formats::printable(path_.native()), cause));
}

descriptor safe_folder::enter(const std::string& name, const std::string& wanted) const {
  if (!is_safe_name(wanted)) fail(wanted, "that name would leave the folder");
  descriptor folder(::fcntl(root_.get(), F_DUPFD_CLOEXEC, 0));
  for (const auto& component : fs::path(name)) {
    const bool exists = ::mkdirat(folder.get(), component.c_str(), 0777) == 0 || errno == EEXIST;
    descriptor next(exists ? ::openat(folder.get(), component.c_str(),
                                      O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
                           : -1);
    if (!next) {
      fail(
          wanted,
          errno == ENOTDIR || errno == ELOOP
              ? formats::in_quotes(component.native()) +
                    " is a link or a file, not a folder; move it away, or fetch --to another folder"
              : store::system_message());
    }
    folder = std::move(next);
  }
  return folder;
}

void safe_folder::make_folder(const std::string& name) const {
  static_cast<void>(enter(name, name));
}

bool safe_folder::write(const store::file_entry& file, bool resume,
                        const std::function<bool(const descriptor&)>& fill) const {
  const fs::path name = file.name;
  const auto folder = enter(name.parent_path(), file.name);
  std::string draft;
  const auto open = [&](const std::string& mark) {
    draft = fmt::format(".faust-{}.part", mark);
    return descriptor(::openat(folder.get(), draft.c_str(),
                               O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC,
                               static_cast<mode_t>(file.mode & 0777) | 0600U));
  };
  auto target = resume ? open(file.digest.substr(0, 24)) : descriptor();
  resume = target && ::flock(target.get(), LOCK_EX | LOCK_NB) == 0 &&
           ::faccessat(folder.get(), draft.c_str(), F_OK, 0) == 0;
  if (!resume) target = open(std::to_string(store::random_token()));
  if (!target) fail(file.name, store::system_message());

  const auto discard = [&] { ::unlinkat(folder.get(), draft.c_str(), 0); };
  try {
    if (!fill(target)) {
      discard();
      return false;
    }
  } catch (...) {
    if (!resume || ::lseek(target.get(), 0, SEEK_END) == 0) discard();
    throw;
  }
  if (::renameat(folder.get(), draft.c_str(), folder.get(), name.filename().c_str()) != 0) {
    const auto cause = store::system_message();
    discard();
    fail(file.name, cause);
  }
  return true;
}

bool safe_folder::holds(const store::file_entry& file) const {
  found_file there{file, {}};
  there.path = path_ / file.name;
  if (!is_safe_name(file.name) || ::stat(there.path.c_str(), &there.status) != 0 ||
      !S_ISREG(there.status.st_mode) || there.status.st_size != file.size ||
      ::access(there.path.c_str(), R_OK) != 0)
    return false;
  take_digest(there);
  return there.digest == file.digest;
}

void copy_content(const descriptor& from, const descriptor& to) {
  constexpr std::size_t step = std::size_t{64} << 20U;
  if (::ioctl(to.get(), FICLONE, from.get()) == 0) return;
  off_t at = 0;
  ssize_t copied = 0;
  while ((copied = ::copy_file_range(from.get(), &at, to.get(), nullptr, step, 0)) > 0) continue;
  // Between two file systems, only this one works.
  while (copied != 0 && (copied = ::sendfile(to.get(), from.get(), &at, step)) > 0) continue;
  if (copied < 0) throw cannot_keep(store::system_message());
}

void remove_tree(const fs::path& folder) {
  std::error_code problem;
  if (::rmdir(folder.c_str()) == 0 || errno == ENOENT) return;
  fs::remove_all(folder, problem);
  if (!problem) return;
  std::error_code ignored;
  fs::permissions(folder, fs::perms::owner_all, ignored);
  for (fs::recursive_directory_iterator each(folder, problem), end; !problem && each != end;
       each.increment(problem)) {
    if (!each->is_symlink(ignored) && each->is_directory(ignored))
      fs::permissions(*each, fs::perms::owner_all, ignored);
  }
  fs::remove_all(folder, ignored);
}

}  // namespace faust::data
