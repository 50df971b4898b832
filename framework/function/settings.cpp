#include "framework/function/settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <faust/attribute.hpp>

#include "advert/bytes.hpp"
#include "framework/function/cell.hpp"
#include "framework/function/program.hpp"
#include "framework/function/registry.hpp"
#include "framework/job/draft.hpp"
#include "framework/job/running_task.hpp"
#include "framework/loop/chunker.hpp"

namespace faust::function {
namespace {

using detail::call_form;
using loop::divided_up;

// Each task of a reduction stores a value, which may be large.
constexpr std::int64_t usual_loop_tasks = 65'536;
constexpr std::int64_t usual_reduction_tasks = 8'192;
constexpr std::int64_t most_loop_tasks = 100'000'000;
constexpr std::int64_t longest_loop = std::int64_t{1} << 61U;
// A worker that is killed from outside is not to fail a loop.
constexpr int loop_retries = 3;
// An agent gets whole chunks with its tasks.
constexpr std::size_t bytes_per_chunk = 1500;

constexpr std::array forms{store::form::calls, store::form::map, store::form::loop,
                           store::form::fold,  store::form::all, store::form::first};

job::description attributes_for(const detail::call_request& request, const settings& chosen) {
  using namespace attribute;
  auto what = chosen.attributes;
  for (const auto* name :
       {executable, arguments, shell, array_indices, each_line, csv, values, gang, mpi}) {
    if (what.has_attribute(name))
      throw invalid_input(
          fmt::format("`{}` is for processes; leave it out of a call's options", name));
  }
  const bool is_loop = request.form == call_form::loop;
  if ((is_loop || request.form == call_form::map) && !what.has_attribute(max_fails))
    what.set_attribute(max_fails, 1);
  if ((is_loop || request.form == call_form::fold) && !what.has_attribute(retries))
    what.set_attribute(retries, loop_retries);
  return what.set_attribute(executable, "function");
}

}  // namespace

bool settings::allow_sharing() const {
  using namespace attribute;
  constexpr std::array<std::string_view, 11> own{
      key,    max_running,  max_fails,   input_files, output_files, checkpoint_files,
      output, error_output, data_volume, after_each,  name};
  return std::ranges::none_of(attributes.list_attributes(), [&](const auto& one) {
    return std::ranges::count(own, one) > 0 ||
           attributes.get_attribute(one).find('{') != std::string::npos;
  });
}

std::int64_t grain_of(const detail::call_request& range, const settings& chosen) {
  if (range.first < -longest_loop || range.end > longest_loop)
    throw invalid_input("a loop's indices must be within 2^61 of zero");
  const auto iterations = range.end - range.first;
  if (chosen.grain == 0)
    return divided_up(iterations, range.combine < 0 ? usual_loop_tasks : usual_reduction_tasks);
  const auto grain = std::min(chosen.grain, iterations);
  if (divided_up(iterations, grain) > most_loop_tasks) {
    throw invalid_input(
        fmt::format("a loop may have {} tasks; raise its grain to {}, or leave that out",
                    most_loop_tasks, divided_up(iterations, most_loop_tasks)));
  }
  return grain;
}

store::new_job draft_call(const detail::call_request& request, const settings& chosen) {
  auto job = job::apply_attributes(attributes_for(request, chosen));
  auto& work =
      job.function.emplace(store::function_work{forms.at(static_cast<std::size_t>(request.form))});
  job.command = {request.function >= 0            ? function_numbered(request.function).name
                 : request.form == call_form::all ? "when_all"
                                                  : "choice"};
  if (request.form == call_form::map) {
    job.is_array = true;
    job.positions = {{0, std::ssize(request.item_ends)}};
  } else if (request.form == call_form::loop) {
    job.is_array = true;
    job.first_index = request.first;
    job.index_step = grain_of(request, chosen);
    job.positions = {{0, divided_up(request.end - request.first, job.index_step)}};
    if (request.combine >= 0) job.command.push_back(function_numbered(request.combine).name);
    work.end_index = request.end;
    work.duplicates =
        chosen.duplicates && !job.no_rerun && !job.hands_on_files() && job.throttle == 0;
  }
  if (request.form != call_form::loop && request.form != call_form::map) {
    job.scheme.clear();
  } else if (chosen.rule != scheme::automatic || (job.is_loop() && job.scheme.empty())) {
    job.scheme = loop::scheme_names.at(static_cast<std::size_t>(chosen.rule));
  }
  if (request.function >= 0 && job::running_task::current() == nullptr)
    job.program_files = this_program();
  job::complete_draft(job);
  return job;
}

std::string cell_in(store::new_job& job, std::string value, std::size_t largest) {
  if (value.size() <= largest) return value;
  return cell_for(
      job.large_values.emplace_back(std::make_shared<store::large_value>(std::move(value)))->file);
}

void add_task(store::new_job& job, std::string_view cell) {
  auto& chunks = job.parameters;
  if (chunks.empty() || chunks.back().cells.size() >= bytes_per_chunk) {
    const auto next = chunks.empty() ? 0 : chunks.back().rows.hi;
    chunks.push_back({{next, next}, {}});
  }
  store::add_frame(chunks.back().cells, cell);
  ++chunks.back().rows.hi;
}

}  // namespace faust::function
