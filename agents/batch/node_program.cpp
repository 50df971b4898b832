#include "agents/batch/node_program.hpp"

#include <faust/error.hpp>

#include "advert/companion.hpp"
#include "agents/log.hpp"
#include "framework/deploy/bundle/cache.hpp"
#include "framework/deploy/bundle/contents.hpp"
#include "framework/deploy/bundle/system_tools.hpp"

namespace faust::agent {

std::filesystem::path program_for_nodes(const std::filesystem::path& home) {
  auto own = store::find_agent_program();
  if (deploy::is_unpacked_agent(own)) return own;
  try {
    const auto packed = deploy::open_packed(deploy::bundle::kind::agent, deploy::own_architecture(),
                                            home, deploy::packing::none);
    const auto folder = home / "bundles" / packed.name;
    if (!deploy::is_unpacked_agent(folder / "faust-agent")) {
      store::make_private_folder(folder);
      deploy::run_tool(R"(tar -xmof "$1" -C "$2")", {packed.file, folder});
    }
    return folder / "faust-agent";
  } catch (const error& problem) {
    log::warn(std::string("nodes will need this machine's libraries: ") + problem.what());
    return own;
  }
}

}  // namespace faust::agent
