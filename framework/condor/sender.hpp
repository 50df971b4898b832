#pragma once

#include "framework/condor/rows.hpp"

namespace faust::condor {

struct origin {
  std::string application;
  std::string home;
  std::optional<store::attempt_key> step = {};  // that submits the job, unless a user does
  bool store_is_here = false;
};

/// On return the job is in the store, and its rows have their ids.
store::accepted_job send(store::client& store, draft& job, const outlook& known,
                         const origin& from);

}  // namespace faust::condor
