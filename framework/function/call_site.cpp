#include "framework/function/call_site.hpp"

#include <algorithm>
#include <cstdio>
#include <faust/attribute.hpp>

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

namespace faust::detail {
namespace {

using function::settings;

bool is_local(const argument& one) { return one.source && one.source->is_local(); }

bool is_join(const call_request& request) { return request.form >= call_form::all; }

// Other processes cannot see local calls, so their values travel in their place.
void take_local_values(call_request& request) {
  if (request.form == call_form::first && std::ranges::any_of(request.arguments, is_local))
    throw invalid_input("a choice cannot mix local futures with others; make all local, or none");
  for (auto& one : request.arguments) {
    if (is_local(one)) one.value = std::exchange(one.source, nullptr)->value(true);
  }
  if (request.after && request.after->is_local())
    std::exchange(request.after, nullptr)->value(false);
}

std::shared_ptr<call_state> first_source_of(const call_request& request, bool only_stored) {
  for (const auto& one : request.arguments) {
    if (one.source && !(only_stored && one.source->is_local())) return one.source;
  }
  return request.after;
}

}  // namespace

call_site::call_site(std::shared_ptr<function::sender> outlet, const call_options& options)
    : outlet_(std::move(outlet)),
      chosen_(std::make_shared<const settings>(settings{options.attributes_, options.is_local_,
                                                        options.scheme_, options.grain_,
                                                        options.duplicates_})) {}

// A task of its own combines the blocks' values, so any program can read the result.
std::shared_ptr<call_state> call_site::reduce(call_request loop) const {
  auto of_blocks = *chosen_;
  auto of_fold = *chosen_;
  of_fold.attributes = {};
  for (const auto* name :
       {attribute::name, attribute::key, attribute::cancel_with, attribute::hosts,
        attribute::requirements, attribute::setup, attribute::environment,
        attribute::working_directory, attribute::priority, attribute::memory, attribute::retries,
        attribute::retry_delay, attribute::no_rerun, attribute::time_limit}) {
    if (chosen_->attributes.has_attribute(name))
      of_fold.attributes.set_attribute(name, chosen_->attributes.get_vector_attribute(name));
  }
  of_blocks.attributes.remove_attribute(attribute::name);
  if (const auto key = of_blocks.attributes.get_attribute(attribute::key); !key.empty())
    of_blocks.attributes.set_attribute(attribute::key, key + "/blocks");
  call_request fold{call_form::fold, loop.combine, {{std::move(loop.initial), nullptr}}};
  fold.arguments.push_back(
      {{}, calls().start(std::move(loop), std::make_shared<const settings>(of_blocks))});
  return calls().start(std::move(fold), std::make_shared<const settings>(of_fold));
}

std::shared_ptr<call_state> call_site::start(call_request request) const {
  if (chosen_->is_local || (function::local::is_in_force() && !is_join(request)))
    return function::local::start(std::move(request), *chosen_);
  take_local_values(request);
  outlet_->start_thread();
  const bool is_empty = request.form == call_form::map
                            ? request.item_ends.empty()
                            : request.form == call_form::loop && request.first >= request.end;
  if (is_empty && request.combine >= 0) {
    request = {call_form::fold,
               request.combine,
               {{std::move(request.initial), nullptr}, {"\x90", nullptr}}};
  } else if (is_empty) {
    request = {call_form::all};
  }
  return request.combine >= 0 ? reduce(std::move(request))
                              : calls().start(std::move(request), chosen_);
}

std::shared_ptr<call_state> follow(call_request request) {
  const auto leader = first_source_of(request, is_join(request));
  const bool is_of_nothing = request.arguments.empty() && !leader;
  if (is_of_nothing ? function::local::is_in_force() : !leader || leader->is_local())
    return function::local::start(std::move(request), {});
  const auto owner = leader ? static_cast<function::stored_call&>(*leader).group().owner : nullptr;
  return call_site(function::sender::of(owner), {}).start(std::move(request));
}

std::shared_ptr<call_state> find_call(const std::string& id) {
  auto local = function::local::find(id);
  return local ? local : function::sender::of(nullptr)->calls().find(id);
}

}  // namespace faust::detail
