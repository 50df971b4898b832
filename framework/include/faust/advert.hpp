#pragma once

#include <chrono>
#include <faust/advert_entry.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace faust {

namespace store {
class client;
}

/// The store's tree of entries. Paths look like /apps/NAME/…; agents are under /resources.
/// Copies share one connection, and may be used from any thread.
class advert {
 public:
  using entry = advert_entry;
  using attributes = advert_attributes;
  using options = advert_options;

  /// Reports every change at or below a path, from when it was made. For one thread at a time.
  /// The store remembers changes for an hour.
  class watcher {
   public:
    /// The changes since the last call. Waits for one, and is empty if the timeout comes first.
    std::vector<entry> next(std::optional<std::chrono::duration<double>> timeout = std::nullopt);

   private:
    friend class advert;
    watcher(std::shared_ptr<store::client> store, std::string path);

    std::shared_ptr<store::client> store_;
    std::string path_;
    std::string cursor_;
  };

  /// Starts or joins the store.
  advert();

  [[nodiscard]] std::optional<entry> get(const std::string& path) const;
  /// Returns the new version.
  std::int64_t set(const std::string& path, const attributes& content, const options& how = {});
  /// Sets only if the entry is still at `version`, or absent for 0. Returns the new version if so.
  std::optional<std::int64_t> compare_and_set(const std::string& path, std::int64_t version,
                                              const attributes& content, const options& how = {});
  /// Returns whether there was such an entry.
  bool remove(const std::string& path);
  /// Removes the entry and all below it, and returns how many those were.
  std::int64_t remove_all(const std::string& path);

  /// The paths of the entries and folders directly below.
  [[nodiscard]] std::vector<std::string> list(const std::string& path) const;
  /// In a path's pattern `*`, `?` and `[a-z]` stay within one name, and `**` is any number of
  /// names. Each attribute in `where` must be there, and match its pattern.
  [[nodiscard]] std::vector<entry> find(const std::string& pattern,
                                        const attributes& where = {}) const;

  [[nodiscard]] watcher watch(const std::string& path) const;

 private:
  std::shared_ptr<store::client> store_;
};

}  // namespace faust
