#pragma once

#include <filesystem>
#include <functional>

#include "advert/stored_files.hpp"
#include "framework/data/peer_client.hpp"

namespace faust::replicated {

/// Where replicated files are read and written from: an application, a task or an agent.
struct station {
  std::shared_ptr<store::client> store;
  store::job_id job = 0;  // whose owner it acts as
  std::string host = {};  // it uses that agent's cache
  std::filesystem::path cache = {};
  data::routes* routes = nullptr;  // an application has none: it talks only to the store
  std::function<void()> between = [] {};

  [[nodiscard]] store::file_names names() const { return {*store, job}; }
};

/// The files that a file's path, a folder's or a glob names, each with the name that it would have
/// in a sandbox. Folders are among them. Throws not_found.
std::vector<std::pair<std::string, store::stored_file>> matches_of(const station& at,
                                                                   const std::string& pattern);

}  // namespace faust::replicated
