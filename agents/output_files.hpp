#pragma once

#include <filesystem>

#include "advert/exchange.hpp"

// The agent's part in keeping the output that is too long for the store.
namespace faust::agent {

/// Leaves alone those that are the user's own files.
void remove_outputs(const std::filesystem::path& agent_folder,
                    const std::vector<std::string>& files);
void remove_outputs_of(const std::filesystem::path& agent_folder,
                       const std::vector<store::job_id>& jobs);

}  // namespace faust::agent
