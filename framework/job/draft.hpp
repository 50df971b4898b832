#pragma once

#include <faust/job/description.hpp>
#include <string>
#include <vector>

#include "advert/submission.hpp"
#include "framework/formats/table.hpp"

namespace faust::job {

/// Checks a description as a whole, reads the files that it names, and makes the store's record.
/// It needs no store, so parents are left out. Adds to `notes` what the user may want to know.
store::new_job draft(const description& what, std::vector<std::string>& notes);

/// The same for `count` alike members of a group, the first of which is number `first`. The
/// group has `gang_size` members if it is a gang.
store::new_job draft_members(const description& what, std::int64_t first, std::int64_t count,
                             int gang_size = 0);

/// The first and the last step of those two.
store::new_job apply_attributes(const description& what);
void complete_draft(store::new_job& job);

std::vector<store::parameter_chunk> chunks_of(const formats::table& rows);

}  // namespace faust::job
