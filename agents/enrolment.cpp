#include "agents/enrolment.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <thread>

#include "advert/client.hpp"
#include "advert/hosts.hpp"
#include "advert/process.hpp"
#include "agents/execute/process_tree.hpp"
#include "agents/log.hpp"
#include "agents/monitor/inspection.hpp"
#include "agents/outbox.hpp"
#include "framework/data/safe_folder.hpp"
#include "framework/deploy/local_agent.hpp"
#include "framework/formats/text.hpp"
#include "hostfiles/host_file.hpp"

namespace faust::agent {
namespace {

namespace fs = std::filesystem;

std::map<std::string, std::string> distribution() {
  std::map<std::string, std::string> facts;
  const auto release = store::read_file("/etc/os-release").value_or("");
  for (const auto line : formats::split(release, '\n')) {
    const auto equals = line.find('=');
    std::string value(line.substr(equals + 1));
    std::erase(value, '"');
    if (line.starts_with("ID=")) facts["system"] = formats::printable(value);
    if (line.starts_with("VERSION_ID=")) facts["system_version"] = formats::printable(value);
  }
  return facts;
}

}  // namespace

hostfiles::host enrolment::read_description() const {
  const auto file = folder / deploy::description_file;
  const auto text = store::read_file(file);
  return text ? hostfiles::parse_host_file(*text, file).hosts.at(0) : hostfiles::host();
}

std::vector<std::string> enrolment::task_environment() const {
  auto variables = store::current_environment();
  std::erase_if(variables, [this](const std::string& variable) {
    return is_remote && (variable.starts_with("FAUST_") || variable.starts_with("SSH_"));
  });
  return variables;
}

deploy::agent_settings enrolment::read_settings() const {
  auto settings = deploy::agent_settings::load(folder);
  const auto description = read_description();
  settings.complete_from(description);
  if (!settings.cores && description.name.empty() && fs::exists(folder / deploy::yield_file))
    settings.cores = 0;
  for (const auto& [name, value] : flags) settings.set(name, value);
  return settings;
}

std::map<std::string, std::string> enrolment::facts() const {
  const auto description = read_description();
  utsname system{};
  ::uname(&system);
  std::map<std::string, std::string> facts{{"architecture", system.machine},
                                           {"network", peer::own_network_and_addresses()}};
  for (const auto& [name, value] : description.attributes) facts["attribute." + name] = value;
  for (const auto& [name, value] : {std::pair{"site", description.site},
                                    {"requirements", description.requirements},
                                    {"rank", description.rank}}) {
    if (!value.empty()) facts[name] = value;
  }
  for (const auto& [name, value] : read_settings().sharing) {
    if (name == "start" || name == "suspend" || name == "continue" || name == "vacate")
      facts[name] = value;
  }
  facts.merge(distribution());
  if (description.speed) facts["speed"] = fmt::format("{}", *description.speed);
  if (description.url) facts["url"] = hostfiles::to_url(*description.url);
  if (is_remote) facts["remote"] = "true";
  return facts;
}

store::call enrolment::registration(const deploy::agent_settings& settings,
                                    const std::string& endpoint) const {
  std::optional<store::node_membership> membership;
  if (node)
    membership = {node->allocation, node->batch_id,
                  std::chrono::duration<double>(store::clock::now() - node->began).count()};
  std::optional<bool> shares;
  if (settings.sharing.contains("share")) shares = settings.sharing.at("share") == "true";
  return store::register_call(
      id, {chosen_name.empty() ? store::machine_name() : chosen_name, !chosen_name.empty() && !node,
           folder, capacity_of(settings).total, std::chrono::duration<double>(settings.lease),
           read_description().site, is_remote, facts(), endpoint, membership, shares, push_key});
}

// No one would start a node's agent again, and its place in the queue is worth some waiting.
void enrolment::await_store(store::client& store) const {
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(500))) {
    try {
      return store.prepare();
    } catch (const store_unreachable&) {
      if (!node || store::clock::now() > std::min(node->began + node->patience, node->ends_at))
        throw;
    }
  }
}

first_links enrolment::enrol() {
  store::make_private_folder(folder / "spool");
  store::make_private_folder(log_folder() / "output");
  if (!lock.read_at(0, 1).empty()) {
    const int left = kill_marked(fmt::format("{}={}", store::agent_mark, folder.string()));
    log::warn(fmt::format("the agent before did not end cleanly; killed {} processes of its tasks",
                          left));
  }
  data::remove_tree(folder / "sandboxes");
  store::make_private_folder(folder / "sandboxes");
  fs::remove(folder / deploy::dismissal_file);
  fs::remove(folder / deploy::closing_file);

  store::client store(where, store::client::passive{});
  await_store(store);
  outbox::deliver_left(store, folder, log_folder());
  const auto description = read_description();
  if (const auto misfits =
          node ? std::vector<std::string>() : check_fit(description, false).problems;
      !misfits.empty()) {
    const auto problem =
        "its description does not fit the machine: " + formats::joined(misfits, "; ");
    store::report_misfit(store, description.name, problem);
    throw invalid_input(problem);
  }
  first_links links;
  if (is_remote) links.for_peers = listen_for_peers(description.peer_port);
  host = store.query(registration(read_settings(), is_remote ? links.for_peers->endpoint : ""))[0]
             .text();
  store.query(store::post_state_call(id, {{"state", "up"}}, false));
  if (store::read_file(folder / "host") != host) store::write_file(folder / "host", host);
  mark_clean_exit();
  // On a full disk, a hole still tells the next agent that this one did not end cleanly.
  if (!lock.write(std::to_string(::getpid())) && ::ftruncate(lock.get(), 1) != 0)
    log::warn("cannot write the lock file: " + store::system_message());
  // Its server process holds the plans for registering, which is worth it only for a far agent.
  if (is_remote) links.to_store = store.release();
  return links;
}

void enrolment::mark_clean_exit() const {
  if (::ftruncate(lock.get(), 0) != 0)
    log::warn("cannot empty the lock file: " + store::system_message());
}

void enrolment::mark_dismissed() const {
  store::descriptor::open(folder / deploy::dismissal_file, O_WRONLY | O_CREAT);
}

bool enrolment::is_closing_down() const {
  return fs::exists(folder / deploy::dismissal_file) || fs::exists(folder / deploy::closing_file);
}

bool enrolment::folder_was_removed() const {
  struct stat status {};
  return ::fstat(lock.get(), &status) == 0 && status.st_nlink == 0;
}

}  // namespace faust::agent
