#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "hostfiles/description.hpp"

namespace faust::agent {

/// What a head tells the nodes of an allocation. Times are seconds.
struct node_terms {
  std::int64_t allocation = 0;
  std::string pool;
  std::string system;
  std::string tag;
  std::string home;         // FAUST_HOME on the head
  double usable = 0;        // for tasks
  double grace = 0;         // between SIGTERM and SIGKILL
  double patience = 0;      // with no task and no store
  int most_cores = 0;       // 0 for all that it is granted
  std::int64_t memory = 0;  // of a whole node, as the batch system counts it; 0 if unknown
};

/// An allocation's folder, below its head's, from its submission until it has been settled. The
/// nodes see it, and keep their own folders in it.
class dossier {
 public:
  static constexpr const char* glide_in_flag = "--glide-in";

  explicit dossier(std::filesystem::path folder) : folder_(std::move(folder)) {}
  static dossier of(const std::filesystem::path& head_folder, std::int64_t allocation);
  static std::vector<dossier> all_of(const std::filesystem::path& head_folder);

  /// `launch_code` is for the batch system to run, and the description for each node to start from.
  void write(const node_terms& terms, const std::string& launch_code,
             const hostfiles::host& description) const;
  [[nodiscard]] std::optional<node_terms> terms() const;
  [[nodiscard]] hostfiles::host description() const;

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] std::filesystem::path head_folder() const {
    return folder_.parent_path().parent_path();
  }
  [[nodiscard]] std::filesystem::path script() const { return folder_ / "job.sh"; }
  [[nodiscard]] std::filesystem::path output() const { return folder_ / "output"; }
  [[nodiscard]] std::filesystem::path node_folder(const std::string& node) const {
    return folder_ / "nodes" / node;
  }
  [[nodiscard]] std::vector<std::filesystem::path> node_folders() const;
  /// The last lines of its output, on one line.
  [[nodiscard]] std::string last_words() const;

 private:
  std::filesystem::path folder_;
};

}  // namespace faust::agent
