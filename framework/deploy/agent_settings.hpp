#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "hostfiles/description.hpp"

namespace faust::deploy {

/// What an agent offers. What is unset is measured.
struct agent_settings {
  std::optional<int> cores;
  std::optional<std::int64_t> memory;
  std::optional<std::vector<std::string>> gpus;  // as CUDA_VISIBLE_DEVICES names them
  std::map<std::string, std::int64_t> resources;
  double lease = 30;
  double grace = 5;
  std::map<std::string, std::string> sharing;  // hostfiles/sharing.hpp has the keys

  struct option {
    std::string name;
    const char* placeholder;
    const char* help;
  };
  /// The flags of `faust up` and `faust-agent`, which are also the keys in the file.
  static const std::vector<option>& options();

  /// Throws invalid_input, naming the option.
  void set(const std::string& name, const std::string& value);

  /// Takes what is unset here from a host file's description.
  void complete_from(const hostfiles::host& description);

  static agent_settings load(const std::filesystem::path& agent_folder);
  void save(const std::filesystem::path& agent_folder) const;
};

/// The devices in CUDA_VISIBLE_DEVICES, if that is set.
std::optional<std::vector<std::string>> visible_gpus();

}  // namespace faust::deploy
