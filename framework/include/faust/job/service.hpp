#pragma once

#include <faust/job/description.hpp>
#include <faust/job/job.hpp>
#include <memory>
#include <string>
#include <vector>

namespace faust {

/// How a job depends on its parents.
enum class type {
  DATA,  ///< It uses what they make: it starts when all are done, and is canceled if one is not.
  ANY,   ///< It starts when all have ended, in whatever way.
  EACH,  ///< Like DATA, but each of its tasks waits only for the parent's matching task.
};

namespace job {

/// An application's way to create and find jobs. Copies share one connection, and may be used
/// from any thread.
class service {
 public:
  /// Starts or joins the store, and starts this machine's agent.
  service();
  /// The same name is the same application, in any process and at any later time.
  explicit service(const std::string& application);

  /// The job is new until schedule() or its own run(). If the application already has a job with
  /// the description's key, the handle then refers to that job and nothing runs again.
  job create_job(const description& what);
  job create_job(const description& what, const handle& parent, type dependency = type::DATA);
  job create_job(const description& what, const std::vector<job>& parents,
                 type dependency = type::DATA);

  /// Each member sees its place, from 0, as FAUST_INDEX.
  group create_job_group(const std::vector<description>& members);
  group create_job_group(const std::vector<description>& members, const handle& parent,
                         type dependency = type::DATA);
  group create_job_group(const std::vector<description>& members, const std::vector<job>& parents,
                         type dependency = type::DATA);

  /// Commits all new jobs at once, or none. From then on they need no application.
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

 private:
  std::shared_ptr<session> session_;
};

}  // namespace job

using job::service;

}  // namespace faust
