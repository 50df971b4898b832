#include "framework/function/local.hpp"

#include <faust/attribute.hpp>

#include "advert/process.hpp"
#include "framework/function/cell.hpp"
#include "framework/function/local_engine.hpp"
#include "framework/function/registry.hpp"

namespace faust::function::local {
namespace {

using detail::call_form;
using detail::call_request;

constexpr std::int64_t chunks_per_core = 16;

std::string values_of(const call_request& request) {
  if (request.after) request.after->value(false);
  array_builder all;
  for (const auto& one : request.arguments)
    all.add(one.source ? one.source->value(true) : one.value);
  return std::move(all).finish();
}

// It waits for the futures that are stored as it runs.
std::shared_ptr<call> call_after(const call_request& request) {
  auto made = std::make_shared<call>();
  const auto add = [&](const std::shared_ptr<detail::call_state>& source) {
    if (source && source->is_local())
      made->parents.push_back(std::static_pointer_cast<call>(source));
  };
  for (const auto& one : request.arguments) add(one.source);
  add(request.after);
  return made;
}

std::shared_ptr<call> single(call_request request) {
  auto made = call_after(request);
  made->owns_parents = request.form != call_form::call;
  if (request.form >= call_form::all) {
    made->does = request.form == call_form::all ? call::kind::all : call::kind::first;
    return made;
  }
  made->body = [request = std::move(request)] {
    const auto& function = function_numbered(request.function);
    const auto arguments = values_of(request);
    std::string result;
    value_writer out(result);
    detail::value_document document;
    (request.form == call_form::fold ? function.fold : function.call)(document.parse(arguments),
                                                                      out);
    return result;
  };
  return made;
}

std::string run_chunk(const call_request& request, std::int64_t grain, store::run tasks) {
  const auto shared = values_of(request);
  detail::value_document document;
  const auto bound = function_numbered(request.function).bind(document.parse(shared));
  const auto combine =
      request.combine < 0 ? nullptr : function_numbered(request.combine).accumulate;
  array_builder all;
  std::string result;
  value_writer out(result);
  for (auto at = tasks.lo; at < tasks.hi && !is_canceled(*engine::current());
       ++at, result.clear()) {
    if (request.form == call_form::map) {
      const auto end = request.item_ends.begin() + at;
      const auto start = at == 0 ? 0 : end[-1];
      bound->call(document.parse(std::string_view(request.items).substr(start, *end - start)), out);
      all.add(result);
    } else {
      const auto first = request.first + at * grain;
      bound->iterate(first, std::min(first + grain, request.end), combine, out);
      all.add_elements_of(result);
    }
  }
  return std::move(all).finish();
}

std::shared_ptr<call> in_chunks(const std::shared_ptr<const call_request>& request,
                                const settings& chosen) {
  const bool is_map = request->form == call_form::map;
  const bool has_iterations = !is_map && request->first < request->end;
  const auto grain = has_iterations ? grain_of(*request, chosen) : 1;
  const auto tasks = has_iterations ? (request->end - request->first - 1) / grain + 1
                                    : std::ssize(request->item_ends);
  const auto size = tasks / (chunks_per_core * cores()) + 1;
  auto whole = std::make_shared<call>();
  whole->does = call::kind::concatenation;
  whole->owns_parents = true;
  for (std::int64_t lo = 0; lo < tasks; lo += size) {
    auto chunk = call_after(*request);
    chunk->body = [=] { return run_chunk(*request, grain, {lo, std::min(lo + size, tasks)}); };
    chunk->source = chosen.attributes.get_attribute(attribute::cancel_with);
    engine::instance().add(whole->parents.emplace_back(std::move(chunk)));
  }
  if (request->combine < 0) return whole;
  engine::instance().add(whole);
  return single({call_form::fold, request->combine, {{request->initial, nullptr}, {{}, whole}}});
}

}  // namespace

bool is_whole_program() {
  static const bool is_set = store::environment_variable("FAUST_LOCAL").value_or("0") != "0";
  return is_set;
}

bool is_in_force() { return engine::current() || is_whole_program(); }

std::shared_ptr<detail::call_state> current_call() { return engine::current(); }

std::shared_ptr<detail::call_state> start(call_request request, const settings& chosen) {
  const auto made =
      request.form == call_form::map || request.form == call_form::loop
          ? in_chunks(std::make_shared<const call_request>(std::move(request)), chosen)
          : single(std::move(request));
  made->source = chosen.attributes.get_attribute(attribute::cancel_with);
  engine::instance().add(made);
  for (const auto* label : {attribute::name, attribute::key}) {
    if (chosen.attributes.has_attribute(label))
      engine::instance().name(chosen.attributes.get_attribute(label), made);
  }
  return made;
}

std::shared_ptr<detail::call_state> find(const std::string& selector) {
  auto found = engine::instance().find(selector);
  if (!found && selector.starts_with("local-") &&
      selector.find_first_not_of("0123456789", 6) == std::string::npos)
    throw not_found(selector +
                    " was a local call, which only its own process knows; pass its value");
  return found;
}

bool is_canceled(const detail::call_state& call) {
  return static_cast<const local::call&>(call).reached == job::state::canceled;
}

void cancel_source(const std::string& name) { engine::instance().cancel_source(name); }
bool is_source_canceled(const std::string& name) {
  return engine::instance().is_source_canceled(name);
}
void take_a_core() { engine::instance().take_a_core(); }
bool end_task() { return engine::instance().end_task(); }

}  // namespace faust::function::local
