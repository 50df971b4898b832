#pragma once

#include <faust/file_info.hpp>
#include <memory>
#include <string_view>

namespace faust {

struct write_options {
  /// With 0, as many as the file that it replaces has, or else three.
  int replicas = 0;
  std::int64_t chunk_size = 64'000'000;
  /// Refuse to replace a file.
  bool must_be_new = false;
};

/// A file that no one sees until close(). It holds the lease on its path, so no other can write
/// there. Destroying it unclosed leaves all as it was. For one thread at a time.
class file_writer {
 public:
  file_writer(file_writer&& other) noexcept;
  file_writer& operator=(file_writer&& other) noexcept;
  ~file_writer();

  void write(std::string_view bytes);
  /// Waits for the copies, and puts the file in place of any other. With too few hosts, the result
  /// has fewer `copies` than `replicas`; the rest are made when hosts come.
  file_info close();

 private:
  friend class file_system;
  struct contents;
  explicit file_writer(std::unique_ptr<contents> opened);
  std::unique_ptr<contents> contents_;
};

/// A file as it was when it was opened, whatever becomes of it. All that it returns has been
/// checked. For one thread at a time.
class file_reader {
 public:
  file_reader(file_reader&& other) noexcept;
  file_reader& operator=(file_reader&& other) noexcept;
  ~file_reader();

  [[nodiscard]] std::int64_t size() const;
  /// Shorter only at the file's end. Throws error, naming the hosts, if a part has no live copy.
  std::string read(std::int64_t start, std::int64_t most);
  /// Whether its path still has these very contents.
  [[nodiscard]] bool is_current() const;

 private:
  friend class file_system;
  struct contents;
  explicit file_reader(std::unique_ptr<contents> opened);
  std::unique_ptr<contents> contents_;
};

/// The store's replicated files, for an application, a job or a function, and any thread. A path
/// may begin with "fs:". Folders are made as they are needed. Each change is made whole or not at
/// all. A path that is not there throws not_found, and a refusal invalid_input.
class file_system {
 public:  // NOLINTBEGIN(modernize-use-nodiscard)
  [[nodiscard]] file_writer create(const std::string& path,
                                   const write_options& options = {}) const;
  [[nodiscard]] file_reader open(const std::string& path) const;
  file_info write(const std::string& path, std::string_view content,
                  const write_options& options = {}) const;
  [[nodiscard]] std::string read(const std::string& path) const;

  /// A local file, or all that is in a local folder. Returns what it made.
  std::vector<file_info> put(const std::string& local, const std::string& path,
                             const write_options& options = {}) const;
  /// A file to that name, or all that is in a folder into that folder.
  void get(const std::string& path, const std::string& local) const;

  /// Adds the record in one piece and once, whoever else appends. Returns where it begins.
  /// `replicas` is for a file that is not there yet.
  std::int64_t append(const std::string& path, std::string_view record, int replicas = 0) const;

  [[nodiscard]] bool exists(const std::string& path) const;
  [[nodiscard]] file_info info(const std::string& path) const;
  /// What is in a folder, in the order of the paths' bytes; for a file, that file.
  [[nodiscard]] std::vector<file_info> list(const std::string& path, bool recursive = false) const;

  void make_folder(const std::string& path) const;
  /// A file may take another's place.
  void rename(const std::string& from, const std::string& to) const;
  /// A copy of a file or a folder as it is now, which shares its chunks.
  void snapshot(const std::string& from, const std::string& to) const;
  void remove(const std::string& path, bool recursive = false) const;

  /// Of a file, or of all that are in a folder now.
  void set_replicas(const std::string& path, int replicas) const;
  /// Has the hosts read through their copies, and waits until damaged ones are replaced.
  /// Returns the files as they are then.
  std::vector<file_info> check(const std::string& path) const;

  void set_owner(const std::string& folder, const std::string& user) const;
  /// "*" is any user. With none, the folders above decide again.
  void set_access(const std::string& folder, const std::string& user,
                  std::optional<file_access> right) const;
  /// For the sizes of all files below it, whatever their copies.
  void set_quota(const std::string& folder, std::optional<std::int64_t> bytes) const;
};  // NOLINTEND(modernize-use-nodiscard)

}  // namespace faust
