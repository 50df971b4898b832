#include "framework/data/cache_folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "advert/connection.hpp"
#include "advert/descriptor.hpp"

namespace faust::data {
namespace {

namespace fs = std::filesystem;
using store::descriptor;

// Some file systems have no hard links.
bool link_or_copy(const fs::path& from, const fs::path& to) {
  std::error_code problem;
  return ::link(from.c_str(), to.c_str()) == 0 || fs::copy_file(from, to, problem);
}

}  // namespace

fs::path new_cache_draft(const fs::path& cache) {
  return cache / (std::to_string(store::random_token()) + ".part");
}

bool offer_to_cache(const fs::path& draft, const std::string& digest) {
  const std::array<timespec, 2> times{{{0, UTIME_OMIT}, {cache_seal, 0}}};
  const auto second = new_cache_draft(draft.parent_path());
  const bool is_there = link_or_copy(draft, second) &&
                        ::utimensat(AT_FDCWD, second.c_str(), times.data(), 0) == 0 &&
                        ::rename(second.c_str(), (draft.parent_path() / digest).c_str()) == 0;
  const int cause = errno;
  // A rename onto the same file leaves both names.
  ::unlink(second.c_str());
  errno = cause;
  return is_there;
}

bool flush_to_disk(const fs::path& file) {
  return ::fsync(descriptor::open(file, O_RDONLY).get()) == 0 &&
         (::fsync(descriptor::open(file.parent_path(), O_RDONLY).get()) == 0 || errno == EINVAL);
}

}  // namespace faust::data
