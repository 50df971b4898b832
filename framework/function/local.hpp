#pragma once

#include "framework/function/call_state.hpp"
#include "framework/function/settings.hpp"

// Calls that run on this process's threads, as many at once as it has cores.
namespace faust::function::local {

/// FAUST_LOCAL is set.
bool is_whole_program();
/// That, or this thread is running a local call.
bool is_in_force();
/// Null if this thread is running none.
std::shared_ptr<detail::call_state> current_call();

std::shared_ptr<detail::call_state> start(detail::call_request request, const settings& chosen);
/// Null unless it is a local call's id, name or key.
std::shared_ptr<detail::call_state> find(const std::string& selector);

bool is_canceled(const detail::call_state& call);
void cancel_source(const std::string& name);
bool is_source_canceled(const std::string& name);

/// For a worker's main thread, which has one of the cores whenever it is not waiting.
void take_a_core();
/// Cancels what a task has left. False if some of that runs on regardless.
bool end_task();

}  // namespace faust::function::local
