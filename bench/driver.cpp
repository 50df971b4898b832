// FAUST's public API behind C functions, so that the Python harness calls it in-process, as it
// does the peers. Each returns 0 on success.
#include <faust/faust.hpp>
#include <iostream>

using namespace faust;

namespace {

job::service& service_in_use() {
  static job::service s;
  return s;
}

job::description describe(const char* const* argv, int priority = 0) {
  std::vector<std::string> arguments;
  for (const auto* argument = argv + 1; *argument != nullptr; ++argument)
    arguments.emplace_back(*argument);
  job::description jd;
  jd.set_attribute(attribute::executable, argv[0]).set_attribute(attribute::arguments, arguments);
  if (priority != 0) jd.set_attribute(attribute::priority, priority);
  return jd;
}

template <class Work>
int guarded(Work work) {
  try {
    return work(service_in_use()) ? 0 : 1;
  } catch (const std::exception& problem) {
    std::cerr << problem.what() << '\n';
    return 1;
  }
}

std::vector<job::job> schedule_jobs(job::service& s, const job::description& jd, long n) {
  std::vector<job::job> jobs;
  jobs.reserve(static_cast<std::size_t>(n));
  for (long made = 0; made < n; ++made) jobs.push_back(s.create_job(jd));
  s.schedule();
  return jobs;
}

}  // namespace

extern "C" {

int run_group(const char* const* argv, long n) {
  return guarded([&](job::service& s) {
    const auto group = s.create_job_group(std::vector(static_cast<std::size_t>(n), describe(argv)));
    s.schedule();
    return group.wait() == job::state::done;
  });
}

int run_jobs(const char* const* argv, long n) {
  return guarded([&](job::service& s) {
    const auto jobs = schedule_jobs(s, describe(argv), n);
    return (n == 1 ? jobs[0].wait() : job::wait_all(jobs)) == job::state::done;
  });
}

int run_chain(const char* const* argv, long n) {
  return guarded([&](job::service& s) {
    const auto jd = describe(argv);
    auto last = s.create_job(jd);
    for (long made = 1; made < n; ++made) last = s.create_job(jd, last, type::DATA);
    s.schedule();
    return last.wait() == job::state::done;
  });
}

int queue_jobs(const char* const* argv, long n) {
  return guarded([&](job::service& s) { return !schedule_jobs(s, describe(argv, -1), n).empty(); });
}
}
