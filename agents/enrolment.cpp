#include "agents/enrolment.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "advert/client.hpp"
#include "agents/execute/process_tree.hpp"
#include "agents/log.hpp"
#include "agents/outbox.hpp"
#include "agents/output_files.hpp"
#include "framework/deploy/local_agent.hpp"

namespace faust::agent {
namespace {

namespace fs = std::filesystem;

// They go under the earlier agent's id and numbers, so what had arrived after all changes nothing.
void deliver_spooled(store::client& store, const fs::path& folder) {
  for (const auto& report : outbox::recover(folder / "spool")) {
    try {
      remove_outputs(
          folder, store::decode_exchange(store.query(report.as_call(std::nullopt))).dropped_files);
      fs::remove(report.file);
      log::info("delivered " + report.file.filename().string());
    } catch (const store::call_failed& refusal) {
      log::warn(fmt::format("{} stays where it is: {}", report.file.string(), refusal.what()));
    }
  }
}

}  // namespace

deploy::agent_settings enrolment::read_settings() const {
  auto settings = deploy::agent_settings::load(folder);
  for (const auto& [name, value] : flags) settings.set(name, value);
  return settings;
}

store::call enrolment::registration(const deploy::agent_settings& settings) const {
  return store::register_call(
      id, {chosen_name.empty() ? store::machine_name() : chosen_name, !chosen_name.empty(), folder,
           capacity_of(settings).total, std::chrono::duration<double>(settings.lease)});
}

void enrolment::enrol() {
  store::make_private_folder(folder / "spool");
  store::make_private_folder(folder / "output");
  if (!lock.read_at(0, 1).empty()) {
    const int left = kill_marked(fmt::format("{}={}", deploy::agent_mark, folder.string()));
    log::warn(fmt::format("the agent before did not end cleanly; killed {} processes of its tasks",
                          left));
  }

  store::client store(where);
  deliver_spooled(store, folder);
  host = store.query(registration(read_settings()))[0].text();
  store.query(store::post_state_call(id, {{"state", "up"}}));
  if (store::read_file(folder / "host") != host) store::write_file(folder / "host", host);
  mark_clean_exit();
  static_cast<void>(lock.write(std::to_string(::getpid())));
}

void enrolment::mark_clean_exit() const {
  if (::ftruncate(lock.get(), 0) != 0)
    log::warn("cannot empty the lock file: " + store::system_message());
}

bool enrolment::folder_was_removed() const {
  struct stat status {};
  return ::fstat(lock.get(), &status) == 0 && status.st_nlink == 0;
}

}  // namespace faust::agent
