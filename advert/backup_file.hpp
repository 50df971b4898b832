#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "advert/descriptor.hpp"

struct gzFile_s;

// A backup is lines of text in gzip. docs/store.md has their order.
namespace faust::store {

/// The file appears, for its owner alone, once it is whole.
class backup_writer {
 public:
  /// Refuses to replace a file that is no backup.
  explicit backup_writer(std::filesystem::path file);
  backup_writer(const backup_writer&) = delete;
  backup_writer& operator=(const backup_writer&) = delete;
  ~backup_writer();

  void write(std::string_view text);
  void finish();

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path file_;
  std::filesystem::path draft_;
  descriptor target_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> packer_;
};

/// Failures are invalid_input.
class backup_reader {
 public:
  explicit backup_reader(std::filesystem::path file);

  /// What follows `word` on the next line, which is left there if it begins otherwise.
  std::optional<std::string> take(std::string_view word);
  std::string expect(std::string_view word);
  /// Some of a table's rows; empty after the last.
  std::string_view more_rows();
  void expect_end();
  [[noreturn]] void fail(const std::string& cause) const;

 private:
  std::string_view next_piece();

  std::filesystem::path file_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> unpacker_;
  std::string buffer_ = std::string(std::size_t{1} << 16U, '\0');
  std::optional<std::string> ahead_;
  bool is_at_line_ = true;
};

}  // namespace faust::store
