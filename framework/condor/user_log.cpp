#include "framework/condor/user_log.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <array>
#include <chrono>
#include <ctime>

#include "advert/descriptor.hpp"
#include "framework/formats/text.hpp"

namespace faust::condor {
namespace {

using store::cause;

std::string event(int number, const settings& task, double moment, const std::string& body) {
  const auto whole = static_cast<std::time_t>(moment);
  std::tm parts{};
  std::array<char, 32> time{};
  std::strftime(time.data(), time.size(), "%Y-%m-%d %H:%M:%S", ::localtime_r(&whole, &parts));
  return fmt::format(
      "{:03} ({:03}.{:03}.000) {} {}...\n", number, task.number(key::cluster).value_or(0),
      task.number(key::index).value_or(0) - task.number(key::first_index).value_or(0), time.data(),
      body);
}

std::string usage_line(double cpu, const char* of_what) {
  const auto seconds = static_cast<std::int64_t>(cpu);
  return fmt::format("\t\tUsr {} {:02}:{:02}:{:02}, Sys 0 00:00:00  -  {} Usage\n", seconds / 86400,
                     seconds / 3600 % 24, seconds / 60 % 60, seconds % 60, of_what);
}

std::string run_usage(double cpu) {
  return usage_line(cpu, "Run Remote") + usage_line(0, "Run Local");
}

}  // namespace

std::string submitted_event(const settings& task, double moment) {
  const auto node = task.has(key::node) ? "    DAG Node: " + task[key::node] + "\n" : "";
  return event(0, task, moment, "Job submitted from host: <faust>\n" + node);
}

std::string executing_event(const settings& task, const std::string& host, double moment) {
  return event(1, task, moment, fmt::format("Job executing on host: <{}>\n", host));
}

std::string ended_event(const settings& task, const store::outcome& result, double moment) {
  const auto reason =
      "\t" +
      formats::printable(result.message.empty() ? std::string(store::name_of(result.why))
                                                : result.message) +
      "\n";
  switch (result.why) {
    case cause::success:
    case cause::exit_code:
    case cause::signal:
      return event(
          5, task, moment,
          "Job terminated.\n" +
              (result.signal != 0
                   ? fmt::format("\t(0) Abnormal termination (signal {})\n\t(0) No core file\n",
                                 result.signal)
                   : fmt::format("\t(1) Normal termination (return value {})\n",
                                 result.exit_code.value_or(0))) +
              run_usage(result.cpu) + usage_line(result.cpu, "Total Remote") +
              usage_line(0, "Total Local"));
    case cause::preempted:
    case cause::requeued:
    case cause::lost:
      return event(4, task, moment, "Job was evicted.\n\t(0) CPU times\n" + run_usage(result.cpu));
    case cause::held:
      return event(12, task, moment, "Job was held.\n" + reason);
    default:
      return event(9, task, moment, "Job was aborted.\n" + reason);
  }
}

void append_events(const std::string& log, const std::string& events) {
  if (const auto file =
          store::descriptor::open(log, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK, 0666))
    static_cast<void>(file.write(events));
}

double wall_clock() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace faust::condor
