#pragma once

#include "framework/replicated/station.hpp"

namespace faust::replicated {

/// This process's, as an application or as a task. It is enough for names.
station station_for_names();
/// The same for contents, for which an application starts this machine's agent.
station own_station();

}  // namespace faust::replicated
