#include "cli/json_output.hpp"

#include <faust/value.hpp>

#include "advert/bytes.hpp"
#include "cli/terminal.hpp"
#include "cli/wording.hpp"
#include "framework/formats/text.hpp"

namespace faust::cli {
std::optional<json> json_of(const std::string& value) {
  // The parser recurses, so what is nested deeply is left out.
  try {
    static_cast<void>(detail::value_document().parse(value, 1000));
  } catch (const invalid_input&) {
    return std::nullopt;
  }
  auto parsed = json::from_msgpack(value, true, false);
  return parsed.is_discarded() ? std::nullopt : std::optional(std::move(parsed));
}

void add_bytes(json& object, const std::string& name, const std::string& bytes) {
  formats::is_utf8(bytes) ? object[name] = bytes
                          : object[name + "_hex"] = store::to_hex(bytes).substr(2);
}

json unless_empty(const std::string& text) { return text.empty() ? json() : json(text); }

void print_json(const json& value) {
  print_line(value.dump(-1, ' ', false, json::error_handler_t::replace));
}

json job_json(const job::selection& tasks, const job::counts& counts) {
  const auto& row = *tasks.front().row;
  json by_state = json::object();
  std::int64_t total = 0;
  for (const auto& [state, count] : counts) {
    by_state[job::to_string(state)] = count;
    total += count;
  }
  const auto unless_zero = [](auto value) { return value == 0 ? json() : json(value); };
  return {{"id", row.leader},
          {"name", unless_empty(row.name)},
          {"state", job::to_string(job::summary_of(counts))},
          {"counts", by_state},
          {"tasks", row.is_overseer() ? total : job::size_of(tasks)},
          {"application", row.application},
          {"key", unless_empty(row.key)},
          {"command", row.command},
          {"working_directory", row.working_folder()},
          {"cores", row.needs.cores},
          {"memory", unless_zero(row.needs.memory)},
          {"gpus", row.needs.gpus},
          {"resources", row.needs.resources},
          {"hosts", row.hosts},
          {"input_files", row.inputs},
          {"output_files", row.outputs},
          {"priority", row.priority},
          {"estimate_s", unless_zero(row.walltime)},
          {"time_limit_s", unless_zero(row.time_limit)},
          {"retries", row.retries},
          {"submitted_at", universal_time(row.submitted_at)}};
}

json task_json(const store::job_record& row, const store::task_record& task,
               const std::vector<std::string>& parameters) {
  json named = json::object();
  for (std::size_t n = 0; n < parameters.size(); ++n) named[row.columns[n]] = parameters[n];
  if (const auto node = node_name_of(row); !node.empty()) named["node"] = node;
  return {{"id", row.leader},
          {"index", row.index_at(task.at)},
          {"state", task.state},
          {"exit_code", or_null(task.exit_code)},
          {"host", unless_empty(task.host)},
          {"attempts", task.attempts},
          {"cause", task.why ? json(store::name_of(*task.why)) : json()},
          {"reason", unless_empty(cause_text(row, task))},
          {"signal", task.signal == 0 ? json() : json(task.signal)},
          {"started_at", task.started_at ? json(universal_time(*task.started_at)) : json()},
          {"wall_s", or_null(task.wall)},
          {"cpu_s", or_null(task.cpu)},
          {"peak_memory", or_null(task.peak_memory)},
          {"parameters", named}};
}

}  // namespace faust::cli
