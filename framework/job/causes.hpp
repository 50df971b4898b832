#pragma once

#include "advert/records.hpp"

namespace faust::job {

/// Why an ended task or attempt ended as it did. Both results are printable.
std::string cause_text(store::cause why, std::optional<int> exit_code, const std::string& message,
                       std::optional<store::job_id> failed_parent);
std::string last_line_of(std::string_view output);

}  // namespace faust::job
