#pragma once

#include <ctime>
#include <filesystem>
#include <string>

// An agent's cache is a folder of files that are named by their digests. Any process of its user
// may add one, and then tells the store.
namespace faust::data {

/// Every file there is given this time of change, so any write shows.
inline constexpr std::time_t cache_seal = 1'000'000'000;

/// A name in the cache that the agent leaves alone for days.
std::filesystem::path new_cache_draft(const std::filesystem::path& cache);
/// Gives a draft its digest as a second name. False, with errno, if it cannot.
bool offer_to_cache(const std::filesystem::path& draft, const std::string& digest);
/// With its name. False, with errno, if it cannot.
bool flush_to_disk(const std::filesystem::path& file);

}  // namespace faust::data
