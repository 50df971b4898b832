#include "framework/function/sender.hpp"

#include <cstdio>

#include "framework/function/local.hpp"
#include "framework/job/running_task.hpp"

namespace faust::function {
namespace {

struct roster {
  std::mutex mutex;
  std::vector<std::weak_ptr<sender>> living;
  std::shared_ptr<sender> of_worker;
};

roster& senders() {
  static auto* const all = new roster;
  return *all;
}

std::shared_ptr<sender> enrol(std::shared_ptr<dispatcher> calls) {
  auto made = std::make_shared<sender>(std::move(calls));
  const std::lock_guard lock(senders().mutex);
  std::erase_if(senders().living, [](const auto& one) { return one.expired(); });
  senders().living.push_back(made);
  return made;
}

// No one may be left to ask.
void send_rest(dispatcher& calls) {
  try {
    calls.commit_all();
  } catch (const std::exception& refusal) {
    std::fprintf(stderr, "faust: a call was not accepted: %s\n", refusal.what());
  }
}

}  // namespace

sender::~sender() {
  if (!thread_.joinable()) return;
  calls_->stop();
  thread_.join();
  send_rest(*calls_);
}

void sender::start_thread() {
  std::call_once(started_, [this] { thread_ = std::thread([this] { calls_->serve(); }); });
}

std::shared_ptr<sender> sender::open(const std::string& application) {
  const auto make = [&] {
    auto session = std::make_shared<job::session>(application, local::is_in_force());
    if (!local::is_in_force()) session->start_agent();
    return std::make_shared<dispatcher>(std::move(session));
  };
  if (job::running_task::current() == nullptr) return enrol(make());
  const std::lock_guard lock(senders().mutex);
  if (!senders().of_worker) senders().of_worker = std::make_shared<sender>(make());
  return senders().of_worker;
}

std::shared_ptr<sender> sender::of(const std::shared_ptr<dispatcher>& calls) {
  if (job::running_task::current() != nullptr) return open(job::default_application);
  std::vector<std::weak_ptr<sender>> living;
  {
    const std::lock_guard lock(senders().mutex);
    living.assign(senders().living.rbegin(), senders().living.rend());
  }
  for (const auto& each : living) {
    if (auto one = each.lock(); one && (!calls || one->calls_ == calls)) return one;
  }
  return calls ? std::make_shared<sender>(std::make_shared<dispatcher>(calls->shared_session()))
               : open(job::default_application);
}

void sender::end_task() {
  std::unique_lock lock(senders().mutex);
  auto* const own = senders().of_worker.get();
  lock.unlock();
  if (own == nullptr) return;
  send_rest(own->calls());
  own->calls().session().withdraw_all();
  own->calls().forget_callees();
}

}  // namespace faust::function
