#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "advert/client.hpp"
#include "advert/records.hpp"

namespace faust::job {

inline constexpr const char* default_application = "default";

/// Some tasks of one row in the store.
struct selected {
  std::shared_ptr<const store::job_record> row;
  store::run tasks;

  [[nodiscard]] store::task_range range() const { return {row->id, tasks.lo, tasks.hi}; }
  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] bool is_whole() const { return size() == row->size(); }
};

/// In order of job, then of index, with no task twice.
using selection = std::vector<selected>;

/// `12`, `12.5`, `12.5-9,20`, a name (all jobs that have it), `last` or a key; names and `last`
/// take indices too. With an application, only its jobs are found. Throws not_found.
selection select(store::client& store, const std::optional<std::string>& application,
                 const std::vector<std::string>& selectors);
selection select_whole(std::vector<store::job_record> rows);

std::vector<store::task_range> ranges_of(const selection& tasks);
/// Overseers do not count.
std::int64_t size_of(const selection& tasks);
/// An overseer ends after the rest of its job and speaks for it, so that rest is left out.
selection deciding(const selection& tasks);
/// A selection for each job that users see.
std::vector<selection> by_job(const selection& tasks);

/// "12", or "12.5" for a task of many.
std::string task_id(const store::job_record& row, store::position at);

}  // namespace faust::job
