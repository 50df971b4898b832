#include "agents/output_files.hpp"

#include <fcntl.h>

#include <set>

#include "advert/descriptor.hpp"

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

store::call fill_parcel(const store::parcel_request& request) {
  constexpr std::size_t parcel_size = std::size_t{1} << 20U;
  const auto file = store::descriptor::open(request.file, O_RDONLY | O_NONBLOCK);
  if (!file) return store::fill_parcel_call(request.id, std::nullopt, store::system_message());
  return store::fill_parcel_call(request.id, file.read_at(request.start, parcel_size),
                                 std::nullopt);
}

}  // namespace faust::agent
