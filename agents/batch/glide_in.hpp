#pragma once

#include "agents/enrolment.hpp"

namespace faust::agent {

/// Makes this process a node of the allocation with that folder: it offers what the batch system
/// has granted, and reaches the store through its head. Must come before any thread is started.
void glide_in(enrolment& self, const std::filesystem::path& allocation_folder);

}  // namespace faust::agent
