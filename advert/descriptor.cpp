#include "advert/descriptor.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <faust/error.hpp>
#include <system_error>

namespace faust::store {

descriptor descriptor::open(const std::filesystem::path& path, int flags, mode_t mode) {
  return descriptor(::open(path.c_str(), flags | O_CLOEXEC, mode));
}

std::pair<descriptor, descriptor> descriptor::pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw error("cannot make a pipe: " + system_message());
  return {descriptor(ends[0]), descriptor(ends[1])};
}

void descriptor::close() {
  if (fd_ >= 0) ::close(std::exchange(fd_, -1));
}

std::size_t descriptor::write(std::string_view bytes) const {
  std::size_t written = 0;
  while (written < bytes.size()) {
    const ssize_t n = ::write(fd_, bytes.data() + written, bytes.size() - written);
    if (n < 0 && errno == EINTR) continue;
    if (n <= 0) break;
    written += static_cast<std::size_t>(n);
  }
  return written;
}

std::string descriptor::read_to_end() const {
  std::string content;
  std::array<char, 16384> buffer;
  for (;;) {
    const ssize_t n = ::read(fd_, buffer.data(), buffer.size());
    if (n < 0 && errno == EINTR) continue;
    if (n <= 0) return content;
    content.append(buffer.data(), static_cast<std::size_t>(n));
  }
}

std::string descriptor::read_at(off_t start, std::size_t most) const {
  std::string content(most, '\0');
  const ssize_t n = ::pread(fd_, content.data(), most, start);
  content.resize(n > 0 ? static_cast<std::size_t>(n) : 0);
  return content;
}

std::string system_message() { return system_message(errno); }
std::string system_message(int code) { return std::generic_category().message(code); }

std::optional<std::string> read_file(const std::filesystem::path& path) {
  const auto file = descriptor::open(path, O_RDONLY);
  if (!file) return std::nullopt;
  return file.read_to_end();
}

void write_file(const std::filesystem::path& path, std::string_view content) {
  const std::string draft = path.string() + ".draft" + std::to_string(::gettid());
  const auto file = descriptor::open(draft, O_WRONLY | O_CREAT | O_TRUNC);
  if (!file || file.write(content) != content.size() || ::fsync(file.get()) != 0 ||
      ::rename(draft.c_str(), path.c_str()) != 0) {
    const std::string cause = system_message();
    ::unlink(draft.c_str());
    throw error("cannot write " + path.string() + ": " + cause);
  }
  ::fsync(descriptor::open(path.parent_path(), O_RDONLY | O_DIRECTORY).get());
}

void make_private_folder(const std::filesystem::path& path) {
  std::filesystem::path prefix;
  for (const auto& component : path) {
    prefix /= component;
    std::error_code ignored;
    if (::mkdir(prefix.c_str(), 0700) == 0) continue;
    const std::string cause = system_message();
    if (!std::filesystem::is_directory(prefix, ignored)) {
      throw store_unreachable("cannot make the folder " + prefix.string() + ": " + cause +
                              "; set FAUST_HOME to a folder that you can write");
    }
  }
}

}  // namespace faust::store
