#pragma once

#include "advert/records.hpp"
#include "framework/data/safe_folder.hpp"
#include "framework/replicated/draft.hpp"

// Many files at a time, between a local disk and the replicated ones.
namespace faust::replicated {

/// Each goes to its name below the folder, on the terms given. Folders among them are made.
std::vector<file_info> put_files(const station& at, const std::vector<store::file_entry>& files,
                                 const std::string& folder, const store::draft_terms& terms,
                                 std::int64_t chunk_size = largest_chunk);

/// Each appears whole, under the name beside it.
void get_files(const station& at,
               const std::vector<std::pair<std::string, store::stored_file>>& files,
               const data::safe_folder& folder);

}  // namespace faust::replicated
