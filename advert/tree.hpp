#pragma once

#include <faust/advert_entry.hpp>
#include <vector>

#include "advert/client.hpp"

// The advert tree's calls. Paths are taken as given.
namespace faust::store {

/// Returns the new version, or 0 if the entry was not at `if_version`.
std::int64_t set_advert(client& store, const std::string& path, const advert_attributes& attributes,
                        const advert_options& options, std::optional<std::int64_t> if_version);
std::int64_t remove_adverts(client& store, const std::string& path, bool recursive);

std::optional<advert_entry> read_advert(client& store, const std::string& path);
/// The entry at `folder` and all below it, by path.
std::vector<advert_entry> read_adverts(client& store, const std::string& folder);

/// The changes that `cursor` has not seen, which it then has. An empty cursor starts from now.
std::vector<advert_entry> read_advert_changes(client& store, const std::string& folder,
                                              std::string& cursor, clock::time_point deadline);

}  // namespace faust::store
