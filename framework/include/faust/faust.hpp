#pragma once

#include <faust/advert.hpp>
#include <faust/attribute.hpp>
#include <faust/caller.hpp>
#include <faust/error.hpp>
#include <faust/file_system.hpp>
#include <faust/flow.hpp>
#include <faust/job/description.hpp>
#include <faust/job/job.hpp>
#include <faust/job/service.hpp>
#include <faust/resmon.hpp>
#include <faust/resource.hpp>
#include <faust/shared_objects.hpp>
#include <faust/tuple_space.hpp>
#include <string_view>

namespace faust {

/// Of the library that the program is running with.
std::string_view version();

}  // namespace faust
