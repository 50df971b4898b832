#pragma once

#include <filesystem>
#include <optional>

#include "advert/exchange.hpp"

namespace faust::agent {

class depot;
class porter;
struct task_files;

/// Changes whenever one of these files does. Empty if there is none.
std::string stamp_of_checkpoint(const std::string& folder,
                                const std::vector<std::string>& patterns);

/// Copies a running task's checkpoint off the host. Nothing if there is no new one, or if it is
/// being written. Throws error.
std::optional<store::made_files> save_running(depot& files, task_files& task);

/// Puts the task's last checkpoint in its folder. Throws error.
void restore_checkpoint(depot& files, task_files& task, porter& carrier);

}  // namespace faust::agent
