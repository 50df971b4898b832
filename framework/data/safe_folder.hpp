#pragma once

#include <filesystem>
#include <functional>

#include "advert/descriptor.hpp"
#include "advert/records.hpp"

namespace faust::data {

/// Writes below one folder, and nowhere else: it takes no `..` and follows no link. Throws error.
class safe_folder {
 public:
  /// Makes the folder if need be.
  explicit safe_folder(const std::filesystem::path& root);

  void make_folder(const std::string& name) const;
  /// The file appears whole, in place of any other, once `fill` has returned true. With `resume`,
  /// what an earlier try left is there for it, and what it leaves by throwing stays.
  bool write(const store::file_entry& file, bool resume,  // NOLINT(modernize-use-nodiscard)
             const std::function<bool(const store::descriptor&)>& fill) const;
  /// Whether the file is there, with this content.
  [[nodiscard]] bool holds(const store::file_entry& file) const;

 private:
  [[nodiscard]] store::descriptor enter(const std::string& name, const std::string& wanted) const;
  [[noreturn]] void fail(const std::string& name, const std::string& cause) const;

  std::filesystem::path path_;
  store::descriptor root_;
};

/// Shares the blocks where the file system can. Throws error.
void copy_content(const store::descriptor& from, const store::descriptor& to);

/// Also what a task has made read-only.
void remove_tree(const std::filesystem::path& folder);

}  // namespace faust::data
