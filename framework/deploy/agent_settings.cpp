#include "framework/deploy/agent_settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <faust/error.hpp>

#include "advert/descriptor.hpp"
#include "framework/batch/parsing.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/text_file.hpp"
#include "framework/formats/units.hpp"
#include "hostfiles/sharing.hpp"

namespace faust::deploy {
namespace {

using formats::bare_number;

std::vector<std::string> parse_gpus(const std::string& value) {
  std::vector<std::string> devices;
  if (formats::is_digits(value)) {
    const auto count = static_cast<std::size_t>(formats::parse_integer(value, 0, 1024));
    const auto visible = visible_gpus();
    if (visible && visible->size() < count) {
      throw invalid_input(
          fmt::format("CUDA_VISIBLE_DEVICES names only {}; ask for no more, or list the devices",
                      visible->size()));
    }
    for (std::size_t n = 0; n < count; ++n)
      devices.push_back(visible ? (*visible)[n] : std::to_string(n));
    return devices;
  }
  for (const auto piece : formats::split(value, ',')) {
    const std::string device(formats::trimmed(piece));
    if (device.starts_with('-') || formats::printable(device) != device ||
        std::count(devices.begin(), devices.end(), device) > 0) {
      throw invalid_input(formats::in_quotes(value) +
                          " is neither a count nor a list of distinct devices, like 4 or 2,5");
    }
    if (!device.empty()) devices.push_back(device);
  }
  return devices;
}

void set_one(agent_settings& settings, const std::string& name, const std::string& value) {
  const bool measured = value == "auto";
  if (name == "cores") {
    settings.cores =
        measured ? std::nullopt
                 : std::optional(static_cast<int>(formats::parse_integer(value, 0, 10'000)));
  } else if (name == "mem") {
    settings.memory =
        measured ? std::nullopt : std::optional(formats::parse_size(value, bare_number::refused));
  } else if (name == "gpus") {
    settings.gpus = measured ? std::nullopt : std::optional(parse_gpus(value));
  } else if (name == "resource") {
    const auto [resource, amount] = formats::parse_resource(value);
    settings.resources[resource] = amount;
    if (amount == 0) settings.resources.erase(resource);
  } else if (name == "lease") {
    settings.lease = formats::parse_duration(value, bare_number::refused);
    if (settings.lease < 1) throw invalid_input("a lease must be at least 1s");
  } else if (name == "grace") {
    settings.grace = formats::parse_duration(value, bare_number::refused);
  } else if (const auto key = formats::plain_key(name); hostfiles::is_sharing_key(key)) {
    settings.sharing[key] =
        measured ? "" : hostfiles::checked_sharing(key, formats::trimmed(value));
    if (settings.sharing[key].empty()) settings.sharing.erase(key);
  } else {
    std::vector<std::string_view> names;
    for (const auto& known : agent_settings::options()) names.emplace_back(known.name);
    throw invalid_input("there is no such setting" + formats::spelling_hint(name, names));
  }
}

}  // namespace

std::optional<std::vector<std::string>> visible_gpus() {
  const char* listed = std::getenv("CUDA_VISIBLE_DEVICES");
  if (listed == nullptr) return std::nullopt;
  return batch::devices_in(listed);
}

const std::vector<agent_settings::option>& agent_settings::options() {
  static const auto all = [] {
    std::vector<option> known{
        {"cores", "N", "Cores for tasks; 0 runs none here [auto: all]"},
        {"mem", "SIZE", "Memory for tasks [auto: all]"},
        {"gpus", "N|LIST", "A count, or devices such as 2,5 [auto: CUDA_VISIBLE_DEVICES, or all]"},
        {"resource", "NAME=N", "Something else that tasks share, such as licences; 0 removes it"},
        {"lease", "DURATION",
         "How long the agent may be silent before its tasks run elsewhere [30s]"},
        {"grace", "DURATION", "The time between SIGTERM and SIGKILL [5s]"}};
    for (const auto& key : hostfiles::sharing_keys()) {
      known.push_back({key.name, key.placeholder, key.help});
      std::ranges::replace(known.back().name, '_', '-');
    }
    return known;
  }();
  return all;
}

void agent_settings::set(const std::string& name, const std::string& value) {
  try {
    set_one(*this, name, value);
  } catch (const invalid_input& problem) {
    throw invalid_input(fmt::format("--{}: {}", formats::printable(name, 40), problem.what()));
  }
}

void agent_settings::complete_from(const hostfiles::host& description) {
  if (!cores) cores = description.cores;
  if (!memory) memory = description.memory;
  if (!gpus && description.gpus) set("gpus", *description.gpus);
  resources.insert(description.resources.begin(), description.resources.end());
  sharing.insert(description.sharing.begin(), description.sharing.end());
  lease = description.lease.value_or(lease);
}

agent_settings agent_settings::load(const std::filesystem::path& agent_folder) {
  const auto file = agent_folder / "settings";
  const auto text = formats::normalised_text(store::read_file(file).value_or(""), file);
  agent_settings settings;
  int number = 0;
  for (const auto whole : formats::split(text, '\n')) {
    ++number;
    const auto line = formats::trimmed(whole);
    if (line.empty() || line.starts_with('#')) continue;
    const auto name = line.substr(0, line.find_first_of(" \t"));
    try {
      settings.set(formats::lower_case(name),
                   std::string(formats::trimmed(line.substr(name.size()))));
    } catch (const invalid_input& problem) {
      throw invalid_input(fmt::format("{}:{}: {}; mend the line, or remove the file", file.string(),
                                      number, problem.what()));
    }
  }
  return settings;
}

void agent_settings::save(const std::filesystem::path& agent_folder) const {
  std::string text = fmt::format("# Written by `faust up`.\nlease {}s\ngrace {}s\n", lease, grace);
  if (cores) text += fmt::format("cores {}\n", *cores);
  if (memory) text += fmt::format("mem {}B\n", *memory);
  if (gpus) text += fmt::format("gpus {},\n", formats::joined(*gpus, ","));
  for (const auto& [name, amount] : resources)
    text += fmt::format("resource {}={}\n", name, amount);
  for (const auto& [key, value] : sharing) text += fmt::format("{} {}\n", key, value);
  store::make_private_folder(agent_folder);
  store::write_file(agent_folder / "settings", text);
}

}  // namespace faust::deploy
