#pragma once

#include <faust/call_options.hpp>
#include <faust/future.hpp>

#include "advert/submission.hpp"

namespace faust::function {

/// call_options, as the library sees them.
struct settings {
  job::description attributes;
  bool is_local = false;
  scheme rule = scheme::automatic;
  std::int64_t grain = 0;
  bool duplicates = true;

  bool operator==(const settings&) const = default;

  /// Whether calls with these may be tasks of one job, and be none the different for it.
  [[nodiscard]] bool allow_sharing() const;
};

/// How many of a loop's iterations make one task. Throws invalid_input if there would be too many.
std::int64_t grain_of(const detail::call_request& range, const settings& chosen);

/// The job for a request, but for its arguments. Throws invalid_input.
store::new_job draft_call(const detail::call_request& request, const settings& chosen);

/// The value's cell. If that stands for a file, the job gets the file.
std::string cell_in(store::new_job& job, std::string value, std::size_t largest);
/// Gives the job's next task its own arguments.
void add_task(store::new_job& job, std::string_view cell);

}  // namespace faust::function
