#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "advert/descriptor.hpp"
#include "agents/mpi/gang.hpp"

namespace faust::agent::mpi {

inline constexpr const char* for_files = "/tmp";
inline constexpr const char* for_shared_memory = "/dev/shm";

/// Each member's folder is this, followed by its rank.
std::string folder_stem(const gang& of, const char* place = for_files);

/// A private folder that goes with its owner. What a killed owner leaves, a later one removes.
class folder {
 public:
  folder(const gang& of, const char* place);
  folder(const folder&) = delete;
  folder& operator=(const folder&) = delete;
  ~folder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  store::descriptor lock_;
};

/// A named pipe, held open at both ends, by which a shell script and this process exchange lines.
class fifo {
 public:
  explicit fifo(const std::filesystem::path& path);

  [[nodiscard]] int fd() const { return pipe_.get(); }
  void send(const std::string& line) const;
  /// The lines that have come. Does not wait.
  [[nodiscard]] std::vector<std::string> take() const;

 private:
  store::descriptor pipe_;
};

}  // namespace faust::agent::mpi
