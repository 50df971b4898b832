#include "agents/monitor/directories.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <mntent.h>
#include <sys/quota.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <array>
#include <memory>

#include "advert/descriptor.hpp"
#include "advert/process.hpp"
#include "framework/data/folder_mark.hpp"

namespace faust::agent {
namespace {

std::optional<dqblk> quota_at(const std::string& path) {
  const auto folder = store::descriptor::open(path, O_PATH | O_DIRECTORY);
  const auto request = QCMD(unsigned{Q_GETQUOTA}, USRQUOTA);
  dqblk quota{};
#ifdef SYS_quotactl_fd
  if (::syscall(SYS_quotactl_fd, folder.get(), request, ::getuid(), &quota) == 0) return quota;
#endif
  // Before Linux 5.14, it is asked of the device.
  struct stat status {};
  if (::fstat(folder.get(), &status) != 0) return std::nullopt;
  const auto device = fmt::format("/dev/block/{}:{}", major(status.st_dev), minor(status.st_dev));
  if (::quotactl(static_cast<int>(request), device.c_str(), static_cast<int>(::getuid()),
                 reinterpret_cast<caddr_t>(&quota)) != 0)
    return std::nullopt;
  return quota;
}

}  // namespace

std::string expanded(const std::string& path) {
  if (path != "~" && !path.starts_with("~/")) return path;
  return store::environment_variable("HOME").value_or("~") + path.substr(1);
}

std::string obstacle_at(const std::string& path) {
  if (::access((path + "/.").c_str(), X_OK) == 0) return "";
  if (errno == ENOENT) return "does not exist";
  if (errno == ENOTDIR) return "is not a folder";
  return "cannot be entered (" + store::system_message() + ")";
}

readings measure_directory(const std::string& path) {
  readings found{{"mark", data::mark_of(path)}};
  if (struct statvfs space{}; ::statvfs(path.c_str(), &space) == 0) {
    found["space_total"] = std::to_string(space.f_blocks * space.f_frsize);
    found["space_used"] = std::to_string((space.f_blocks - space.f_bfree) * space.f_frsize);
  }
  if (const auto quota = quota_at(path)) {
    const auto kibibytes =
        quota->dqb_bsoftlimit > 0 ? quota->dqb_bsoftlimit : quota->dqb_bhardlimit;
    if (kibibytes > 0) {
      found["quota_total"] = std::to_string(kibibytes * 1024);
      found["quota_used"] = std::to_string(quota->dqb_curspace);
    }
  }
  return found;
}

std::string network_source_of(const std::string& path) {
  if (data::mark_of(path).find(" network ") == std::string::npos) return "";
  std::error_code problem;
  const auto whole = std::filesystem::canonical(path, problem).string() + "/";
  const std::unique_ptr<FILE, int (*)(FILE*)> table(::setmntent("/proc/self/mounts", "re"),
                                                    ::endmntent);
  std::string source;
  std::size_t longest = 0;
  mntent mount{};
  std::array<char, 8192> buffer;
  while (table && ::getmntent_r(table.get(), &mount, buffer.data(), buffer.size()) != nullptr) {
    std::string point = mount.mnt_dir;
    if (point != "/") point += '/';
    if (!whole.starts_with(point) || point.size() < longest) continue;
    longest = point.size();
    source = mount.mnt_fsname;
  }
  return source;
}

}  // namespace faust::agent
