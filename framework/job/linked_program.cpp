#include "framework/job/linked_program.hpp"

#include <fcntl.h>
#include <link.h>

#include <cstring>
#include <faust/error.hpp>
#include <mutex>

#include "advert/descriptor.hpp"
#include "framework/deploy/bundle/system_tools.hpp"
#include "framework/function/program.hpp"

namespace faust::job {
namespace {

template <class Record>
std::vector<Record> records_at(const store::descriptor& file, std::size_t start,
                               std::size_t count) {
  constexpr std::size_t most = 4096;
  const auto bytes =
      file.read_at(static_cast<off_t>(start), std::min(count, most) * sizeof(Record));
  std::vector<Record> records(bytes.size() / sizeof(Record));
  if (!records.empty()) std::memcpy(records.data(), bytes.data(), records.size() * sizeof(Record));
  return records;
}

// The file is only read, since it may be any program at all.
bool links_faust(const std::string& path) {
  constexpr std::string_view library = "libfaust.so";
  const auto file = store::descriptor::open(path, O_RDONLY);
  const auto head = records_at<ElfW(Ehdr)>(file, 0, 1);
  if (head.empty() || std::memcmp(head[0].e_ident, ELFMAG, SELFMAG) != 0) return false;
  const auto sections = records_at<ElfW(Shdr)>(file, head[0].e_shoff, head[0].e_shnum);
  for (const auto& section : sections) {
    if (section.sh_type != SHT_DYNAMIC || section.sh_link >= sections.size()) continue;
    const auto names = sections[section.sh_link].sh_offset;
    for (const auto& entry :
         records_at<ElfW(Dyn)>(file, section.sh_offset, section.sh_size / sizeof(ElfW(Dyn)))) {
      if (entry.d_tag == DT_NEEDED &&
          file.read_at(static_cast<off_t>(names + entry.d_un.d_val), library.size()) == library)
        return true;
    }
  }
  return false;
}

std::shared_ptr<const store::listing> list_if_linked(const std::string& path) try {
  if (!links_faust(path)) return nullptr;
  const auto [loader, libraries] = deploy::linkage_of(path, "");
  return std::make_shared<const store::listing>(
      function::list_program(path, {loader, {libraries.begin(), libraries.end()}}));
} catch (const error&) {
  // It does not start here as it is, but may on its host or after its setup.
  return nullptr;
}

}  // namespace

std::shared_ptr<const store::listing> linked_program(const store::file_entry& executable) {
  static std::mutex mutex;
  static std::map<std::pair<std::string, std::string>, std::shared_ptr<const store::listing>> known;
  const std::lock_guard lock(mutex);
  if (known.size() > 1024) known.clear();
  const auto [entry, is_new] = known.try_emplace({executable.path, executable.digest});
  if (is_new) entry->second = list_if_linked(executable.path);
  return entry->second;
}

}  // namespace faust::job
