#pragma once

#include <chrono>
#include <filesystem>
#include <optional>

#include "advert/location.hpp"

// How the nodes of an allocation reach the store through their head. Each side proves that it has
// a key which lies in the head's folder, beside its address.
namespace faust::agent {

/// Serves for the rest of this process's life, on any free port if none is given. Throws
/// invalid_input if that one is taken.
void open_relay(const store::location& where, const std::filesystem::path& head_folder,
                std::optional<int> port);

/// Makes a socket in a node's folder lead to the relay, for the rest of this process's life.
/// Returns the store's URI by that way. Throws error if the relay does not answer in time.
std::string open_uplink(const std::filesystem::path& head_folder,
                        const std::filesystem::path& node_folder, std::chrono::seconds patience);

}  // namespace faust::agent
