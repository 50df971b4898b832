#include "hostfiles/ready_made.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <faust/error.hpp>
#include <filesystem>
#include <set>

#include "framework/formats/text.hpp"
#include "hostfiles/address.hpp"
#include "hostfiles/built_in.hpp"
#include "hostfiles/host_file.hpp"

namespace faust::hostfiles {
namespace {

namespace fs = std::filesystem;
constexpr std::size_t longest_ancestry = 16;

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::vector<fs::path> own_folders() {
  std::vector<fs::path> folders;
  for (const auto folder : formats::split(variable("FAUST_HOSTFILES"), ':')) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  if (const auto config = variable("XDG_CONFIG_HOME"); config.starts_with('/')) {
    folders.push_back(fs::path(config) / "faust/hosts");
  } else if (const auto home = variable("HOME"); !home.empty()) {
    folders.push_back(fs::path(home) / ".config/faust/hosts");
  }
  return folders;
}

struct source {
  std::string file;
  std::string text;
};

source find_source(const std::string& name) {
  check_name(name, "description");
  for (const auto& folder : own_folders()) {
    const auto file = folder / (name + ".xml");
    if (std::error_code absent; fs::exists(file, absent)) return {file, load_text(file)};
  }
  for (const auto& each : repository()) {
    if (each.name() == name) return {name + ".xml", std::string(each.text)};
  }
  const auto names = ready_made_names();
  refuse_unknown("ready-made description", name, {names.begin(), names.end()});
}

void fill(std::string& own, const std::string& model) {
  if (own.empty()) own = model;
}

template <class Value>
void fill(std::optional<Value>& own, const std::optional<Value>& model) {
  if (!own) own = model;
}

template <class Value>
void fill(std::map<std::string, Value>& own, const std::map<std::string, Value>& model) {
  own.insert(model.begin(), model.end());
}

void fill(directory& own, const directory& model) {
  fill(own.path, model.path);
  fill(own.shared, model.shared);
  fill(own.commands, model.commands);
  fill(own.interval, model.interval);
}

void fill(queue& own, const queue& model) {
  fill(own.system, model.system);
  fill(own.partition, model.partition);
  fill(own.nodes, model.nodes);
  fill(own.walltime, model.walltime);
  fill(own.idle, model.idle);
  fill(own.budget, model.budget);
  fill(own.cores, model.cores);
  fill(own.memory, model.memory);
  fill(own.gpus, model.gpus);
  fill(own.arguments, model.arguments);
  fill(own.commands, model.commands);
  fill(own.interval, model.interval);
}

template <class Part>
void fill(std::vector<Part>& own, const std::vector<Part>& model) {
  std::map<std::string, std::size_t> positions;
  for (std::size_t n = 0; n < own.size(); ++n) positions[own[n].name] = n;
  for (const auto& part : model) {
    if (const auto same = positions.find(part.name); same != positions.end()) {
      fill(own[same->second], part);
    } else {
      own.push_back(part);
    }
  }
}

// The names of attributes are the same in any case, as they are in expressions.
void fill_attributes(host& whom, const host& model) {
  std::set<std::string> own;
  for (const auto& each : whom.attributes) own.insert(formats::lower_case(each.first));
  for (const auto& each : model.attributes) {
    if (!own.contains(formats::lower_case(each.first))) whom.attributes.insert(each);
  }
}

}  // namespace

host ready_made_host(const std::string& name, ancestry within) {
  const bool is_cycle = std::ranges::count(within, name) > 0;
  within.push_back(name);
  if (is_cycle) {
    throw invalid_input(
        fmt::format("descriptions are like each other in a cycle, {}; remove a \"like\"",
                    formats::joined(within, " -> ")));
  }
  if (within.size() > longest_ancestry) {
    throw invalid_input(
        fmt::format("\"like\" leads through more than the limit of {} descriptions; "
                    "merge some",
                    longest_ancestry));
  }
  auto [file, text] = find_source(name);
  auto content = parse_within(std::move(text), file, std::move(within));
  if (content.hosts.empty())
    throw invalid_input(formats::printable(file) + " describes no host; add a <host> to it");
  return std::move(content.hosts.front());
}

void fill_in(host& whom, const host& model) {
  fill(whom.site, model.site);
  fill(whom.cores, model.cores);
  fill(whom.memory, model.memory);
  fill(whom.gpus, model.gpus);
  fill(whom.speed, model.speed);
  fill(whom.requirements, model.requirements);
  fill(whom.rank, model.rank);
  whom.sharing.insert(model.sharing.begin(), model.sharing.end());
  fill(whom.identity, model.identity);
  fill(whom.known_hosts, model.known_hosts);
  fill(whom.ssh, model.ssh);
  fill(whom.folder, model.folder);
  fill(whom.cache, model.cache);
  fill(whom.peer_port, model.peer_port);
  fill(whom.relay_port, model.relay_port);
  fill(whom.lease, model.lease);
  fill(whom.interval, model.interval);
  fill(whom.resources, model.resources);
  fill_attributes(whom, model);
  fill(whom.directories, model.directories);
  fill(whom.queues, model.queues);
}

void inherit(host& whom, const std::string& ready_made) {
  fill_in(whom, ready_made_host(ready_made, {}));
}

std::vector<std::string> ready_made_names() {
  std::set<std::string> names;
  for (const auto& each : repository()) names.emplace(each.name());
  for (const auto& folder : own_folders()) {
    std::error_code problem;
    for (fs::directory_iterator at(folder, problem), end; at != end; at.increment(problem)) {
      const std::string name = at->path().stem();
      if (at->path().extension() == ".xml" && is_name(name)) names.insert(name);
    }
  }
  return {names.begin(), names.end()};
}

std::string ready_made_text(const std::string& name) { return find_source(name).text; }

}  // namespace faust::hostfiles
