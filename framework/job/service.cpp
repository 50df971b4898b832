#include <fmt/core.h>

#include <algorithm>
#include <faust/job/service.hpp>
#include <set>

#include "advert/reader.hpp"
#include "framework/deploy/hosts.hpp"
#include "framework/formats/text.hpp"
#include "framework/job/draft.hpp"
#include "framework/job/session.hpp"
#include "framework/resource/contents.hpp"

namespace faust::job {
namespace {

store::edge_kind edge_kind_of(type dependency) {
  if (dependency == type::DATA) return store::edge_kind::done;
  return dependency == type::ANY ? store::edge_kind::any : store::edge_kind::each;
}

job make_job(session& owner, const description& what, const std::vector<handle>& parents,
             type dependency) {
  std::vector<std::string> notes;
  std::vector<store::new_job> rows;
  rows.push_back(draft(what, notes));
  const auto made = owner.create(std::move(rows), {what}, parents, edge_kind_of(dependency));
  return owner.handle_to<job>(made, whole_of(*made), true);
}

// Neighbours that are alike share a row, so a large group costs no more than one job.
group make_group(session& owner, const std::vector<description>& members,
                 const std::vector<handle>& parents, type dependency) {
  std::vector<store::new_job> rows;
  std::vector<description> distinct;
  for (std::size_t first = 0, end = 0; first < members.size(); first = end) {
    while (end < members.size() && members[end] == members[first]) ++end;
    try {
      rows.push_back(draft_members(members[first], static_cast<std::int64_t>(first),
                                   static_cast<std::int64_t>(end - first)));
    } catch (const invalid_input& problem) {
      throw invalid_input(fmt::format("member {}: {}", first, problem.what()));
    }
    distinct.push_back(members[first]);
  }
  const auto made =
      owner.create(std::move(rows), std::move(distinct), parents, edge_kind_of(dependency));
  return owner.handle_to<group>(made, whole_of(*made), true);
}

template <class Handle>
Handle find(session& owner, const std::string& selector) {
  const auto jobs = by_job(select(owner.store(), owner.application(), {selector}));
  const auto all_rows = select_whole(
      store::find_jobs(owner.store(), {owner.application(), jobs.back()[0].row->leader, {}, {}}));
  return owner.handle_to<Handle>(nullptr, jobs.back(), size_of(jobs.back()) == size_of(all_rows));
}

std::vector<resource> resources_in(const std::vector<std::string>& host_files) {
  std::vector<resource> all;
  for (const auto& file : host_files)
    std::ranges::move(resource::from_file(file), std::back_inserter(all));
  return all;
}

// A host that is only out of reach joins by itself later.
void check_outcomes(const std::vector<store::deployment>& outcomes) {
  std::vector<std::string> problems;
  bool one_failed = false;
  for (const auto& one : outcomes) {
    if (one.outcome.state != "running") problems.push_back(one.host + ": " + one.outcome.problem);
    one_failed = one_failed || one.outcome.state == "failed";
  }
  if (one_failed || (!problems.empty() && problems.size() == outcomes.size()))
    throw error(formats::joined(problems, "\n"));
}

}  // namespace

service::service(const std::vector<resource>& resources)
    : service(default_application, resources) {}
service::service(const std::vector<std::string>& host_files)
    : service(default_application, host_files) {}
service::service(const std::string& application, const std::vector<std::string>& host_files)
    : service(application, resources_in(host_files)) {}

service::service(const std::string& application, const std::vector<resource>& resources)
    : service(application) {
  hostfiles::host_file file;
  std::set<std::string> names;
  for (const auto& each : resources) {
    const auto& [host, links, store] = *each.contents_;
    if (!names.insert(host.name).second)
      throw invalid_input("two resources are named " + formats::in_quotes(host.name) +
                          "; set another \"name\" on one");
    // One that came from a service may have no address, and needs none.
    if (host.url || !store) file.hosts.push_back(host);
    file.links.insert(file.links.end(), links.begin(), links.end());
  }
  deploy::local_agent(session_->store().where()).wait_until_registered();
  check_outcomes(deploy::add_hosts(session_->store(), std::move(file), false, {}));
  session_->confine_to({names.begin(), names.end()});
}

service::service() : service(default_application) {}

service::service(const std::string& application)
    : session_(std::make_shared<session>(application)) {
  session_->start_agent();
}

job service::create_job(const description& what) {
  return make_job(*session_, what, {}, type::DATA);
}

job service::create_job(const description& what, const handle& parent, type dependency) {
  return make_job(*session_, what, {parent}, dependency);
}

job service::create_job(const description& what, const std::vector<job>& parents, type dependency) {
  return make_job(*session_, what, {parents.begin(), parents.end()}, dependency);
}

group service::create_job_group(const std::vector<description>& members) {
  return make_group(*session_, members, {}, type::DATA);
}

group service::create_job_group(const std::vector<description>& members, const handle& parent,
                                type dependency) {
  return make_group(*session_, members, {parent}, dependency);
}

group service::create_job_group(const std::vector<description>& members,
                                const std::vector<job>& parents, type dependency) {
  return make_group(*session_, members, {parents.begin(), parents.end()}, dependency);
}

void service::schedule() { session_->schedule(); }

void service::disconnect() { session_->store().disconnect(); }

void service::reconnect() {
  session_->store().reconnect();
  session_->start_agent();
}

job service::get_job(const std::string& selector) const { return find<job>(*session_, selector); }

group service::get_job_group(const std::string& selector) const {
  return find<group>(*session_, selector);
}

std::vector<job> service::list_jobs() const {
  std::vector<job> jobs;
  for (auto& tasks : by_job(select_whole(
           store::find_jobs(session_->store(), {session_->application(), {}, {}, {}})))) {
    jobs.push_back(session_->handle_to<job>(nullptr, std::move(tasks), true));
  }
  return jobs;
}

resmon service::get_resmon() const { return resmon({session_, &session_->store()}); }

resource service::get_resource(const std::string& name) const {
  resource::contents found{{}, {}, {session_, &session_->store()}};
  found.description.name = get_resmon().get(name).name;
  for (const auto& one : store::read_deployments(session_->store())) {
    if (one.host == name) found.description = deploy::host_in(one.description);
  }
  return resource(std::make_shared<const resource::contents>(std::move(found)));
}

std::vector<resource> service::list_resources() const {
  std::map<std::string, std::string> described;
  for (const auto& one : store::read_deployments(session_->store()))
    described[one.host] = one.description;
  const auto& own = session_->default_hosts();
  std::vector<resource> all;
  for (const auto& host : store::read_hosts(session_->store())) {
    if (!own.empty() && !std::ranges::binary_search(own, host.name)) continue;
    resource::contents found{{}, {}, {session_, &session_->store()}};
    found.description.name = host.name;
    if (described.contains(host.name)) found.description = deploy::host_in(described[host.name]);
    all.push_back(resource(std::make_shared<const resource::contents>(std::move(found))));
  }
  return all;
}

}  // namespace faust::job
