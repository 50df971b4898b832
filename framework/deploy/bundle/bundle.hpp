#pragma once

#include <filesystem>
#include <string>

namespace faust::deploy {

/// An archive that runs on any Linux of its architecture, with its own loader and libraries.
struct bundle {
  enum class kind { agent, store };

  std::string name;  // tells its kind, version, architecture and content
  std::filesystem::path file;
};

/// For this machine's architecture, as `uname -m` has it, it is made from the programs here, once,
/// and kept under `home`. Others come from the agent repository. Throws error, naming the way out.
bundle find_bundle(bundle::kind what, const std::string& architecture,
                   const std::filesystem::path& home);

}  // namespace faust::deploy
