#pragma once

#include <filesystem>
#include <optional>

namespace faust::agent {

/// Of one core, to two decimals, where 1 is a current AMD EPYC. It takes 20 ms of this thread's
/// processor time, so other load hardly counts.
double measure_speed();

/// Only if it was measured on this kind of processor, since machines may share the folder.
std::optional<double> remembered_speed(const std::filesystem::path& agent_folder);
/// Does nothing if the folder cannot be written.
void remember_speed(const std::filesystem::path& agent_folder, double speed);

}  // namespace faust::agent
