#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "advert/client.hpp"

namespace faust::deploy {

/// Sends a command through the advert tree. Null if the host's agent does not answer in time.
std::optional<std::string> ask_agent(store::client& store, const std::string& host,
                                     const std::string& command, std::chrono::seconds patience);

}  // namespace faust::deploy
