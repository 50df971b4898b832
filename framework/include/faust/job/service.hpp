#pragma once

#include <faust/caller.hpp>
#include <faust/job/description.hpp>
#include <faust/job/job.hpp>
#include <faust/resource.hpp>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

namespace faust {

/// How a job depends on its parents.
enum class type {
  DATA,  ///< It uses what they make: it starts when all are done, and is canceled if one is not.
  ANY,   ///< It starts when all have ended, in whatever way.
  EACH,  ///< Like DATA, but each of its tasks waits only for the parent's matching task.
  COMM,  ///< For a group: like DATA, and its members are a gang, which starts and fails as one.
};

namespace job {

/// An application's way to create and find jobs, and to call functions. Copies share one
/// connection, and may be used from any thread. Inside a function, any service is its caller's
/// application.
class service : public caller {
 public:
  /// Starts or joins the store, and starts this machine's agent.
  service();
  /// The same name is the same application, in any process and at any later time.
  /// One that ends in .xml or .faust is a host file's instead.
  explicit service(const std::string& application);

  /// Also deploys agents on these hosts, and returns once they take work. Its jobs run only there,
  /// unless they have `hosts` of their own. Throws error if one fails, or if none can be reached.
  service(const std::string& application, const std::vector<resource>& resources);
  service(const std::string& application, std::initializer_list<resource> resources)
      : service(application, std::vector(resources)) {}
  service(const std::string& application, const resource& only)
      : service(application, std::vector{only}) {}
  explicit service(const std::vector<resource>& resources);
  /// The same for the hosts of host files.
  service(const std::string& application, const std::vector<std::string>& host_files);
  service(const std::string& application, std::initializer_list<std::string> host_files)
      : service(application, std::vector(host_files)) {}
  service(const std::string& application, const std::string& host_file)
      : service(application, std::vector{host_file}) {}
  explicit service(const std::vector<std::string>& host_files);

  /// The job is new until schedule() or its own run(). If the application already has a job with
  /// the description's key, the handle then refers to that job and nothing runs again.
  job create_job(const description& what);
  job create_job(const description& what, const handle& parent, type dependency = type::DATA);
  job create_job(const description& what, const std::vector<job>& parents,
                 type dependency = type::DATA);

  /// Each member sees its place, from 0, as FAUST_INDEX.
  group create_job_group(const std::vector<description>& members, type kind = type::DATA);
  group create_job_group(const std::vector<description>& members, const handle& parent,
                         type dependency = type::DATA);
  group create_job_group(const std::vector<description>& members, const std::vector<job>& parents,
                         type dependency = type::DATA);

  /// Commits all calls so far, and then all new jobs at once, or none. From then on they need no
  /// application.
  void schedule();

  /// Drops the connection; work goes on. Until reconnect(), what needs the store throws
  /// store_unreachable.
  void disconnect();
  void reconnect();

  /// By id ("12", "12.5"), by name, by key, or "last". Throws not_found.
  [[nodiscard]] job get_job(const std::string& selector) const;
  [[nodiscard]] group get_job_group(const std::string& selector) const;
  /// The application's scheduled jobs, oldest first. A group or an array is one job.
  [[nodiscard]] std::vector<job> list_jobs() const;

  /// Throws not_found.
  [[nodiscard]] resource get_resource(const std::string& name) const;
  /// Those that the service was made with; if with none, all the store's hosts.
  [[nodiscard]] std::vector<resource> list_resources() const;
  [[nodiscard]] resmon get_resmon() const;

 private:
  [[nodiscard]] std::vector<resource> resources_named(const std::vector<std::string>& names) const;

  std::shared_ptr<session> session_;
};

}  // namespace job

using job::service;

}  // namespace faust
