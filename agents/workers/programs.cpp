#include "agents/workers/programs.hpp"

#include <fmt/core.h>

#include <thread>

#include "advert/submission.hpp"
#include "agents/execute/porter.hpp"
#include "framework/data/file_names.hpp"
#include "framework/data/gather.hpp"
#include "framework/deploy/programs.hpp"
#include "framework/function/program.hpp"

namespace faust::agent {
namespace {

namespace fs = std::filesystem;

// The loader takes this name, because a process is named after the file that was run. It would take
// a colon or a dollar in a real path for syntax, but not one in $ORIGIN.
constexpr const char* loader_name = "lib/faust-worker";
constexpr std::string_view dynamic_starter =
    R"(exec "${0%/*}/lib/faust-worker" --inhibit-rpath '' --library-path '$ORIGIN/lib' "${0%/*}/program" "$@"
)";
constexpr std::string_view static_starter = R"(exec "${0%/*}/program" "$@"
)";

struct program_file : store::file_entry {
  fs::path usual_place;  // if it came with the submitter's system
};

program_file placed(const store::file_entry& listed) {
  program_file file{listed, {}};
  const bool is_loader = file.name.ends_with(function::loader_mark);
  if (is_loader) file.name.resize(file.name.size() - function::loader_mark.size());
  if (file.name.starts_with(store::system_prefix)) {
    file.usual_place = file.name.substr(store::system_prefix.size());
    file.name = std::string(function::own_libraries) + file.usual_place.filename().native();
  }
  if (is_loader) file.name = loader_name;
  return file;
}

bool has_content_of(const fs::path& path, const store::file_entry& wanted,
                    const fs::path& digests) {
  data::found_file own{{"", 0, wanted.size, "", path, std::nullopt}, {}};
  if (::stat(path.c_str(), &own.status) != 0 || own.status.st_size != wanted.size) return false;
  try {
    data::take_digest(own, wanted.size >= function::worth_remembering ? digests : "");
  } catch (const error&) {
    return false;
  }
  return own.digest == wanted.digest;
}

// An agent that came over SSH has brought most of what FAUST's own library needs.
std::optional<fs::path> own_copy_of(const program_file& file, const fs::path& digests) {
  static const auto agents = function::files_of_this_process().libraries;
  if (file.usual_place.empty()) return std::nullopt;
  std::error_code unknown;
  const auto in_agent = agents.find(file.usual_place.filename());
  const fs::path brought = file.name == loader_name   ? fs::read_symlink("/proc/self/exe", unknown)
                           : in_agent != agents.end() ? fs::path(in_agent->second)
                                                      : fs::path();
  for (const auto& path : {file.usual_place, brought}) {
    if (has_content_of(path, file, digests)) return path;
  }
  return std::nullopt;
}

void place_all(depot& files, const fs::path& folder,
               const std::vector<const store::file_entry*>& wanted,
               const std::function<void(const store::file_entry&, const data::no_copy&)>& on_loss) {
  task_files errand;
  errand.folder = folder;
  errand.in_place = false;
  porter carrier(files, errand);
  auto absent = wanted;
  std::erase_if(absent, [&](const auto* file) { return carrier.place_at_hand(*file); });
  carrier.fetch(absent,
                [&](std::size_t n, const data::no_copy& lost) { on_loss(*absent[n], lost); });
}

}  // namespace

void unpack_program(depot& files, std::int64_t listing, const fs::path& folder) {
  const file_cache::turn mine(files.cache(), folder);
  if (fs::exists(folder / program_starter)) return;
  data::remove_tree(folder);
  store::make_private_folder(folder / function::own_libraries);
  std::vector<program_file> all;
  for (const auto listed = files.listing(listing); const auto& file : *listed)
    all.push_back(placed(file));
  std::vector<const store::file_entry*> lacking;
  for (const auto& file : all) {
    if (!data::is_safe_name(file.name)) throw error("its program has a file with a bad name");
    const auto own = own_copy_of(file, files.cache().folder().parent_path() / "digests");
    own ? fs::create_symlink(*own, folder / file.name) : lacking.push_back(&file);
  }
  place_all(files, folder, lacking, [&](const store::file_entry& file, const data::no_copy& lost) {
    // The submitter's system may have been updated since, and this host's with it.
    const auto& usual = static_cast<const program_file&>(file).usual_place;
    if (usual.empty() || !fs::exists(usual))
      throw error(fmt::format("cannot get {} of its program: {}", file.name, lost.what()));
    fs::create_symlink(usual, folder / file.name);
  });
  const auto starter = deploy::faithful_script_head().append(
      fs::exists(folder / loader_name) ? dynamic_starter : static_starter);
  data::safe_folder(folder).write(
      {program_starter, 0700, std::ssize(starter), "-", "", std::nullopt}, false,
      [&](const store::descriptor& target) {
        if (target.write(starter) < starter.size())
          throw error("cannot write in " + folder.string() + ": " + store::system_message());
        return true;
      });
}

std::string fetch_value(depot& files, const store::file_entry& value, const fs::path& folder) {
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(500))) {
    try {
      place_all(files, folder, {&value},
                [](const auto&, const data::no_copy& lost) { throw lost; });
      return "";
    } catch (const store_unreachable&) {
      if (!fs::exists(folder)) return "its worker is gone";
    } catch (const std::exception& problem) {
      return problem.what();
    }
  }
}

}  // namespace faust::agent
