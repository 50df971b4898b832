#include "agents/batch/dossier.hpp"

#include <fcntl.h>

#include "advert/bytes.hpp"
#include "advert/descriptor.hpp"
#include "framework/deploy/local_agent.hpp"
#include "framework/deploy/programs.hpp"
#include "framework/formats/text.hpp"
#include "hostfiles/host_file.hpp"

namespace faust::agent {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code absent;
  const fs::directory_iterator first(folder, absent);
  return {begin(first), end(first)};
}

}  // namespace

dossier dossier::of(const fs::path& head_folder, std::int64_t allocation) {
  return dossier(head_folder / deploy::allocations_folder / std::to_string(allocation));
}

std::vector<dossier> dossier::all_of(const fs::path& head_folder) {
  const auto folders = entries_of(head_folder / deploy::allocations_folder);
  return std::vector<dossier>(folders.begin(), folders.end());
}

void dossier::write(const node_terms& terms, const std::string& launch_code,
                    const hostfiles::host& description) const {
  using std::to_string;
  store::make_private_folder(folder_ / "nodes");
  store::write_file(
      folder_ / "terms",
      store::pack({to_string(terms.allocation), terms.pool, terms.system, terms.tag, terms.home,
                   to_string(terms.usable), to_string(terms.grace), to_string(terms.patience),
                   to_string(terms.most_cores), to_string(terms.memory)}));
  store::write_file(folder_ / deploy::description_file,
                    hostfiles::to_xml({{description}, {}, {}, {}}));
  store::write_file(script(), deploy::faithful_script_head() + launch_code);
}

std::optional<node_terms> dossier::terms() const {
  const auto parts = store::unpack(store::read_file(folder_ / "terms").value_or(""));
  if (parts.size() < 10) return std::nullopt;
  return node_terms{std::stoll(parts[0]),
                    parts[1],
                    parts[2],
                    parts[3],
                    parts[4],
                    std::stod(parts[5]),
                    std::stod(parts[6]),
                    std::stod(parts[7]),
                    std::stoi(parts[8]),
                    std::stoll(parts[9])};
}

hostfiles::host dossier::description() const {
  return hostfiles::read_host_file(folder_ / deploy::description_file).hosts.at(0);
}

std::vector<fs::path> dossier::node_folders() const { return entries_of(folder_ / "nodes"); }

std::string dossier::last_words() const {
  constexpr std::uintmax_t most_read = 4096;
  constexpr std::size_t most_lines = 3;
  std::error_code absent;
  const auto size = fs::file_size(output(), absent);
  if (absent) return "";
  const auto end = store::descriptor::open(output(), O_RDONLY)
                       .read_at(static_cast<off_t>(size - std::min(size, most_read)), most_read);
  std::vector<std::string> lines;
  for (const auto line : formats::split(end, '\n')) {
    if (!formats::trimmed(line).empty())
      lines.push_back(formats::printable(formats::trimmed(line), 300));
    if (lines.size() > most_lines) lines.erase(lines.begin());
  }
  return formats::joined(lines, "; ");
}

}  // namespace faust::agent
