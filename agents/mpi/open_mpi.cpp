#include "agents/mpi/open_mpi.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <faust/error.hpp>

#include "advert/bytes.hpp"
#include "advert/process.hpp"
#include "framework/formats/text.hpp"

namespace faust::agent::mpi {
namespace {

namespace fs = std::filesystem;
using words = std::vector<std::string>;

// The scripts use only what is built into the shell, whatever the job's PATH is.
constexpr const char* stand_in_script = R"(trap '' TERM
exec 3<"$1$OMPI_COMM_WORLD_RANK/release"
echo $$ >"$1$OMPI_COMM_WORLD_RANK/arrival"
read -r _ <&3
)";

// mpirun first asks each host for its shell.
constexpr const char* in_place_of_ssh = R"(folder=${0%/*} address=$1
shift
[ "$*" != 'echo $SHELL' ] || { echo /bin/sh; exit; }
printf '%s\n' "$*" >"$folder/daemon-$address" && echo "$address" >"$folder/requests"
)";

std::optional<fs::path> find_mpirun() {
  const auto path = store::environment_variable("PATH").value_or("/bin:/usr/bin");
  for (const auto place : formats::split(path, ':')) {
    if (auto file = fs::path(place) / "mpirun"; ::access(file.c_str(), X_OK) == 0) return file;
  }
  return std::nullopt;
}

std::string own_node_name() {
  utsname system{};
  ::uname(&system);
  return system.nodename;
}

// Version 5 takes as PRTE's what version 4 takes as its own. Both would prefer a batch system.
words launch_settings(const fs::path& own_folder) {
  // Version 4's usual way to abbreviate names refuses some, such as those with an underscore.
  words settings{"TMPDIR=" + own_folder.native(), "OMPI_MCA_regx=naive"};
  for (const auto& [prefix, shell] : {std::pair("OMPI", "rsh"), std::pair("PRTE", "ssh")}) {
    settings.insert(
        settings.end(),
        {fmt::format("{}_MCA_plm={}", prefix, shell),
         fmt::format("{}_MCA_plm_{}_agent=/bin/sh {}/ssh", prefix, shell, own_folder.native()),
         fmt::format("{}_MCA_plm_{}_no_tree_spawn=1", prefix, shell),
         fmt::format("{}_MCA_plm_{}_assume_same_shell=0", prefix, shell),
         fmt::format("{}_MCA_ras=^slurm,tm,pbs,gridengine,lsf", prefix)});
  }
  return settings;
}

// Null also if Open MPI has no other interface to choose.
std::optional<std::string> interface_with(const std::string& address) {
  ifaddrs* all = nullptr;
  if (::getifaddrs(&all) != 0) return std::nullopt;
  std::optional<std::string> found;
  bool has_rival = false;
  for (const ifaddrs* each = all; each != nullptr; each = each->ifa_next) {
    if (each->ifa_addr == nullptr || each->ifa_addr->sa_family != AF_INET ||
        (each->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP)
      continue;
    const auto& own = reinterpret_cast<const sockaddr_in*>(each->ifa_addr)->sin_addr;
    if (own.s_addr == ::inet_addr(address.c_str())) {
      found = each->ifa_name;
    } else {
      has_rival = true;
    }
  }
  ::freeifaddrs(all);
  return has_rival ? found : std::nullopt;
}

// Open MPI refuses a list to include beside one to exclude, so any choice is left as it is.
bool interfaces_are_chosen() {
  if (store::environment_variable("OMPI_MCA_btl_tcp_if_include") ||
      store::environment_variable("OMPI_MCA_btl_tcp_if_exclude"))
    return true;
  std::error_code absent;
  const auto prefix = fs::canonical(find_mpirun().value_or(""), absent).parent_path().parent_path();
  const fs::path home = store::environment_variable("HOME").value_or("/");
  for (const auto& file :
       {home / ".openmpi/mca-params.conf", prefix / "etc/openmpi-mca-params.conf",
        fs::path("/etc/openmpi/openmpi-mca-params.conf")}) {
    const auto text = store::read_file(file).value_or("");
    for (const auto line : formats::split(text, '\n')) {
      if (formats::trimmed(line).starts_with("btl_tcp_if_")) return true;
    }
  }
  return false;
}

}  // namespace

void require_mpirun(const gang& of) {
  if (!find_mpirun()) throw error(of.name_of(of.rank) + " " + without_open_mpi);
}

child start_mpirun(const gang& of, const fs::path& own_folder) {
  // Version 4 maps ranks to its own machine by name alone; even 127.0.0.1 is refused.
  auto nodes = of.addresses;
  std::ranges::replace(nodes, of.addresses[0], own_node_name());
  store::write_file(own_folder / "hosts", formats::joined(nodes, "\n") + "\n");
  store::write_file(own_folder / "ssh", in_place_of_ssh);
  return child::run(
      {"mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--map-by", "seq",
       "--leave-session-attached", "--hostfile", own_folder / "hosts", "--wdir", "/", "-n",
       std::to_string(of.size()), "/bin/sh", "-c", stand_in_script, "stand-in", folder_stem(of)},
      launch_settings(own_folder), child::role::helper);
}

child start_daemon(const std::string& command, const fs::path& own_folder) {
  return child::run({"/bin/sh", "-c", command}, {"TMPDIR=" + own_folder.native()},
                    child::role::helper);
}

fs::path daemon_requests(const gang& of) { return folder_stem(of) + "0/requests"; }

std::string requested_daemon_command(const gang& of, const std::string& address) {
  const auto command = store::read_file(folder_stem(of) + "0/daemon-" + address);
  return calling_only(command.value_or("exit 1"), of.addresses[0]);
}

// The form is tcp://ADDRESS,ADDRESS:PORT, to which version 5 adds :MASK,MASK.
std::string calling_only(std::string daemon_command, const std::string& address) {
  constexpr std::string_view scheme = "tcp://";
  for (auto at = daemon_command.find(scheme); at != std::string::npos;
       at = daemon_command.find(scheme, at)) {
    at += scheme.size();
    const auto uri =
        daemon_command.substr(at, daemon_command.find_first_not_of("0123456789.,:", at) - at);
    const auto parts = formats::split(uri, ':');
    if (parts.size() < 2) continue;
    const auto addresses = formats::split(parts[0], ',');
    const std::size_t place = std::ranges::find(addresses, address) - addresses.begin();
    if (place == addresses.size()) continue;
    auto shorter = fmt::format("{}:{}", address, parts[1]);
    if (parts.size() > 2) {
      const auto masks = formats::split(parts[2], ',');
      if (masks.size() != addresses.size()) continue;
      shorter += fmt::format(":{}", masks[place]);
    }
    daemon_command.replace(at, uri.size(), shorter);
  }
  return daemon_command;
}

words transport_settings(const gang& of, const fs::path& shared_memory) {
  words settings;
  for (const auto* name :
       {"OMPI_MCA_btl_vader_backing_directory", "OMPI_MCA_btl_sm_backing_directory"}) {
    if (!shared_memory.empty() && !store::environment_variable(name))
      settings.push_back(fmt::format("{}={}", name, shared_memory.native()));
  }
  // It would hang on an interface that leads nowhere, such as a bridge for containers.
  const auto own = of.spans_machines() ? interface_with(of.addresses[of.rank]) : std::nullopt;
  if (own && !interfaces_are_chosen()) settings.push_back("OMPI_MCA_btl_tcp_if_include=" + *own);
  return settings;
}

words stand_in::variables() const {
  const auto pids = arrival_.take();
  if (pids.empty()) return {};
  auto variables = store::unpack(store::read_file("/proc/" + pids[0] + "/environ").value_or(""));
  std::erase_if(variables, [](const std::string& variable) {
    return std::ranges::none_of(
        std::array{"OMPI_", "OPAL_", "ORTE_", "PMIX_", "PRTE_", "HFI_", "IPATH_"},
        [&](const char* prefix) { return variable.starts_with(prefix); });
  });
  return variables;
}

}  // namespace faust::agent::mpi
