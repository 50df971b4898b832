#include "framework/job/selector.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "advert/reader.hpp"
#include "framework/formats/indices.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"

namespace faust::job {
namespace {

using formats::in_quotes;

store::job_query query_for(const std::optional<std::string>& application, std::string_view word) {
  store::job_query query{application, {}, {}, {}};
  if (formats::is_digits(word)) {
    query.id = formats::parse_integer(word, 0, INT64_MAX);
  } else if (word == "last") {
    query.newest = 1;
  } else {
    query.name = formats::printable(word);
  }
  return query;
}

[[noreturn]] void refuse_unknown(store::client& store, const store::job_query& query) {
  const auto within =
      query.application ? " in the application " + in_quotes(*query.application) : "";
  if (query.id)
    throw not_found(
        fmt::format("there is no job {}{}; `faust ls` lists the jobs", *query.id, within));
  if (!query.name) throw not_found("there are no jobs" + within + " yet; `faust submit` adds one");
  const auto recent = store::find_jobs(store, {query.application, {}, {}, 1000});
  std::vector<std::string_view> names{"last"};
  for (const auto& row : recent) names.emplace_back(row.name);
  const auto hint = formats::spelling_hint(*query.name, names);
  throw not_found("no job is named " + in_quotes(*query.name) + within +
                  (hint.empty() ? "; `faust ls` lists the jobs" : hint));
}

selection narrowed(const selection& whole, const std::string& selector, std::string_view wanted) {
  // With a second piece, a stepped range comes as single indices.
  const auto indices = formats::parse_indices(fmt::format("{0},{0}", wanted));
  selection tasks;
  for (const auto& [row, all] : whole) {
    for (const auto& [first, last] : indices.runs) {
      if (last < row->first_index) continue;
      const auto lo = (std::max(first, row->first_index) - row->first_index + row->index_step - 1) /
                      row->index_step;
      const selected some{row,
                          {lo, std::min((last - row->first_index) / row->index_step + 1, all.hi)}};
      if (some.size() > 0) tasks.push_back(some);
    }
  }
  if (tasks.empty()) {
    const auto& last = *whole.back().row;
    throw not_found(fmt::format("{} names no task; that job's indices run from {} to {}",
                                in_quotes(selector), whole.front().row->first_index,
                                last.index_at(last.extent() - 1)));
  }
  return tasks;
}

selection select_keyed(store::client& store, const std::string& application,
                       const std::string& key) {
  const auto leader = store::find_key(store, application, key);
  if (!leader) return {};
  auto tasks = select_whole(store::find_jobs(store, {application, leader, {}, {}}));
  std::erase_if(tasks, [&](const selected& some) { return some.row->key != key; });
  return tasks;
}

selection select_one(store::client& store, const std::optional<std::string>& application,
                     const std::string& selector) {
  auto query = query_for(application, selector);
  auto whole = select_whole(store::find_jobs(store, query));
  if (whole.empty() && query.name)
    whole = select_keyed(store, application.value_or(default_application), *query.name);
  if (!whole.empty()) return whole;
  const auto dot = selector.rfind('.');
  const bool has_indices =
      dot != std::string::npos && (formats::is_digits(selector.substr(0, dot)) ||
                                   formats::is_digits(selector.substr(dot + 1, 1)));
  if (!has_indices) refuse_unknown(store, query);
  query = query_for(application, selector.substr(0, dot));
  whole = select_whole(store::find_jobs(store, query));
  if (whole.empty()) refuse_unknown(store, query);
  formats::parse_indices(selector.substr(dot + 1));
  return narrowed(whole, selector, selector.substr(dot + 1));
}

}  // namespace

std::int64_t selected::size() const {
  const auto& runs = row->positions;
  auto run = std::partition_point(runs.begin(), runs.end(),
                                  [&](const auto& each) { return each.hi <= tasks.lo; });
  std::int64_t total = 0;
  for (; run != runs.end() && run->lo < tasks.hi; ++run) {
    total += std::max<std::int64_t>(std::min(run->hi, tasks.hi) - std::max(run->lo, tasks.lo), 0);
  }
  return total;
}

selection select_whole(std::vector<store::job_record> rows) {
  selection tasks;
  for (auto& row : rows) {
    const store::run all{0, row.extent()};
    tasks.push_back({std::make_shared<const store::job_record>(std::move(row)), all});
  }
  return tasks;
}

selection select(store::client& store, const std::optional<std::string>& application,
                 const std::vector<std::string>& selectors) {
  selection all;
  for (const auto& selector : selectors) {
    for (auto& some : select_one(store, application, selector)) all.push_back(std::move(some));
  }
  std::sort(all.begin(), all.end(), [](const selected& a, const selected& b) {
    return std::tie(a.row->leader, a.row->first_index, a.row->id, a.tasks.lo) <
           std::tie(b.row->leader, b.row->first_index, b.row->id, b.tasks.lo);
  });
  selection merged;
  for (const auto& some : all) {
    if (merged.empty() || merged.back().row->id != some.row->id ||
        merged.back().tasks.hi < some.tasks.lo)
      merged.push_back(some);
    merged.back().tasks.hi = std::max(merged.back().tasks.hi, some.tasks.hi);
  }
  return merged;
}

std::vector<store::task_range> ranges_of(const selection& tasks) {
  std::vector<store::task_range> ranges;
  ranges.reserve(tasks.size());
  for (const auto& some : tasks) ranges.push_back(some.range());
  return ranges;
}

std::int64_t size_of(const selection& tasks) {
  std::int64_t total = 0;
  for (const auto& some : tasks) total += some.row->is_overseer() ? 0 : some.size();
  return total;
}

selection deciding(const selection& tasks) {
  std::set<store::job_id> overseen;
  for (const auto& some : tasks) {
    if (some.row->is_overseer()) overseen.insert(some.row->id);
  }
  auto kept = tasks;
  std::erase_if(kept, [&](const selected& some) {
    return !some.row->is_overseer() && overseen.contains(some.row->leader);
  });
  return kept;
}

std::vector<selection> by_job(const selection& tasks) {
  std::vector<selection> jobs;
  for (const auto& some : tasks) {
    if (jobs.empty() || jobs.back().back().row->leader != some.row->leader) jobs.emplace_back();
    jobs.back().push_back(some);
  }
  return jobs;
}

std::string task_id(const store::job_record& row, store::position at) {
  return row.is_array ? fmt::format("{}.{}", row.leader, row.index_at(at))
                      : std::to_string(row.leader);
}

}  // namespace faust::job
