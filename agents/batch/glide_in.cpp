#include "agents/batch/glide_in.hpp"

#include <fmt/core.h>

#include "advert/client.hpp"
#include "advert/process.hpp"
#include "agents/batch/dossier.hpp"
#include "agents/relay/relay.hpp"
#include "framework/batch/system.hpp"
#include "framework/deploy/local_agent.hpp"
#include "framework/formats/text.hpp"
#include "hostfiles/host_file.hpp"

namespace faust::agent {
namespace {

using namespace std::chrono_literals;

// What tells of the launch would make a task take itself for one of its ranks.
batch::grant take_grant(const batch::system& system) {
  batch::variables environment;
  for (const auto& variable : store::current_environment()) {
    const auto name = variable.substr(0, variable.find('='));
    environment[name] = variable.substr(std::min(name.size() + 1, variable.size()));
    if (system.is_of_launch(name)) ::unsetenv(name.c_str());
  }
  return system.granted(environment);
}

// The node and the job, as the batch system's own commands show them.
std::string name_for(const batch::grant& mine) {
  const auto first_part = [](const std::string& name) {
    return name.substr(0, std::min<std::size_t>(name.find('.'), 40));
  };
  return first_part(mine.node.empty() ? store::machine_name() : mine.node) + "." +
         first_part(mine.job_id);
}

}  // namespace

void glide_in(enrolment& self, const std::filesystem::path& allocation_folder) {
  const auto began = store::clock::now();
  const dossier papers(allocation_folder);
  const auto terms = papers.terms();
  if (!terms)
    throw error("cannot read " + formats::printable(allocation_folder.native()) +
                "; the allocation may have been released");
  const auto mine = take_grant(batch::system_named(terms->system));
  ::setenv("FAUST_HOME", terms->home.c_str(), 1);

  auto description = papers.description();
  description.name = self.chosen_name = name_for(mine);
  description.cores = terms->most_cores > 0 ? std::min(mine.cores, terms->most_cores) : mine.cores;
  description.memory = mine.memory.value_or(
      std::min(usable_memory(), terms->memory > 0 ? terms->memory : INT64_MAX));
  self.flags = {{"gpus", formats::joined(mine.gpus, ",") + ","},
                {"grace", fmt::format("{}s", terms->grace)}};
  self.folder = papers.node_folder(description.name);
  store::make_private_folder(self.folder);
  store::write_file(self.folder / deploy::description_file,
                    hostfiles::to_xml({{description}, {}, {}, {}}));

  using seconds = std::chrono::duration<double>;
  self.is_remote = true;
  self.node = {terms->allocation,
               terms->pool,
               mine.job_id,
               papers.head_folder(),
               began,
               began + std::chrono::ceil<store::clock::duration>(seconds(terms->usable)),
               std::chrono::ceil<store::clock::duration>(seconds(terms->patience))};
  self.where = {terms->home, open_uplink(papers.head_folder(), self.folder, 20s)};
}

}  // namespace faust::agent
