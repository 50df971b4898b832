#include "framework/data/folder_mark.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "advert/location.hpp"
#include "framework/formats/text.hpp"

namespace faust::data {
namespace {

// NFS, Lustre, GPFS, BeeGFS, Ceph, PanFS, AFS, kAFS, CIFS, SMB2, GFS2, OCFS2, OrangeFS, 9P, WekaFS.
constexpr std::array<std::uint32_t, 15> network_file_systems{
    0x6969,     0x0BD00BD0, 0x47504653, 0x19830326, 0x00C36400, 0xAAD7AAEA, 0x5346414F, 0x6B414653,
    0xFF534D42, 0xFE534D42, 0x01161970, 0x7461636F, 0x20030528, 0x01021997, 0x18031977};

// Below this, a number is a file system's root or one of its first folders, alike everywhere.
constexpr std::uint64_t first_telling_inode = 256;

}  // namespace

std::string mark_of(const std::string& folder) {
  struct stat status {};
  struct statfs system {};
  if (::stat(folder.c_str(), &status) != 0 || ::statfs(folder.c_str(), &system) != 0) return "";
  const bool networked = std::ranges::count(network_file_systems, system.f_type & 0xFFFFFFFF) > 0;
  return fmt::format(
      "{} {:.8}-{} {} {} {}", status.st_ino, store::boot_id(), status.st_dev,
      networked ? "network" : "local",
      status.st_ino < first_telling_inode ? system.f_blocks * system.f_bsize >> 30U : 0,
      ::access(folder.c_str(), W_OK) == 0 ? 'w' : 'r');
}

// A network file system shows its server's inode numbers to all. Local ones must be the very same
// device, as machines cloned from one image have equal numbers too.
bool is_same_folder(const std::string& mark, const std::string& other) {
  const auto a = formats::split(mark, ' ');
  const auto b = formats::split(other, ' ');
  if (a.size() < 4 || b.size() < 4 || a[0] != b[0]) return false;
  return a[1] == b[1] || ((a[2] == "network" || b[2] == "network") && a[3] == b[3]);
}

bool is_same_file_system(const std::string& mark, const std::string& other) {
  const auto a = formats::split(mark, ' ');
  const auto b = formats::split(other, ' ');
  return a.size() > 2 && b.size() > 2 && (a[1] == b[1] || (a[2] == "network" && b[2] == "network"));
}

bool can_work_in(const std::string& folder, const std::string& mark) {
  return is_same_folder(mark_of(folder), mark) &&
         ::access(folder.c_str(), mark.ends_with('w') ? W_OK | X_OK : X_OK) == 0;
}

}  // namespace faust::data
