#pragma once

#include <map>

#include "advert/calls.hpp"
#include "framework/function/cell.hpp"

namespace faust::function {

struct too_large {};

/// Turns cells into values, reading what they stand for.
class resolver {
 public:
  /// Throws too_large once it has read more than that.
  explicit resolver(store::client& store, std::int64_t most_bytes = INT64_MAX)
      : store_(store), bytes_left_(most_bytes) {}

  std::string value_of(std::string_view cell);
  std::string value_of(const reference& source);

 private:
  std::string whole(store::job_id job);
  std::string content_of(const store::file_entry& file);
  void spend(std::int64_t bytes);

  store::client& store_;
  std::int64_t bytes_left_;
  // The members of a join are mostly neighbours, so they are read together.
  std::map<std::pair<store::job_id, store::position>, std::string> cells_;
};

/// Throws what get() does for these tasks, if any has failed or been canceled.
void throw_failure_of(store::client& store, const store::task_range& tasks);

}  // namespace faust::function
