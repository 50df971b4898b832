#include <fmt/core.h>

#include <faust/attribute.hpp>

#include "advert/calls.hpp"
#include "framework/function/call_site.hpp"
#include "framework/function/local.hpp"
#include "framework/job/attributes.hpp"
#include "framework/job/running_task.hpp"

// The public classes, which hand on to the others.
namespace faust {

using job::running_task;

caller caller::with(const call_options& options) const {
  return caller(std::make_shared<detail::call_site>(site_->outlet(), options));
}

std::shared_ptr<detail::call_state> caller::start(detail::call_request request) const {
  return site_->start(std::move(request));
}

std::shared_ptr<detail::call_state> caller::find(const std::string& selector) const {
  auto local = function::local::find(selector);
  return local ? local : site_->calls().find(selector);
}

namespace detail {

const std::shared_ptr<call_state>& any_future::state() const {
  if (!state_) throw invalid_input("this future refers to no call; assign one from a service");
  return state_;
}

std::string any_future::id() const { return state()->id(); }
job::state any_future::get_state() const { return state()->state(); }
job::state any_future::wait() const { return *state()->wait(store::clock::time_point::max()); }
bool any_future::wait(std::chrono::duration<double> timeout) const {
  return state()->wait(store::deadline_after(timeout)).has_value();
}
void any_future::cancel() const { state()->cancel(); }
job::job any_future::get_job() const { return state()->tasks(); }
std::string any_future::bytes(bool is_wanted) const { return state()->value(is_wanted); }

}  // namespace detail

call_options& call_options::on(const std::string& host) {
  return set_attribute(attribute::hosts, host);
}

call_options& call_options::faults(const fault_policy& policy) {
  return set_attribute(attribute::retries, policy.retries_)
      .set_attribute(attribute::retry_delay, policy.first_pause_)
      .set_attribute(attribute::no_rerun, !policy.reruns_if_lost_);
}

call_options& call_options::cancel_with(const cancellation_source& source) {
  return set_attribute(attribute::cancel_with, source.name());
}

call_options& call_options::local(bool wanted) {
  is_local_ = wanted;
  return *this;
}

call_options& call_options::scheduled_by(scheme rule) {
  scheme_ = rule;
  return *this;
}

call_options& call_options::grain(std::int64_t iterations) {
  if (iterations < 1) throw invalid_input("a grain is at least one iteration");
  grain_ = iterations;
  return *this;
}

call_options& call_options::duplicates(bool allowed) {
  duplicates_ = allowed;
  return *this;
}

cancellation_source::cancellation_source()
    : name_(fmt::format("source-{:016x}", store::random_token())) {}

cancellation_source::cancellation_source(std::string name) : name_(std::move(name)) {
  job::check_name("a cancellation source's name", name_);
}

void cancellation_source::cancel() const {
  function::local::cancel_source(name_);
  if (!function::local::is_whole_program())
    store::cancel_source(function::sender::of(nullptr)->calls().session().store(), name_);
}

bool cancellation_source::is_canceled() const {
  return function::local::is_source_canceled(name_) ||
         (!function::local::is_whole_program() &&
          store::is_source_canceled(function::sender::of(nullptr)->calls().session().store(),
                                    name_));
}

bool cancellation_token::is_canceled() const {
  return (running_task::current() != nullptr && running_task::current()->is_canceled()) ||
         (local_call_ && function::local::is_canceled(*local_call_));
}

void cancellation_token::throw_if_canceled() const {
  if (is_canceled()) throw task_canceled("this task is no longer wanted");
}

cancellation_token this_task::token() {
  if (running_task::current() != nullptr) running_task::current()->is_canceled();
  return cancellation_token(function::local::current_call());
}

std::string this_task::host() {
  return running_task::current() != nullptr ? running_task::current()->host()
                                            : store::machine_name();
}

int this_task::attempt() {
  return running_task::current() != nullptr ? running_task::current()->key().number : 1;
}

}  // namespace faust
