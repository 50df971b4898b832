#include "framework/deploy/bundle/system_tools.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <faust/error.hpp>

#include "advert/descriptor.hpp"
#include "advert/process.hpp"
#include "framework/deploy/programs.hpp"
#include "framework/formats/text.hpp"

namespace faust::deploy {
namespace {

namespace fs = std::filesystem;

std::string search_path() {
  return store::environment_variable("PATH").value_or("") + ":/usr/bin:/bin";
}

template <class Record>
bool read_record(const store::descriptor& file, std::size_t start, Record& record) {
  return ::pread(file.get(), &record, sizeof record, static_cast<off_t>(start)) == sizeof record;
}

fs::path loader_of(const fs::path& program) {
  const auto file = store::descriptor::open(program, O_RDONLY);
  if (!file)
    throw error(fmt::format("cannot read {}: {}", program.string(), store::system_message()));
  ElfW(Ehdr) head{};
  if (read_record(file, 0, head) && std::memcmp(head.e_ident, ELFMAG, SELFMAG) == 0) {
    ElfW(Phdr) part{};
    for (std::size_t n = 0;
         n < head.e_phnum && read_record(file, head.e_phoff + n * sizeof part, part); ++n) {
      if (part.p_type != PT_INTERP) continue;
      const std::string name = file.read_at(static_cast<off_t>(part.p_offset), PATH_MAX);
      return name.substr(0, name.find('\0'));
    }
  }
  throw error(program.string() + " is not a dynamically linked program; name the program itself");
}

}  // namespace

std::string run_tool(const std::string& code, const std::vector<std::string>& arguments) {
  // Not the whole environment: TAR_OPTIONS or LD_PRELOAD would change what goes into a bundle.
  store::program tool{{"/bin/sh", "-c", code, "sh"}, {"PATH=" + search_path()}, -1, -1, {}};
  if (const auto libraries = store::environment_variable("LD_LIBRARY_PATH"))
    tool.environment.push_back("LD_LIBRARY_PATH=" + *libraries);
  tool.arguments.insert(tool.arguments.end(), arguments.begin(), arguments.end());
  const store::descriptor output(::memfd_create("output", MFD_CLOEXEC));
  tool.output = output.get();
  const bool succeeded = store::run_to_end(tool);
  std::string said = output.read_at(0, 64U << 10U);
  if (succeeded) return said;
  throw error(said.empty() ? fmt::format("`{}` failed", code)
                           : formats::printable(formats::trimmed(said), 400));
}

bool has_tool(const std::string& name) { return !find_on_path(name, search_path()).empty(); }

linkage linkage_of(const fs::path& program, const fs::path& stand_ins) {
  linkage found{loader_of(program), {}};
  const std::string listing = run_tool(R"(path=$3${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
                  [ -d "$3" ] && LD_BIND_NOW=1 "$1" --library-path "$path" "$2" --version >/dev/null 2>&1 &&
                    export LD_LIBRARY_PATH="$path"
                  exec "$1" --list "$2")",
                                       {found.loader, fs::canonical(program), stand_ins});
  for (const auto line : formats::split(listing, '\n')) {
    const auto arrow = line.find(" => ");
    if (arrow == std::string_view::npos) continue;
    const std::string name(formats::trimmed(line.substr(0, arrow)));
    const auto place = line.substr(arrow + 4, line.rfind(" (0x") - arrow - 4);
    if (place == "not found")
      throw error(fmt::format("{} needs {}, which is not installed", program.string(), name));
    if (!name.starts_with('/') && !place.empty()) found.libraries.emplace(name, place);
  }
  // Before version 2.34, glibc loads these to look up users and hosts.
  if (const auto libc = found.libraries.find("libc.so.6"); libc != found.libraries.end()) {
    for (const char* name : {"libnss_files.so.2", "libnss_dns.so.2"}) {
      const auto beside = libc->second.parent_path() / name;
      if (fs::exists(beside)) found.libraries.emplace(name, beside);
    }
  }
  return found;
}

}  // namespace faust::deploy
