#include "framework/deploy/bundle/bundle.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <faust/error.hpp>
#include <optional>

#include "advert/process.hpp"
#include "framework/deploy/bundle/cache.hpp"
#include "framework/deploy/local_agent.hpp"
#include "framework/formats/text.hpp"

namespace faust::deploy {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view repository_suffix = ".tar.gz";

std::vector<fs::path> repository_folders() {
  std::vector<fs::path> folders;
  const std::string listed = store::environment_variable("FAUST_AGENTS").value_or("");
  for (const auto folder : formats::split(listed, ':')) {
    if (!folder.empty()) folders.push_back(fs::absolute(folder));
  }
  if (const auto data = store::environment_variable("XDG_DATA_HOME")) {
    folders.push_back(fs::path(*data) / "faust/agents");
  } else if (const auto home = store::environment_variable("HOME")) {
    folders.push_back(fs::path(*home) / ".local/share/faust/agents");
  }
  folders.push_back(
      (find_agent_program().parent_path() / "../share/faust/agents").lexically_normal());
  return folders;
}

// The name goes to a host's shell, and becomes a folder there.
bool is_bundle_file(std::string_view file, const std::string& prefix) {
  return file.starts_with(prefix) && file.ends_with(repository_suffix) &&
         file.find_first_not_of("0123456789abcdef", prefix.size()) ==
             file.size() - repository_suffix.size();
}

std::optional<fs::path> newest_in(const fs::path& folder, const std::string& prefix) {
  std::optional<fs::path> newest;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder, absent)) {
    if (is_bundle_file(entry.path().filename().native(), prefix) && entry.is_regular_file(absent) &&
        (!newest || entry.last_write_time(absent) > fs::last_write_time(*newest, absent))) {
      newest = entry.path();
    }
  }
  return newest;
}

open_bundle open_foreign(bundle::kind what, const std::string& architecture) {
  const std::string prefix = name_prefix(what, architecture);
  const auto folders = repository_folders();
  for (const auto& folder : folders) {
    const auto file = newest_in(folder, prefix);
    if (!file) continue;
    auto content = store::descriptor::open(*file, O_RDONLY);
    if (!content)
      throw error(fmt::format("cannot read {}: {}", file->string(), store::system_message()));
    return {{file->stem().stem(), *file}, packing::gzip, std::move(content)};
  }
  throw error(fmt::format(
      "there is no {} for {}, and this machine is {}; build FAUST {} on such a machine, run `faust "
      "host bundle` there, and put its file {}*{} in {}",
      what == bundle::kind::agent ? "agent" : "PostgreSQL", formats::printable(architecture, 40),
      own_architecture(), FAUST_VERSION, formats::printable(prefix, 60), repository_suffix,
      folders.front().string()));
}

}  // namespace

open_bundle open_packed(bundle::kind what, const std::string& architecture, const fs::path& home,
                        packing wanted) {
  if (architecture != own_architecture()) return open_foreign(what, architecture);
  const auto chosen = store::environment_variable("FAUST_BUNDLE_CACHE");
  return open_cached(what, fs::absolute(chosen ? fs::path(*chosen) : home / "bundles"), wanted);
}

bundle find_bundle(bundle::kind what, const std::string& architecture, const fs::path& home) {
  const auto found = open_packed(what, architecture, home, packing::gzip);
  return {found.name, found.file};
}

}  // namespace faust::deploy
