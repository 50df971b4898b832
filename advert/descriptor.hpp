#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace faust::store {

/// Owns a file descriptor.
class descriptor {
 public:
  descriptor() = default;
  explicit descriptor(int fd) : fd_(fd) {}
  descriptor(descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  descriptor& operator=(descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  descriptor(const descriptor&) = delete;
  descriptor& operator=(const descriptor&) = delete;
  ~descriptor() { close(); }

  /// Opens close-on-exec, and private if it creates. On failure the result is empty and errno set.
  static descriptor open(const std::filesystem::path& path, int flags, mode_t mode = 0600);
  /// The reading and the writing end, close-on-exec.
  static std::pair<descriptor, descriptor> pipe();

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  void close();

  /// Returns how many bytes were written before an error, if there was one.
  [[nodiscard]] std::size_t write(std::string_view bytes) const;
  [[nodiscard]] std::string read_to_end() const;
  [[nodiscard]] std::string read_at(off_t start, std::size_t most) const;

 private:
  int fd_ = -1;
};

/// The text for errno.
std::string system_message();
std::string system_message(int code);

std::optional<std::string> read_file(const std::filesystem::path& path);
/// Replaces the file all at once, and flushes it to disk.
void write_file(const std::filesystem::path& path, std::string_view content);
/// Makes the folder, and any missing above it, for its owner alone.
void make_private_folder(const std::filesystem::path& path);

}  // namespace faust::store
