#include "framework/job/session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <faust/attribute.hpp>
#include <utility>

#include "framework/data/file_names.hpp"
#include "framework/formats/text.hpp"
#include "framework/job/attributes.hpp"
#include "framework/job/batch.hpp"
#include "framework/job/dependencies.hpp"
#include "framework/job/inputs.hpp"
#include "framework/job/running_task.hpp"
#include "framework/planning/replan.hpp"

namespace faust::job {
namespace {

using stage = creation::stage;

bool is_in_worker() { return running_task::current() != nullptr; }

std::string checked_application(std::string name) {
  check_name("an application's name", name);
  return name;
}

// Ids are unique in the store, but a name or `last` means this application's own.
selection select_parents(store::client& store, const std::string& application,
                         const std::vector<std::string>& selectors) {
  selection parents;
  for (const auto& selector : selectors) {
    const bool anywhere = application == default_application ||
                          std::isdigit(static_cast<unsigned char>(selector[0])) != 0;
    const auto found =
        select(store, anywhere ? std::nullopt : std::optional(application), {selector});
    parents.insert(parents.end(), found.begin(), found.end());
  }
  return parents;
}

std::vector<std::string> selectors_in(const std::vector<description>& descriptions,
                                      const char* name) {
  std::vector<std::string> selectors;
  for (const auto& what : descriptions) {
    if (!what.has_attribute(name)) continue;
    if (!selectors.empty() && selectors != what.get_vector_attribute(name)) {
      throw invalid_input(
          std::string(name) +
          ": a group's members must have the same parents; create them as jobs instead");
    }
    selectors = what.get_vector_attribute(name);
  }
  return selectors;
}

void widen_to_gangs(store::client& store, creation::parent& parent) {
  if (std::ranges::none_of(parent.tasks, [](const auto& some) { return some.row->gang_size > 0; }))
    return;
  parent.tasks = parent.origin ? whole_of(*parent.origin) : with_whole_gangs(store, parent.tasks);
  if (parent.kind == store::edge_kind::each) parent.kind = store::edge_kind::done;
}

void check_files(const std::vector<store::new_job>& rows,
                 const std::vector<creation::parent>& parents) {
  selection makers;
  for (const auto& parent : parents) {
    if (parent.kind != store::edge_kind::done) continue;
    std::ranges::copy_if(parent.tasks, std::back_inserter(makers),
                         [](const selected& some) { return !some.row->outputs.empty(); });
  }
  check_parents_outputs(makers);
  for (const auto& row : rows) {
    if (!row.absent_input.empty() && parents.empty()) {
      throw invalid_input("--in: there is no " + formats::in_quotes(row.absent_input) + " in " +
                          formats::printable(row.working_folder()) +
                          "; mend the name, or add the job that makes it with --after");
    }
  }
}

}  // namespace

void check_hosts(const std::vector<std::string>& names,
                 const std::vector<store::host_record>& known) {
  std::vector<std::string_view> pools;
  for (const auto& host : known) pools.insert(pools.end(), host.pools.begin(), host.pools.end());
  auto places = pools;
  for (const auto& host : known)
    places.insert(places.end(), {host.name, host.site.empty() ? host.name : host.site});
  for (const std::string_view given : names) {
    const bool is_queue = given.starts_with(store::batch_prefix);
    const auto name = given.substr(is_queue ? store::batch_prefix.size() : 0);
    const auto& candidates = is_queue ? pools : places;
    if (std::ranges::count(candidates, name) > 0) continue;
    const auto hint = formats::spelling_hint(name, candidates);
    throw not_found(fmt::format(
        "no {} is named {}{}",
        is_queue        ? "pool"
        : pools.empty() ? "host or site"
                        : "host, site or pool",
        formats::in_quotes(name),
        hint.empty() ? fmt::format("; `faust {} ls` lists them", is_queue ? "pool" : "host")
                     : hint));
  }
}

void session::include(const std::string& pool) {
  const std::lock_guard lock(mutex_);
  if (default_hosts_.empty() || std::ranges::count(default_hosts_, pool) > 0) return;
  default_hosts_.insert(std::ranges::upper_bound(default_hosts_, pool), pool);
  hosts_expire_at_ = {};
}

selection whole_of(const creation& job) {
  selection tasks;
  for (const auto& row : job.rows) tasks.push_back({row, {0, row->extent()}});
  return tasks;
}

session::session(std::string application, bool is_lazy)
    : application_(checked_application(std::move(application))),
      store_(
          is_in_worker() ? running_task::current()->where() : store::location::from_environment(),
          store::client::passive{}),
      agent_(store_.where()),
      submitter_(store_, application_) {
  is_in_worker() ? store_.suit_to_worker() : store_.allow_connections(4);
  if (!is_lazy) store();
}

store::client& session::store() {
  if (is_in_worker() || is_prepared_) return store_;
  const std::lock_guard lock(preparing_);
  if (!is_prepared_) store_.reconnect();
  is_prepared_ = true;
  return store_;
}

const std::vector<std::string>& session::default_hosts() const {
  return is_in_worker() ? running_task::current()->callee_hosts() : default_hosts_;
}

std::vector<std::string> session::confined_to() {
  const std::lock_guard lock(mutex_);
  return default_hosts();
}

// Or a long chain that was never scheduled would be destroyed by recursion.
session::~session() { withdraw_all(); }

void session::withdraw_all() {
  const std::lock_guard lock(mutex_);
  for (const auto& [number, job] : waiting_) {
    job->reached = stage::withdrawn;
    job->parents.clear();
  }
  waiting_.clear();
}

void session::start_agent() {
  store();
  if (is_in_worker() || agent_.pid()) return;
  store_.where().resume();
  agent_.ensure_running();
}

// A program that submits job after job asks once a second.
const std::vector<store::host_record>& session::recent_hosts() {
  if (store::clock::now() >= hosts_expire_at_) {
    hosts_ = store::read_hosts(store());
    hosts_expire_at_ = store::clock::now() + std::chrono::seconds(1);
  }
  return hosts_;
}

std::shared_ptr<creation> session::create(std::vector<store::new_job> rows,
                                          std::vector<description> descriptions,
                                          const std::vector<handle>& parents,
                                          store::edge_kind kind) {
  auto job = prepare(std::move(rows), std::move(descriptions), parents, kind);
  const std::lock_guard lock(mutex_);
  job->number = ++created_;
  waiting_.emplace(job->number, job);
  return job;
}

std::shared_ptr<creation> session::prepare(std::vector<store::new_job> rows,
                                           std::vector<description> descriptions,
                                           const std::vector<handle>& parents,
                                           store::edge_kind kind) {
  auto job = std::make_shared<creation>();
  for (const auto& [name, named_kind] : {std::pair{attribute::after, store::edge_kind::done},
                                         {attribute::after_any, store::edge_kind::any},
                                         {attribute::after_each, store::edge_kind::each}}) {
    const auto selectors = selectors_in(descriptions, name);
    if (!selectors.empty())
      job->parents.push_back(
          {nullptr, select_parents(store(), application_, selectors), named_kind});
  }
  for (const auto& parent : parents) {
    const auto& held = parent.checked();
    if (held.owner.get() != this && held.origin && held.origin->reached != stage::scheduled) {
      throw invalid_input("the parent is a new job of another service; schedule it there first");
    }
    job->parents.push_back({held.origin, held.tasks, kind});
  }
  for (auto& parent : job->parents) {
    if (parent.kind != store::edge_kind::each) parent.tasks = deciding(parent.tasks);
    widen_to_gangs(store(), parent);
  }
  job->descriptions = std::move(descriptions);
  check_files(rows, job->parents);
  for (const auto& row : rows) {
    if (!data::names_replicated_files(row)) continue;
    check_replicated_files({store(), is_in_worker() ? running_task::current()->key().job : 0}, row,
                           !job->parents.empty());
  }

  const std::lock_guard lock(mutex_);
  for (auto& row : rows) {
    try {
      if (!row.hosts.empty()) check_hosts(row.hosts, recent_hosts());
    } catch (const not_found&) {
      start_agent();
      hosts_expire_at_ = {};
      check_hosts(row.hosts, recent_hosts());
    }
    if (row.hosts.empty()) row.hosts = default_hosts();
    if (row.function) row.function->callee_hosts = default_hosts();
  }
  const store::job_id leader = last_placeholder_ - 1;
  for (auto& row : rows) {
    row.id = --last_placeholder_;
    row.leader = leader;
    job->rows.push_back(std::make_shared<store::new_job>(std::move(row)));
  }
  // Tasks that cannot be paired are refused here, where the caller can tell which job it was.
  for (const auto& parent : job->parents) {
    if (parent.kind == store::edge_kind::each && !job->rows.empty())
      edges_between(parent.tasks, whole_of(*job), parent.kind);
  }
  return job;
}

std::vector<std::shared_ptr<creation>> session::due(const std::shared_ptr<creation>& only) {
  std::map<std::uint64_t, std::shared_ptr<creation>> chosen;
  for (std::vector unvisited{only}; only && !unvisited.empty();) {
    const auto job = std::move(unvisited.back());
    unvisited.pop_back();
    if (!job || job->reached != stage::created || !chosen.emplace(job->number, job).second)
      continue;
    for (const auto& parent : job->parents) unvisited.push_back(parent.origin);
  }

  std::vector<std::shared_ptr<creation>> jobs;
  std::vector<std::uint64_t> orphans;
  for (const auto& [number, job] : only ? chosen : waiting_) {
    const auto is_withdrawn = [](const creation::parent& parent) {
      return parent.origin && parent.origin->reached == stage::withdrawn;
    };
    std::erase_if(job->parents, [&](const auto& parent) {
      return parent.kind == store::edge_kind::any && is_withdrawn(parent);
    });
    if (std::any_of(job->parents.begin(), job->parents.end(), is_withdrawn)) {
      job->reached = stage::withdrawn;
      job->parents.clear();
      orphans.push_back(number);
    } else {
      jobs.push_back(job);
    }
  }
  for (const auto number : orphans) waiting_.erase(number);
  return jobs;
}

void session::schedule(const std::shared_ptr<creation>& only) {
  const std::lock_guard lock(mutex_);
  send(due(only));
}

void session::submit(const std::vector<std::shared_ptr<creation>>& jobs) {
  const std::lock_guard lock(mutex_);
  send(jobs);
}

void session::plan_files(batch& next) {
  if (!next.has_files() && (!next.has_program() || has_sent_program_)) return;
  agent_.wait_until_registered();
  next.plan_files(recent_hosts(), agent_.host(), !store_.where().external);
}

void session::send(const std::vector<std::shared_ptr<creation>>& jobs) {
  if (jobs.empty()) return;
  store().expect_connected();
  start_agent();

  batch next(jobs);
  plan_files(next);
  const bool watched = std::exchange(waited_last_, false) && next.rows() == 1;
  const auto mark = watched ? store_.notifications().arm() : 0;
  const bool plans = next.is_worth_planning();
  next.submit(submitter_, watched, plans);
  has_sent_program_ = has_sent_program_ || next.has_program();
  for (const auto& job : jobs) waiting_.erase(job->number);
  watched_.reset();
  if (watched && !jobs[0]->rows.empty() && !jobs[0]->accepted[0].existed)
    watched_.emplace(jobs[0]->rows[0]->id, mark);
  if (plans) planning::plan_if_awaited(store_);
}

bool session::withdraw(creation& job) {
  const std::lock_guard lock(mutex_);
  if (job.reached == stage::scheduled) return false;
  job.reached = stage::withdrawn;
  job.parents.clear();
  waiting_.erase(job.number);
  return true;
}

std::optional<store::listener::mark> session::begin_wait(const selection& tasks) {
  const std::lock_guard lock(mutex_);
  waited_last_ = true;
  const auto watched = std::exchange(watched_, std::nullopt);
  if (!watched || tasks.size() != 1 || tasks[0].row->id != watched->first) return std::nullopt;
  return watched->second;
}

void session::forget_watch() {
  const std::lock_guard lock(mutex_);
  watched_.reset();
}

}  // namespace faust::job
