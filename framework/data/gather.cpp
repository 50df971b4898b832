#include "framework/data/gather.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <faust/error.hpp>
#include <filesystem>
#include <map>
#include <mutex>
#include <set>

#include "advert/descriptor.hpp"
#include "advert/digest.hpp"
#include "framework/data/file_names.hpp"
#include "framework/formats/text.hpp"

namespace faust::data {
namespace {

namespace fs = std::filesystem;
using formats::in_quotes;

constexpr std::size_t deepest = 200;

[[noreturn]] void cannot_read(const std::string& path, const std::string& cause) {
  throw invalid_input(fmt::format("cannot read {}: {}", formats::printable(path), cause));
}

found_file entry_for(std::string name, const std::string& path, const struct stat& status) {
  const bool is_file = S_ISREG(status.st_mode);
  return {{std::move(name), static_cast<int>(status.st_mode & (is_file ? 0777 : S_IFMT | 0777)),
           is_file ? status.st_size : 0, "", is_file ? path : "", std::nullopt},
          status};
}

std::vector<std::string> names_in(const std::string& folder, std::error_code& problem) {
  std::vector<std::string> names;
  for (fs::directory_iterator each(folder, problem), end; !problem && each != end;
       each.increment(problem))
    names.push_back(each->path().filename());
  std::sort(names.begin(), names.end());
  return names;
}

std::string joined(const std::string& folder, const std::string& name) {
  return folder.empty() ? name : folder + "/" + name;
}

class walk {
 public:
  // Sockets, devices and dangling links inside a folder are passed over.
  void visit(const std::string& name, const std::string& path) {
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0) return;
    if (S_ISREG(status.st_mode)) add(name, path, status);
    const std::pair identity{status.st_dev, status.st_ino};
    if (!S_ISDIR(status.st_mode) || !above_.insert(identity).second) return;
    if (above_.size() > deepest)
      cannot_read(path, fmt::format("it is more than {} folders deep", deepest));
    std::error_code problem;
    const auto inside = names_in(path, problem);
    if (problem) cannot_read(path, problem.message());
    if (inside.empty() && !name.empty()) add(name, path, status);
    for (const auto& each : inside) visit(joined(name, each), joined(path, each));
    above_.erase(identity);
  }

  std::vector<found_file> files;

 private:
  void add(const std::string& name, const std::string& path, const struct stat& status) {
    if (files.size() == most_files) {
      throw invalid_input(
          fmt::format("there are more than {} files, up to {}; pack them into an archive",
                      most_files, in_quotes(name)));
    }
    files.push_back(entry_for(name, path, status));
  }

  std::set<std::pair<dev_t, ino_t>> above_;
};

std::vector<std::string> matches_of(const std::string& folder, const std::string& pattern) {
  const std::string literal = fs::path(folder) / pattern;
  struct stat status {};
  if (::stat(literal.c_str(), &status) == 0) {
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
      cannot_read(pattern, "it is neither a file nor a folder");
    return {literal};
  }
  if (!has_wildcards(pattern)) return {};
  std::string escaped;
  for (const char c : folder) escaped.append(c == '/' ? "" : "\\").push_back(c);
  glob_t found{};
  ::glob((fs::path(escaped) / pattern).c_str(), 0, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  ::globfree(&found);
  return paths;
}

std::string read_digest(found_file& file) {
  constexpr std::size_t block = std::size_t{256} << 10U;
  const auto source = store::descriptor::open(file.path, O_RDONLY | O_NONBLOCK);
  if (!source) cannot_read(file.path, store::system_message());
  store::hasher sum;
  std::string bytes(std::min(block, static_cast<std::size_t>(file.size) + 1), '\0');
  file.size = 0;
  for (ssize_t got = 0;
       (got = TEMP_FAILURE_RETRY(::read(source.get(), bytes.data(), bytes.size()))) != 0;) {
    if (got < 0) cannot_read(file.path, store::system_message());
    sum.add({bytes.data(), static_cast<std::size_t>(got)});
    file.size += got;
  }
  return sum.finish();
}

}  // namespace

std::vector<found_file> gather(const std::string& folder, const std::string& pattern) {
  walk found;
  for (const auto& path : matches_of(folder, pattern))
    found.visit(name_in_sandbox(folder, path), path);
  return std::move(found.files);
}

std::vector<found_file> gather_as(const std::string& name, const std::string& path) {
  walk found;
  found.visit(name, path);
  return std::move(found.files);
}

std::vector<found_file> gather_changed(const std::string& folder, std::time_t since,
                                       const std::string& left_out) {
  std::vector<found_file> files;
  std::vector<std::string> folders{""};
  std::size_t seen = 0;
  for (std::size_t n = 0; n < folders.size() && seen < 10 * most_files; ++n) {
    std::error_code not_the_tasks;
    for (const auto& each : names_in(folder + "/" + folders[n], not_the_tasks)) {
      const auto name = joined(folders[n], each);
      const auto path = joined(folder, name);
      struct stat status {};
      ++seen;
      if (::lstat(path.c_str(), &status) != 0) continue;
      if (S_ISDIR(status.st_mode) && !each.starts_with('.') && path != left_out)
        folders.push_back(name);
      if (S_ISREG(status.st_mode) && status.st_ctime >= since && files.size() < most_files)
        files.push_back(entry_for(name, path, status));
    }
  }
  return files;
}

std::string stamp_of(const struct stat& status) {
  return fmt::format("{}-{}-{}-{}.{}-{}.{}", status.st_dev, status.st_ino, status.st_size,
                     status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

void take_digest(found_file& file, const std::string& memory_folder) {
  static std::mutex mutex;
  static std::map<std::string, std::string> remembered;
  if (S_ISDIR(file.status.st_mode)) return;
  const auto stamp = stamp_of(file.status);
  if (const std::lock_guard lock(mutex); remembered.contains(stamp)) {
    file.digest = remembered[stamp];
    return;
  }
  const bool on_disk = !memory_folder.empty();
  const auto note =
      fs::path(memory_folder) / fmt::format("{}-{}", file.status.st_dev, file.status.st_ino);
  const auto noted = on_disk ? store::read_file(note).value_or("") : "";
  const bool is_noted = noted.starts_with(stamp + " ");
  // A file that was written just now could be written again within the same tick of its clock.
  const bool is_settled = file.status.st_ctime + 2 < std::time(nullptr);
  file.digest = is_noted ? noted.substr(stamp.size() + 1) : read_digest(file);
  if (!is_settled || file.size != file.status.st_size) return;

  if (on_disk && !is_noted) {
    store::make_private_folder(memory_folder);
    store::write_file(note, stamp + " " + file.digest);
  }
  const std::lock_guard lock(mutex);
  if (remembered.size() == 20'000) remembered.clear();
  remembered[stamp] = file.digest;
}

}  // namespace faust::data
