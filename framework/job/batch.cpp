#include "framework/job/batch.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "advert/process.hpp"
#include "framework/data/file_names.hpp"
#include "framework/formats/text.hpp"
#include "framework/job/dependencies.hpp"
#include "framework/job/inputs.hpp"
#include "framework/job/running_task.hpp"
#include "framework/scheduler/ranks.hpp"

namespace faust::job {

using store::submission;

batch::batch(std::vector<std::shared_ptr<creation>> jobs) : jobs_(std::move(jobs)) {
  for (const auto& job : jobs_) {
    add_rows(*job);
    add_edges(*job);
  }
  const auto identity = [](const store::edge& e) {
    return std::tie(e.child, e.parent.job, e.parent.lo, e.parent.hi, e.kind);
  };
  std::sort(edges_.begin(), edges_.end(),
            [&](const auto& a, const auto& b) { return identity(a) < identity(b); });
  edges_.erase(
      std::unique(edges_.begin(), edges_.end(),
                  [&](const auto& a, const auto& b) { return identity(a) == identity(b); }),
      edges_.end());
  rank();
}

store::job_id batch::id_in_batch(store::job_id id) const {
  return id > 0 ? id : submission::placeholder(places_.at(id));
}

void batch::add_rows(const creation& job) {
  std::map<std::string, int> parts;
  for (const auto& row : job.rows) {
    std::size_t place = rows_.size();
    if (!row->key.empty()) {
      row->key_part = parts[row->key]++;
      place = keyed_.emplace(std::pair(row->key, row->key_part), place).first->second;
    }
    places_[row->id] = place;
    if (place == rows_.size()) {
      rows_.push_back(row.get());
      leaders_.push_back(id_in_batch(row->leader));
    } else if (rows_[place]->positions != row->positions) {
      throw invalid_input(
          fmt::format("two new jobs of different sizes have the key {}; give each its own",
                      formats::in_quotes(row->key)));
    }
  }
}

void batch::add_edges(const creation& job) {
  if (job.rows.empty()) return;
  for (const auto& parent : job.parents) {
    for (auto link : edges_between(parent.tasks, whole_of(job), parent.kind)) {
      const bool repeats_a_key = rows_[places_.at(link.child)]->id != link.child;
      if (repeats_a_key) continue;
      link.bytes = parent.bytes;
      link.child = id_in_batch(link.child);
      link.parent.job = id_in_batch(link.parent.job);
      edges_.push_back(link);
    }
  }
}

void batch::rank() {
  std::vector<double> walltimes;
  walltimes.reserve(rows_.size());
  for (const auto* row : rows_) walltimes.push_back(row->walltime);
  std::vector<scheduler::precedence> order;
  for (const auto& link : edges_) {
    if (link.parent.job < 0)
      order.push_back({submission::place_of(link.parent.job), submission::place_of(link.child)});
  }
  const auto paths = scheduler::remaining_paths(walltimes, std::move(order));
  for (std::size_t n = 0; n < rows_.size(); ++n) rows_[n]->rank = paths[n];
}

bool batch::has_files() const {
  return std::ranges::any_of(rows_, [](const auto* row) {
    return row->common_inputs || !row->own_inputs.empty() || row->hands_on_files();
  });
}

bool batch::has_program() const {
  return std::ranges::any_of(rows_, [](const auto* row) { return row->program_files != nullptr; });
}

bool batch::is_worth_planning() const {
  if (running_task::current() != nullptr) return false;
  const auto is_large = [](const store::file_entry& file) {
    return file.size >= 1'000'000 || data::is_replicated_input(file);
  };
  return (!edges_.empty() && !rows_[0]->function) ||
         std::ranges::any_of(rows_, [&](const auto* row) {
           return row->walltime > 0 || !row->own_inputs.empty() ||
                  (row->common_inputs && std::ranges::any_of(row->common_inputs->files, is_large));
         });
}

void batch::plan_files(const std::vector<store::host_record>& hosts,
                       std::optional<std::string> holder, bool store_is_here) {
  holder_ = std::move(holder);
  deposits_ = plan_travel(rows_, hosts, store_is_here);
  deposits_libraries_ = !store_is_here && std::ranges::any_of(hosts, [](const auto& host) {
    return host.machine != store::machine_name() || host.description.contains("remote") ||
           !host.pools.empty();
  });
}

void batch::submit(store::submitter& store, bool watched, bool awaits_plan) {
  const auto* const caller = running_task::current();
  const auto accepted =
      rows_.empty()
          ? std::vector<store::accepted_job>{}
          : store.submit(
                {rows_, leaders_, std::move(edges_),
                 caller != nullptr ? std::vector<std::string>() : store::current_environment(),
                 store::current_umask(), watched, holder_, deposits_, awaits_plan,
                 caller != nullptr ? std::optional(caller->key()) : std::nullopt,
                 deposits_libraries_});
  for (const auto& job : jobs_) {
    for (const auto& row : job->rows) {
      const auto& as = accepted[places_.at(row->id)];
      job->accepted.push_back(as);
      row->id = as.id;
      row->leader = as.leader;
      if (as.existed) row->first_index = as.first_index;
      row->parameters = {};
      row->machine = store::machine_name();
      row->input_listing = row->common_inputs ? row->common_inputs->id : 0;
      row->common_inputs = {};
      row->own_inputs = {};
      row->large_values = {};
    }
    job->parents.clear();
    job->reached = creation::stage::scheduled;
  }
}

}  // namespace faust::job
