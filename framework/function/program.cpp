#include "framework/function/program.hpp"

#include <link.h>
#include <sys/auxv.h>

#include <atomic>
#include <faust/error.hpp>
#include <filesystem>
#include <future>
#include <mutex>

#include "advert/descriptor.hpp"
#include "advert/submission.hpp"
#include "framework/data/gather.hpp"

namespace faust::function {
namespace {

namespace fs = std::filesystem;

std::optional<loaded_files> noted;

store::file_entry entry_for(std::string name, std::string path) {
  data::found_file file{{std::move(name), 0700, 0, "", std::move(path), std::nullopt}, {}};
  if (::stat(file.path.c_str(), &file.status) != 0) {
    throw invalid_input("cannot send " + file.path + " to the hosts: " + store::system_message() +
                        "; start the program again");
  }
  file.size = file.status.st_size;
  const bool is_remembered = file.size >= worth_remembering && file.name != executable_name;
  data::take_digest(
      file, is_remembered ? store::location::from_environment().agent_folder() / "digests" : "");
  return file;
}

store::file_entry library_entry(const fs::path& path, std::string_view mark = "") {
  const bool came_with_system =
      path.native().starts_with("/lib") || path.native().starts_with("/usr/lib");
  return entry_for((came_with_system ? std::string(store::system_prefix) + path.native()
                                     : std::string(own_libraries) + path.filename().native())
                       .append(mark),
                   path);
}

// It may have been built again since it started.
fs::path own_executable() {
  fs::path running = "/proc/self/exe";
  std::error_code replaced;
  auto path = fs::read_symlink(running, replaced);
  return fs::equivalent(path, running, replaced) ? path : running;
}

}  // namespace

store::listing list_program(const fs::path& executable, const loaded_files& needs) {
  std::vector files{entry_for(std::string(executable_name), executable)};
  if (!needs.loader.empty()) files.push_back(library_entry(needs.loader, loader_mark));
  std::vector<fs::path> libraries;
  for (const auto& [name, library] : needs.libraries) {
    // These belong to a host's own driver.
    if (!name.starts_with("libcuda.so") && !name.starts_with("libnvidia-"))
      libraries.emplace_back(library);
  }
  const auto first = files.size();
  files.resize(first + libraries.size());
  std::atomic<std::size_t> next = 0;
  const auto read_some = [&] {
    for (auto n = next++; n < libraries.size(); n = next++)
      files[first + n] = library_entry(libraries[n]);
  };
  auto helper = std::async(std::launch::async | std::launch::deferred, read_some);
  read_some();
  helper.get();
  return store::listing(std::move(files));
}

loaded_files files_of_this_process() {
  loaded_files found;
  const auto add = [](dl_phdr_info* object, std::size_t, void* to) {
    auto& files = *static_cast<loaded_files*>(to);
    if (!fs::path(object->dlpi_name).has_parent_path()) return 0;
    std::error_code no_folder;
    const auto path = fs::absolute(object->dlpi_name, no_folder);
    (object->dlpi_addr == ::getauxval(AT_BASE) ? files.loader : files.libraries[path.filename()]) =
        path;
    return 0;
  };
  ::dl_iterate_phdr(add, &found);
  return found;
}

void note_program() { noted = files_of_this_process(); }

std::shared_ptr<const store::listing> this_program() {
  static std::mutex mutex;
  static std::shared_ptr<const store::listing> listed;
  if (!noted) {
    throw invalid_input(
        "agents cannot run this program's functions; call faust::init(argc, argv) first in main()");
  }
  const std::lock_guard lock(mutex);
  if (!listed)
    listed = std::make_shared<const store::listing>(list_program(own_executable(), *noted));
  return listed;
}

}  // namespace faust::function
