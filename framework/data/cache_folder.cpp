#include "framework/data/cache_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "advert/connection.hpp"

namespace faust::data {
namespace {

namespace fs = std::filesystem;
using store::descriptor;

fs::path new_name_in(const fs::path& cache, const char* extension) {
  return cache / (std::to_string(store::random_token()) + extension);
}

// Some file systems have no hard links.
bool link_or_copy(const fs::path& from, const fs::path& to) {
  std::error_code problem;
  return ::link(from.c_str(), to.c_str()) == 0 || fs::copy_file(from, to, problem);
}

}  // namespace

cache_draft::cache_draft(const fs::path& cache)
    : path_(new_name_in(cache, ".draft")),
      file_(descriptor::open(path_, O_RDWR | O_CREAT | O_EXCL)) {
  if (file_) ::flock(file_.get(), LOCK_EX);
}

cache_draft::~cache_draft() { ::unlink(path_.c_str()); }

bool cache_draft::offer(const std::string& digest) const {
  const auto second = new_name_in(path_.parent_path(), ".part");
  const bool is_there = link_or_copy(path_, second) &&
                        ::utimensat(AT_FDCWD, second.c_str(), sealed_times.data(), 0) == 0 &&
                        ::rename(second.c_str(), (path_.parent_path() / digest).c_str()) == 0;
  const int cause = errno;
  // A rename onto the same file leaves both names.
  ::unlink(second.c_str());
  errno = cause;
  return is_there;
}

// An empty one may be about to be locked.
bool is_abandoned_draft(const fs::path& file) {
  if (file.extension() != ".draft") return false;
  const auto opened = descriptor::open(file, O_RDWR);
  return ::lseek(opened.get(), 0, SEEK_END) > 0 && ::flock(opened.get(), LOCK_EX | LOCK_NB) == 0;
}

bool flush_to_disk(const descriptor& file, const fs::path& folder) {
  return ::fsync(file.get()) == 0 &&
         (::fsync(descriptor::open(folder, O_RDONLY).get()) == 0 || errno == EINVAL);
}

}  // namespace faust::data
