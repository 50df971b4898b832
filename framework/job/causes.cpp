#include "framework/job/causes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "framework/formats/text.hpp"

namespace faust::job {

std::string cause_text(store::cause why, std::optional<int> exit_code, const std::string& message,
                       std::optional<store::job_id> failed_parent) {
  using store::cause;
  switch (why) {
    case cause::exit_code:
      if (!message.empty()) return formats::printable(message);
      return exit_code ? fmt::format("exit code {}", *exit_code) : "an exit code other than 0";
    case cause::preempted:
      return message.empty() ? "its agent was stopped" : formats::printable(message);
    case cause::lost:
      return "lost with its agent";
    case cause::killed_agent:
      return "its agent died every time that it ran, so it is suspected of killing it";
    case cause::canceled:
      return "canceled on request";
    case cause::dependency:
      return failed_parent
                 ? fmt::format("its parent, job {}, failed or was canceled", *failed_parent)
                 : "its parent failed or was canceled";
    case cause::gang:
      return "another member of its gang failed or was canceled";
    case cause::caller:
      return "the task that started it failed or was canceled";
    case cause::sibling:
      return "another member of its when_all failed or was canceled";
    case cause::outrun:
      return "another member of its choice had a result first";
    case cause::removed:
      return message.empty() ? "removed by its policy" : formats::printable(message);
    case cause::aborted:
      return message.empty() ? "its DAG was aborted" : formats::printable(message);
    case cause::outdated:
      return "its submit file had changed, and was read again";
    case cause::max_fails:
      return "too many of the array's tasks failed (--max-fails)";
    default:
      std::string name(store::name_of(why));
      std::replace(name.begin(), name.end(), '_', ' ');
      return message.empty() ? name : formats::printable(message);
  }
}

std::string last_line_of(std::string_view output) {
  const auto text = formats::trimmed(output);
  return formats::printable(formats::trimmed(text.substr(text.find_last_of("\r\n") + 1)), 200);
}

}  // namespace faust::job
