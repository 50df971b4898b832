// The part of job::service that deals with hosts.
#include <algorithm>
#include <faust/job/service.hpp>
#include <set>

#include "advert/pools.hpp"
#include "framework/deploy/hosts.hpp"
#include "framework/formats/text.hpp"
#include "framework/function/call_site.hpp"
#include "framework/function/local.hpp"
#include "framework/job/running_task.hpp"
#include "framework/job/session.hpp"
#include "framework/resource/contents.hpp"

namespace faust::job {
namespace {

bool is_host_file(const std::string& name) {
  return name.ends_with(".xml") || name.ends_with(".faust");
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

service::service(const std::string& application)
    : service(
          is_host_file(application) ? default_application : application,
          is_host_file(application) ? resource::from_file(application) : std::vector<resource>()) {}

service::service(const std::vector<resource>& resources)
    : service(default_application, resources) {}
service::service(const std::vector<std::string>& host_files)
    : service(default_application, host_files) {}
service::service(const std::string& application, const std::vector<std::string>& host_files)
    : service(application, resources_in(host_files)) {}

service::service(const std::string& application, const std::vector<resource>& resources)
    : caller(
          std::make_shared<detail::call_site>(function::sender::open(application), call_options())),
      session_(site().calls().shared_session()) {
  if (resources.empty() || function::local::is_whole_program()) return;
  if (running_task::current() != nullptr)
    throw invalid_input(
        "a function cannot add hosts; do that in main(), and use with() to choose among them");
  hostfiles::host_file file;
  std::set<std::string> names;
  for (const auto& each : resources) {
    const auto& [host, links, store, include_pool] = *each.contents_;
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
  for (const auto& pool : store::read_pools(session_->store())) {
    if (names.contains(pool.host)) session_->include(pool.name);
  }
}

resmon service::get_resmon() const { return detail::resmon_of({session_, &session_->store()}); }

std::vector<resource> service::resources_named(const std::vector<std::string>& names) const {
  std::map<std::string, std::string> described;
  for (const auto& one : store::read_deployments(session_->store()))
    described[one.host] = one.description;
  std::vector<resource> all;
  for (const auto& name : names) {
    resource::contents found{
        {}, {}, {session_, &session_->store()}, [owner = session_](const auto& pool) {
          owner->include(pool);
        }};
    found.description.name = name;
    if (described.contains(name)) found.description = deploy::host_in(described[name]);
    all.push_back(resource(std::make_shared<const resource::contents>(std::move(found))));
  }
  return all;
}

resource service::get_resource(const std::string& name) const {
  return resources_named({get_resmon().get(name).name})[0];
}

std::vector<resource> service::list_resources() const {
  std::vector<std::string> names;
  const auto own = session_->confined_to();
  for (const auto& host : store::read_hosts(session_->store())) {
    if (host.is_among(own)) names.push_back(host.name);
  }
  return resources_named(names);
}

}  // namespace faust::job
