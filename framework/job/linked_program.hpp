#pragma once

#include <memory>

#include "advert/records.hpp"

namespace faust::job {

/// The executable with all its libraries, if it links FAUST's, which other hosts are not expected
/// to have. Null for any other file.
std::shared_ptr<const store::listing> linked_program(const store::file_entry& executable);

}  // namespace faust::job
