#pragma once

#include <functional>

#include "advert/location.hpp"

namespace faust::dashboard {

/// Serves the page on loopback until the process ends. With no port, it takes the usual one if that
/// is free.
void serve(const store::location& where, std::optional<int> port,
           const std::function<void(int port, const std::string& token)>& on_listening);

}  // namespace faust::dashboard
