#include "framework/function/call_site.hpp"

#include <algorithm>
#include <faust/attribute.hpp>

#include "framework/function/local.hpp"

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
