#pragma once

#include <string>

#include "hostfiles/reading.hpp"

namespace faust::hostfiles {

/// The first host of a ready-made description.
host ready_made_host(const std::string& name, ancestry within);
/// Gives `whom` what it leaves unset, but for the name and the url.
void fill_in(host& whom, const host& model);

}  // namespace faust::hostfiles
