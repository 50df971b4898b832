#include <fmt/core.h>

#include <algorithm>
#include <faust/file_system.hpp>

#include "framework/data/file_names.hpp"
#include "framework/data/gather.hpp"
#include "framework/formats/text.hpp"
#include "framework/replicated/copying.hpp"
#include "framework/replicated/limits.hpp"
#include "framework/replicated/own_station.hpp"
#include "framework/replicated/range_reader.hpp"

namespace faust {
namespace {

namespace fs = std::filesystem;
using data::replicated_path;
using replicated::own_station;
using replicated::station_for_names;

store::file_names names() { return station_for_names().names(); }

store::draft_terms terms_for(const std::string& path, const write_options& options) {
  replicated::check_replicas(options.replicas, 0);
  replicated::check_chunk_size(options.chunk_size);
  store::draft_terms terms;
  terms.path = replicated_path(path);
  terms.replicas = options.replicas;
  terms.must_be_new = options.must_be_new;
  return terms;
}

template <class Contents>
Contents& while_open(const std::unique_ptr<Contents>& contents) {
  if (!contents) throw invalid_input("this file has been closed, or moved from; open it again");
  return *contents;
}

}  // namespace

struct file_writer::contents : replicated::draft {
  using draft::draft;
};

file_writer::file_writer(std::unique_ptr<contents> opened) : contents_(std::move(opened)) {}
file_writer::file_writer(file_writer&& other) noexcept = default;
file_writer& file_writer::operator=(file_writer&& other) noexcept = default;
file_writer::~file_writer() = default;

void file_writer::write(std::string_view bytes) {
  auto& file = while_open(contents_);
  try {
    file.write(bytes);
  } catch (...) {
    // It would have a gap.
    contents_.reset();
    throw;
  }
}

file_info file_writer::close() { return while_open(std::exchange(contents_, nullptr)).commit(); }

struct file_reader::contents : replicated::open_file {
  explicit contents(const std::string& at) : open_file(own_station(), at), path(at) {}
  std::string path;
};

file_reader::file_reader(std::unique_ptr<contents> opened) : contents_(std::move(opened)) {}
file_reader::file_reader(file_reader&& other) noexcept = default;
file_reader& file_reader::operator=(file_reader&& other) noexcept = default;
file_reader::~file_reader() = default;

std::int64_t file_reader::size() const { return while_open(contents_).size(); }

std::string file_reader::read(std::int64_t start, std::int64_t most) {
  if (start < 0 || most < 0) throw invalid_input("a range of a file cannot be negative");
  auto& reader = while_open(contents_).reader();
  most = std::clamp<std::int64_t>(size() - start, 0, most);
  std::string bytes;
  bytes.reserve(static_cast<std::size_t>(most));
  for (reader.seek(start); std::ssize(bytes) < most;)
    bytes += reader.next(most - std::ssize(bytes));
  return bytes;
}

bool file_reader::is_current() const try {
  const auto now = names().list(while_open(contents_).path, store::depth::itself).at(0);
  return now.edition == contents_->edition() && now.size == contents_->size();
} catch (const not_found&) {
  return false;
}

file_writer file_system::create(const std::string& path, const write_options& options) const {
  auto terms = terms_for(path, options);
  return file_writer(
      std::make_unique<file_writer::contents>(own_station(), std::move(terms), options.chunk_size));
}

file_reader file_system::open(const std::string& path) const {
  return file_reader(std::make_unique<file_reader::contents>(replicated_path(path)));
}

file_info file_system::write(const std::string& path, std::string_view content,
                             const write_options& options) const {
  auto file = create(path, options);
  file.write(content);
  return file.close();
}

std::string file_system::read(const std::string& path) const {
  return open(path).read(0, INT64_MAX);
}

std::vector<file_info> file_system::put(const std::string& local, const std::string& path,
                                        const write_options& options) const {
  const auto terms = terms_for(path, options);
  std::error_code problem;
  const auto status = fs::status(local, problem);
  if (problem)
    throw invalid_input("cannot read " + formats::printable(local) + ": " + problem.message());
  std::vector<store::file_entry> files{{"", 0, 0, "", local, std::nullopt}};
  if (fs::is_directory(status)) {
    files[0].mode = S_IFDIR;
    for (const auto& file : data::gather_as("", local)) files.push_back(file);
  }
  auto made = put_files(own_station(), files, terms.path, terms, options.chunk_size);
  std::erase_if(made, [](const file_info& one) { return one.is_folder; });
  return made;
}

void file_system::get(const std::string& path, const std::string& local) const {
  const auto top = replicated_path(path);
  auto files = matches_of(station_for_names(), top);
  const bool is_exact = !files.empty() && files[0].second.path == top;
  if (is_exact && !files[0].second.is_folder) {
    const auto target = fs::weakly_canonical(fs::absolute(local));
    files[0].first = target.filename();
    return get_files(own_station(), files, data::safe_folder(target.parent_path()));
  }
  if (is_exact) {
    for (auto& [name, file] : files)
      name = file.path.substr(std::min(top.size() + 1, file.path.size()));
  }
  get_files(own_station(), files, data::safe_folder(local));
}

std::int64_t file_system::append(const std::string& path, std::string_view record,
                                 int replicas) const {
  replicated::check_replicas(replicas, 0);
  replicated::check_record_size(std::ssize(record));
  return names().append(replicated_path(path), record, replicas);
}

bool file_system::exists(const std::string& path) const {
  return names().absent({replicated_path(path)}).empty();
}

file_info file_system::info(const std::string& path) const {
  return names().list(replicated_path(path), store::depth::itself).at(0);
}

std::vector<file_info> file_system::list(const std::string& path, bool recursive) const {
  const auto found =
      names().list(replicated_path(path), recursive ? store::depth::below : store::depth::inside);
  return {found.begin() + (found.at(0).is_folder ? 1 : 0), found.end()};
}

void file_system::make_folder(const std::string& path) const {
  names().make_folder(replicated_path(path));
}

void file_system::rename(const std::string& from, const std::string& to) const {
  names().rename(replicated_path(from), replicated_path(to));
}

void file_system::snapshot(const std::string& from, const std::string& to) const {
  names().snapshot(replicated_path(from), replicated_path(to));
}

void file_system::remove(const std::string& path, bool recursive) const {
  names().remove(replicated_path(path), recursive);
}

void file_system::set_replicas(const std::string& path, int replicas) const {
  replicated::check_replicas(replicas, 1);
  names().set_replicas(replicated_path(path), replicas);
}

std::vector<file_info> file_system::check(const std::string& path) const {
  const auto top = replicated_path(path);
  const auto at = own_station();
  at.names().doubt(top);
  std::vector<store::stored_file> files;
  at.store->wait_until(store::clock::time_point::max(), [&](auto... /*times*/) {
    files = at.names().list(top, store::depth::below);
    return std::ranges::all_of(files, [](const auto& file) { return file.unsettled == 0; });
  });
  std::erase_if(files, [](const auto& file) { return file.is_folder; });
  return {files.begin(), files.end()};
}

void file_system::set_owner(const std::string& folder, const std::string& user) const {
  names().set_owner(replicated_path(folder), user);
}

void file_system::set_access(const std::string& folder, const std::string& user,
                             std::optional<file_access> right) const {
  names().set_access(replicated_path(folder), user, right);
}

void file_system::set_quota(const std::string& folder, std::optional<std::int64_t> bytes) const {
  if (bytes && *bytes < 0) throw invalid_input("a quota cannot be negative");
  names().set_quota(replicated_path(folder), bytes);
}

}  // namespace faust
