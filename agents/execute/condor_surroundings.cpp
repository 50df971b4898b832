#include "agents/execute/condor_surroundings.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "agents/execute/program.hpp"
#include "framework/condor/policy.hpp"
#include "framework/condor/user_log.hpp"
#include "framework/data/safe_folder.hpp"
#include "framework/formats/text.hpp"

namespace faust::agent {
namespace {

namespace key = condor::key;
using store::cause;

std::string in_lines(const classad::ad& ad) {
  std::string text;
  for (const auto& [name, definition] : ad.attributes())
    text += fmt::format("{} = {}\n", name, definition.text());
  return text;
}

}  // namespace

bool condor_surroundings::write_ads() const {
  for (const auto& [name, ad] :
       {std::pair{condor::job_ad_name, condor::ad_of(task_)},
        {condor::machine_ad_name, classad::ad::parse(task_[key::machine_ad])}}) {
    const auto text = in_lines(ad);
    const auto file = store::descriptor::open(condor::path_in(task_[key::scratch], name),
                                              O_WRONLY | O_CREAT | O_TRUNC);
    if (!file || file.write(text) < text.size()) return false;
  }
  return true;
}

// A sandbox's events are logged when its files come home.
void condor_surroundings::log(const std::string& events) const {
  if (!work_.is_sandbox) condor::append_events(task_[key::log], events);
}

std::optional<store::outcome> condor_surroundings::set_up() {
  if (task_.has(key::source)) {
    const auto stamp = condor::stamp_of_source(task_[key::source]);
    if (!stamp.empty() && stamp != task_[key::source_stamp]) return failure(cause::outdated, "");
  }
  if (task_.has(key::log)) ::umask(static_cast<mode_t>(work_.umask));
  // For as long as the folder has this time, no job has put anything in it.
  const std::array<timespec, 2> long_ago{};
  if (::mkdir(task_[key::scratch].c_str(), 0700) == 0)
    ::utimensat(AT_FDCWD, task_[key::scratch].c_str(), long_ago.data(), 0);
  if (task_.has(key::machine_ad) && !write_ads()) {
    const auto why = store::system_message();
    return failure(cause::input_failed, fmt::format("cannot write its ads in {}: {}",
                                                    formats::printable(task_[key::scratch]), why));
  }
  if (task_.has(key::log)) {
    const double now = condor::wall_clock();
    log((task_.has(key::logs_submission) ? condor::submitted_event(task_, now) : "") +
        condor::executing_event(task_, task_[key::host], now));
  }
  if (!task_.has(key::input)) return std::nullopt;
  const auto path = condor::path_in(work_.folder, task_[key::input]);
  const auto input = store::descriptor::open(path, O_RDONLY | O_NONBLOCK);
  if (!input) {
    return failure(cause::input_failed,
                   fmt::format("cannot read its input {}: {}", formats::printable(path),
                               store::system_message()));
  }
  ::fcntl(input.get(), F_SETFL, 0);
  own_input_ = store::descriptor(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0));
  ::dup2(input.get(), STDIN_FILENO);
  return std::nullopt;
}

void condor_surroundings::clear_up(const store::outcome& result) {
  if (result.why == cause::outdated) return;
  if (own_input_) ::dup2(own_input_.get(), STDIN_FILENO);
  const auto& scratch = task_[key::scratch];
  struct stat status {};
  if (!work_.is_sandbox && ::stat(scratch.c_str(), &status) == 0 && status.st_mtime != 0)
    data::remove_tree(scratch);
  if (!task_.has(key::log)) return;
  const double now = condor::wall_clock();
  log(condor::ended_event(task_, condor::judge_exit(task_, result, now), now));
}

}  // namespace faust::agent
