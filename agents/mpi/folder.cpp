#include "agents/mpi/folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <faust/error.hpp>
#include <sstream>

#include "advert/digest.hpp"

namespace faust::agent::mpi {
namespace {

namespace fs = std::filesystem;
using store::descriptor;

constexpr std::string_view prefix = "faust-mpi-";

bool is_abandoned(const fs::path& path) {
  const auto lock = descriptor::open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  struct stat status {};
  // A new one may not be locked yet.
  return lock && ::fstat(lock.get(), &status) == 0 && status.st_uid == ::geteuid() &&
         status.st_mtime < std::time(nullptr) - 60 && ::flock(lock.get(), LOCK_EX | LOCK_NB) == 0;
}

void remove_abandoned(const char* place) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(place, ignored)) {
    if (entry.path().filename().native().starts_with(prefix) && is_abandoned(entry))
      fs::remove_all(entry, ignored);
  }
}

}  // namespace

std::string folder_stem(const gang& of, const char* place) {
  return fmt::format("{}/{}{:.16}.", place, prefix, store::digest_of("folder " + of.key));
}

folder::folder(const gang& of, const char* place)
    : path_(folder_stem(of, place) + std::to_string(of.rank)) {
  if (of.first_at(of.addresses[of.rank]) == of.rank) remove_abandoned(place);
  if (::mkdir(path_.c_str(), 0700) != 0) {
    throw error(fmt::format("{} cannot make {}: {}", of.name_of(of.rank), path_.native(),
                            store::system_message()));
  }
  lock_ = descriptor::open(path_, O_RDONLY | O_DIRECTORY);
  ::flock(lock_.get(), LOCK_SH);
}

folder::~folder() {
  // Open MPI may be removing its part at the same time, which makes a pass stop early.
  std::error_code problem;
  for (int pass = 0; pass < 5; ++pass) {
    fs::remove_all(path_, problem);
    if (!problem) break;
  }
}

fifo::fifo(const fs::path& path) {
  if (::mkfifo(path.c_str(), 0600) == 0) pipe_ = descriptor::open(path, O_RDWR | O_NONBLOCK);
  if (!pipe_)
    throw error(fmt::format("cannot make {}: {}", path.native(), store::system_message()));
}

void fifo::send(const std::string& line) const { static_cast<void>(pipe_.write(line + "\n")); }

std::vector<std::string> fifo::take() const {
  std::vector<std::string> lines;
  std::istringstream text(pipe_.read_to_end());
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  return lines;
}

}  // namespace faust::agent::mpi
