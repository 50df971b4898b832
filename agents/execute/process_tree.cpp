#include "agents/execute/process_tree.hpp"

#include <dirent.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <memory>

#include "advert/descriptor.hpp"
#include "agents/monitor/proc_field.hpp"

namespace faust::agent {
namespace {

std::string proc_file(pid_t pid, const char* name) {
  return store::read_file(fmt::format("/proc/{}/{}", pid, name)).value_or("");
}

std::vector<pid_t> all_pids() {
  std::vector<pid_t> pids;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(::opendir("/proc"), ::closedir);
  while (const dirent* entry = folder ? ::readdir(folder.get()) : nullptr) {
    if (const auto pid = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10)); pid > 0)
      pids.push_back(pid);
  }
  std::sort(pids.begin(), pids.end());
  return pids;
}

// Not every kernel has /proc/PID/task/TID/children, so this goes by each process's parent.
std::vector<process> descendants_among(const std::vector<pid_t>& pids,
                                       const std::set<pid_t>& spared) {
  std::multimap<pid_t, process> by_parent;
  for (const pid_t pid : pids) {
    const std::string stat = proc_file(pid, "stat");
    const auto name_end = stat.rfind(") ");
    if (name_end == std::string::npos || spared.contains(pid)) continue;
    const auto parent = static_cast<pid_t>(std::strtol(&stat[name_end + 3], nullptr, 10));
    by_parent.emplace(parent, process{pid, parent, stat[name_end + 2]});
  }
  std::vector<process> found{{::getpid(), 0, 0}};
  for (std::size_t n = 0; n < found.size(); ++n) {
    const auto [first, last] = by_parent.equal_range(found[n].pid);
    std::for_each(first, last, [&](const auto& child) { found.push_back(child.second); });
    by_parent.erase(first, last);
  }
  found.erase(found.begin());
  return found;
}

}  // namespace

std::vector<process> process_tree::scan(const std::set<pid_t>& spared) {
  return descendants_among(all_pids(), spared);
}

void process_tree::signal(int number) {
  for (const auto& member : scan()) ::kill(member.pid, number);
}

void process_tree::freeze() {
  std::set<pid_t> stopped;
  for (std::size_t before = SIZE_MAX; before != stopped.size();) {
    before = stopped.size();
    for (const auto& member : scan()) {
      if (::kill(member.pid, SIGSTOP) == 0) stopped.insert(member.pid);
    }
  }
}

memory_use process_tree::measure_memory(std::int64_t limit) {
  auto pids = all_pids();
  std::vector<pid_t> unknown;
  std::set_difference(pids.begin(), pids.end(), strangers_.begin(), strangers_.end(),
                      std::back_inserter(unknown));
  const auto members = descendants_among(unknown, {});
  std::set<pid_t> ours;
  memory_use use;
  for (const auto& member : members) {
    ours.insert(member.pid);
    const auto status = proc_file(member.pid, "status");
    use.owned += kibibytes_in(status, "RssAnon:") + kibibytes_in(status, "RssShmem:");
    use.files += kibibytes_in(status, "RssFile:");
  }
  std::erase_if(pids, [&](pid_t pid) { return ours.contains(pid); });
  strangers_ = std::move(pids);

  if (use.owned > limit && members.size() > 1) {
    use.owned = 0;
    for (const auto& member : members) {
      const auto shares = proc_file(member.pid, "smaps_rollup");
      use.owned += kibibytes_in(shares, "\nPss:") - kibibytes_in(shares, "Pss_File:");
    }
  }
  return use;
}

int kill_marked(const std::string& variable) {
  const std::string wanted = '\0' + variable + '\0';
  std::set<pid_t> killed;
  for (std::size_t before = SIZE_MAX; before != killed.size();) {
    before = killed.size();
    for (const pid_t pid : all_pids()) {
      const bool marked =
          pid != ::getpid() && ('\0' + proc_file(pid, "environ")).find(wanted) != std::string::npos;
      if (marked && ::kill(pid, SIGKILL) == 0) killed.insert(pid);
    }
  }
  return static_cast<int>(killed.size());
}

std::int64_t kernel_memory_kills() {
  return number_in(store::read_file("/proc/vmstat").value_or(""), "\noom_kill ");
}

}  // namespace faust::agent
