#include "agents/output_files.hpp"

#include <set>

namespace faust::agent {

namespace fs = std::filesystem;

void remove_outputs(const fs::path& agent_folder, const std::vector<std::string>& files) {
  std::error_code already_gone;
  for (const fs::path file : files) {
    if (file.parent_path() == agent_folder / "output") fs::remove(file, already_gone);
  }
}

void remove_outputs_of(const fs::path& agent_folder, const std::vector<store::job_id>& jobs) {
  if (jobs.empty()) return;
  const std::set<store::job_id> purged(jobs.begin(), jobs.end());
  std::error_code already_gone;
  for (const auto& entry : fs::directory_iterator(agent_folder / "output", already_gone)) {
    if (purged.contains(std::strtoll(entry.path().filename().c_str(), nullptr, 10)))
      fs::remove(entry, already_gone);
  }
}

}  // namespace faust::agent
