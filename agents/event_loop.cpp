#include "agents/event_loop.hpp"

#include <fcntl.h>

// Boost 1.74 uses this without including it.
#include <utility>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/signal_set.hpp>
#include <unordered_map>

namespace faust::agent {

namespace asio = boost::asio;
using watched = asio::posix::stream_descriptor;

struct event_loop::parts {
  asio::io_context context{1};
  asio::signal_set signals{context};
  std::unordered_map<int, std::shared_ptr<watched>> descriptors;
};

event_loop::event_loop() : parts_(std::make_unique<parts>()) {}

event_loop::~event_loop() {
  for (const auto& [fd, descriptor] : parts_->descriptors) descriptor->release();
}

void event_loop::when_ready(int fd, event wanted, std::function<void()> callback) {
  auto& descriptor = parts_->descriptors[fd];
  const bool is_new = !descriptor;
  const int flags = is_new ? ::fcntl(fd, F_GETFL) : 0;
  if (is_new) descriptor = std::make_shared<watched>(parts_->context, fd);
  // An event that is already queued when its descriptor is forgotten cannot be canceled.
  descriptor->async_wait(wanted == event::readable ? watched::wait_read : watched::wait_write,
                         [remembered = std::weak_ptr(descriptor),
                          call = std::move(callback)](const auto& /*canceled*/) {
                           if (!remembered.expired()) call();
                         });
  if (is_new) ::fcntl(fd, F_SETFL, flags);  // Asio made it non-blocking
}

void event_loop::forget(int fd) {
  if (auto entry = parts_->descriptors.extract(fd)) entry.mapped()->release();
}

void event_loop::on_termination(std::function<void()> callback) {
  parts_->signals.add(SIGTERM);
  parts_->signals.add(SIGINT);
  parts_->signals.async_wait([call = std::move(callback)](const auto& canceled, int /*number*/) {
    if (!canceled) call();
  });
}

void event_loop::run_until(std::chrono::steady_clock::time_point deadline) {
  parts_->context.restart();
  const auto stay_busy = asio::make_work_guard(parts_->context);
  parts_->context.run_one_until(deadline);
  for (int handled = 0; handled < 64 && parts_->context.poll_one() > 0;) ++handled;
}

}  // namespace faust::agent
