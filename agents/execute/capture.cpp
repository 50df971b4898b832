#include "agents/execute/capture.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <array>
#include <faust/error.hpp>

#include "framework/formats/text.hpp"

namespace faust::agent {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t check_disk_every = std::int64_t{16} << 20U;
constexpr std::size_t kept_of_user_file = 1024;

// The store is often on the same disk, and must not be starved by a log.
bool has_room(int fd) {
  struct statvfs disk {};
  if (::fstatvfs(fd, &disk) != 0 || disk.f_blocks == 0) return true;
  return disk.f_bavail * disk.f_frsize >
         std::min<std::uint64_t>(std::uint64_t{1} << 30U, disk.f_blocks * disk.f_frsize / 10);
}

store::stream end_of_file(const std::string& path) {
  struct stat status {};
  const auto file = store::descriptor::open(path, O_RDONLY | O_NONBLOCK);
  if (::fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return {status.st_size,
          file.read_at(std::max<off_t>(status.st_size - off_t{kept_of_user_file}, 0),
                       kept_of_user_file),
          path, status.st_size};
}

}  // namespace

capture::capture(std::string spill_file, const std::string& user_file, bool appends)
    : spill_file_(std::move(spill_file)) {
  if (user_file.empty() || user_file == "/dev/stdout" || user_file == "/dev/stderr") {
    std::tie(read_end_, write_end_) = store::descriptor::pipe();
    ::fcntl(read_end(), F_SETFL, O_NONBLOCK);
    return;
  }
  std::error_code left_to_open;
  user_file_ = fs::absolute(user_file, left_to_open);
  fs::create_directories(fs::path(user_file_).parent_path(), left_to_open);
  // Appending lets both streams share a file. Not blocking keeps a FIFO from hanging the shepherd.
  write_end_ = store::descriptor::open(
      user_file, O_WRONLY | O_CREAT | (appends ? 0 : O_TRUNC) | O_APPEND | O_NONBLOCK, 0666);
  if (!write_end_)
    throw error("cannot write " + formats::in_quotes(user_file) + ": " + store::system_message());
  ::fcntl(write_end(), F_SETFL, O_APPEND);
}

void capture::spill(std::string_view bytes) {
  if (disk_is_full_ || bytes.empty()) return;
  if (!spilled_) {
    ::unlink(spill_file_.c_str());
    spilled_ = store::descriptor::open(spill_file_, O_WRONLY | O_CREAT | O_EXCL);
  }
  const bool due = stream_.file_size == 0 ||
                   stream_.file_size % check_disk_every + std::ssize(bytes) >= check_disk_every;
  const std::size_t written =
      spilled_ && (!due || has_room(spilled_.get())) ? spilled_.write(bytes) : 0;
  stream_.file_size += static_cast<std::int64_t>(written);
  disk_is_full_ = written < bytes.size();
}

bool capture::read() {
  if (!read_end_) return false;
  std::array<char, 65536> buffer;
  const ssize_t got = ::read(read_end(), buffer.data(), buffer.size());
  if (got == 0) read_end_.close();
  if (got <= 0) return false;

  const std::string_view bytes(buffer.data(), static_cast<std::size_t>(got));
  if (stream_.tail.size() + bytes.size() > stored_output) publish();
  if (published_) spill(bytes);
  stream_.size += got;
  stream_.tail += bytes;
  if (stream_.tail.size() > 4 * stored_output)
    stream_.tail.erase(0, stream_.tail.size() - stored_output);
  return true;
}

void capture::publish() {
  if (std::exchange(published_, true)) return;
  std::error_code only_for_followers;
  if (!user_file_.empty() && fs::is_regular_file(user_file_, only_for_followers))
    fs::create_symlink(user_file_, spill_file_, only_for_followers);
  spill(stream_.tail);
}

store::stream capture::finish() {
  // Bounded, because a process that could not be killed may still be writing.
  for (int reads = 0; reads < 64 && read();) ++reads;
  if (stream_.size > std::int64_t{stored_output}) {
    stream_.tail.erase(0, stream_.tail.size() - stored_output);
    stream_.file = spill_file_;
  } else if (published_) {
    ::unlink(spill_file_.c_str());
  }
  return user_file_.empty() ? std::move(stream_) : end_of_file(user_file_);
}

}  // namespace faust::agent
