#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <faust/error.hpp>
#include <filesystem>
#include <thread>

#include "cli/commands/commands.hpp"
#include "cli/submitted_plan.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"
#include "framework/workflow/workflow.hpp"
#include "hostfiles/host_file.hpp"

namespace faust::cli {
namespace {

using formats::counted;
using formats::in_quotes;
using formats::printable;

constexpr double most_effort = 1000;

double parse_effort(const std::string& text) {
  if (const auto share = formats::real_within(text, 0, most_effort)) return *share;
  throw invalid_input(
      fmt::format("{} is not a number from 0 to {:g}, such as 0.5", in_quotes(text), most_effort));
}

using method = std::function<scheduler::plan(const scheduler::problem&)>;

method method_in(const invocation& line) {
  const scheduler::effort budget{
      line.parsed("--effort", parse_effort).value_or(1),
      static_cast<std::uint64_t>(line.integer("--seed", 0, INT64_MAX).value_or(1))};
  const auto name = formats::lower_case(line.value("--method").value_or("best"));
  if (name == "heft") return scheduler::heft;
  if (name != "best")
    throw invalid_input("--method: unknown method " + in_quotes(name) + "; write best or heft");
  return [budget](const scheduler::problem& asked) { return make_plan(asked, budget); };
}

hostfiles::host_file this_machine() {
  cpu_set_t allowed;
  const int cores = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : static_cast<int>(std::thread::hardware_concurrency());
  hostfiles::host_file content;
  content.hosts.emplace_back().name = "localhost";
  content.hosts[0].cores = cores;
  content.notes = {fmt::format("planning for this machine's {}; --hosts FILE plans for others",
                               counted(cores, "core"))};
  return content;
}

std::string capacity_text(const scheduler::capacity& amount) {
  const bool has_memory = amount.memory > 0 && amount.memory != workflow::ample_memory;
  return counted(amount.cores, "core") +
         (has_memory ? " and " + formats::format_size(amount.memory) + " of memory" : "");
}

void check_fit(const plan_report& report, const std::string& path) {
  const auto& hosts = report.asked.machines.hosts;
  if (hosts.empty()) throw invalid_input("--hosts: the file has no host; add one");
  const auto& tasks = report.asked.tasks;
  const auto fits_none = [&](const scheduler::task& one) {
    return std::ranges::none_of(hosts, [&](const scheduler::host& host) {
      return one.needs.cores <= host.has.cores && one.needs.memory <= host.has.memory;
    });
  };
  const auto first = std::ranges::find_if(tasks, fits_none);
  if (first == tasks.end()) return;
  const auto& largest = *std::ranges::max_element(hosts, {}, [&](const scheduler::host& host) {
    return std::tuple(std::min(host.has.cores, first->needs.cores), host.has.memory,
                      host.has.cores);
  });
  const auto others = std::ranges::count_if(tasks, fits_none) - 1;
  throw invalid_input(fmt::format(
      "{}: task {} fits no host{}: it needs {}, and the largest host, {}, has {}; give --hosts a "
      "file with a larger one",
      printable(path), in_quotes(report.ids[first - tasks.begin()]),
      others > 0 ? fmt::format(" (like {})", counted(others, "other")) : "",
      capacity_text(first->needs), in_quotes(largest.name), capacity_text(largest.has)));
}

void keep_from_chart(const std::string& input, const invocation& line) {
  std::error_code absent;
  if (std::filesystem::equivalent(input, line.value("--svg").value_or(""), absent))
    throw invalid_input("--svg would overwrite " + printable(input) + "; choose another name");
}

plan_report plan_of_file(const std::string& path, const invocation& line) {
  const auto planned = method_in(line);
  const auto hosts_path = line.value("--hosts");
  keep_from_chart(path, line);
  if (hosts_path) keep_from_chart(*hosts_path, line);
  const auto flow = workflow::read_workflow(path);
  const auto hosts = hosts_path ? hostfiles::read_host_file(*hosts_path) : this_machine();
  auto machines = workflow::platform_of(hosts);
  machines.contended = line.has("--contention");

  plan_report report;
  report.asked = workflow::problem_of(flow, std::move(machines));
  report.title = flow.name;
  for (const auto& notes : {flow.notes, hosts.notes, workflow::assumptions_about(hosts)})
    report.notes.insert(report.notes.end(), notes.begin(), notes.end());
  for (const auto& task : flow.tasks) {
    report.ids.push_back(task.id);
    report.kinds.push_back(kind_of(task));
  }
  check_fit(report, path);
  report.made = planned(report.asked);
  std::vector<int> places;
  std::ranges::transform(report.made.slots, std::back_inserter(places), &scheduler::slot::host);
  report.moved_bytes = bytes_moved(flow, report.asked.machines, places);
  return report;
}

// A folder or a program may well have a job's name.
bool names_a_file(const std::string& word) {
  return word == "-" || word.ends_with(".json") || word.ends_with(".gz") ||
         word.find('/') != std::string::npos || workflow::is_workflow_file(word);
}

plan_report plan_of(const invocation& line) {
  const auto& words = line.operands;
  std::error_code absent;
  if (std::ranges::none_of(words, names_a_file) &&
      !(line.has("--hosts") && !words.empty() && std::filesystem::exists(words[0], absent)))
    return plan_of_jobs(line);
  if (words.size() > 1)
    throw invalid_input("give one workflow file at a time; a host file goes after --hosts");
  return plan_of_file(words[0], line);
}

exit_code plan(const invocation& line) {
  present(plan_of(line), line);
  return exit_code::success;
}

}  // namespace

command plan_command() {
  return {"plan",
          "Say where and when submitted jobs, or a workflow file's tasks, would run",
          "[OPTIONS] [SEL... | FILE]",
          command::operand_kind::words,
          {{"--hosts", "FILE", "The hosts for a FILE; by default this machine"},
           {"--svg", "OUT", "Also write a Gantt chart"},
           {"--all", "", "List every task, however many"},
           app_option,
           json_option,
           {"--contention", "", "Let transfers over one link slow each other", "Planning a FILE"},
           {"--method", "NAME", "best (the default), or plain heft", "Planning a FILE"},
           {"--effort", "X", "Search X times as long as usual; 0 not at all", "Planning a FILE"},
           {"--seed", "N", "Of the search; one seed always gives one plan", "Planning a FILE"}},
          R"(  faust plan 12 --svg plan.svg
  faust plan montage.json.gz --hosts grid.xml --svg montage.svg
  faust plan montage.json.gz --hosts grid.xml --method heft --json)",
          plan};
}

}  // namespace faust::cli
