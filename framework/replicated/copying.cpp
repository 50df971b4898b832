#include "framework/replicated/copying.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <thread>

#include "framework/data/file_names.hpp"
#include "framework/formats/text.hpp"
#include "framework/replicated/range_reader.hpp"

namespace faust::replicated {
namespace {

// A small file's time goes on waiting for the store and for other hosts.
void side_by_side(std::size_t count, const std::function<void(std::size_t)>& work) {
  constexpr std::size_t most_threads = 6;
  std::atomic<std::size_t> next = 0;
  std::once_flag failed;
  std::exception_ptr first_failure;
  const auto serve = [&] {
    try {
      for (std::size_t n = 0; (n = next++) < count;) work(n);
    } catch (...) {
      next = count;
      std::call_once(failed, [&] { first_failure = std::current_exception(); });
    }
  };
  {
    std::vector<std::jthread> helpers;
    while (helpers.size() + 1 < std::min(count, most_threads)) helpers.emplace_back(serve);
    serve();
  }
  if (first_failure) std::rethrow_exception(first_failure);
}

}  // namespace

std::vector<file_info> put_files(const station& at, const std::vector<store::file_entry>& files,
                                 const std::string& folder, const store::draft_terms& terms,
                                 std::int64_t chunk_size) {
  std::vector<file_info> done(files.size());
  for (std::size_t n = 0; n < files.size(); ++n)
    done[n].path = data::replicated_path(folder + "/" + files[n].name);
  side_by_side(files.size(), [&](std::size_t n) {
    auto& made = done[n];
    made.is_folder = S_ISDIR(files[n].mode);
    // An attempt that does not win is to leave nothing.
    if (made.is_folder) return terms.attempt ? void() : at.names().make_folder(made.path);
    const auto source = store::descriptor::open(files[n].path, O_RDONLY);
    if (!source)
      throw invalid_input("cannot read " + formats::printable(files[n].path) + ": " +
                          store::system_message());
    auto own = terms;
    own.token = store::random_token();
    own.path = made.path;
    draft file(at, own, chunk_size);
    file.write_all(source, files[n].path);
    made = file.commit();
  });
  return done;
}

void get_files(const station& at,
               const std::vector<std::pair<std::string, store::stored_file>>& files,
               const data::safe_folder& folder) {
  std::map<std::string_view, const store::stored_file*> sources;
  for (const auto& [name, file] : files) {
    const auto* first = sources.try_emplace(name, &file).first->second;
    if (first->path == file.path || (first->is_folder && file.is_folder)) continue;
    throw invalid_input("fs:" + first->path + " and fs:" + file.path + " would both be " +
                        formats::in_quotes(name) + "; name the folders that they are in");
  }
  side_by_side(files.size(), [&](std::size_t n) {
    const auto& name = files[n].first;
    if (files[n].second.is_folder) return name.empty() ? void() : folder.make_folder(name);
    open_file source(at, files[n].second.path);
    folder.write(
        {name, 0666, source.size(), "-", "", std::nullopt}, false,
        [&](const store::descriptor& target) { return source.copy_to(target, name), true; });
  });
}

}  // namespace faust::replicated
