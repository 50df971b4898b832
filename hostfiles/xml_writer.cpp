#include <fmt/core.h>

#include <array>
#include <cmath>
#include <pugixml.hpp>

#include "framework/formats/units.hpp"
#include "hostfiles/host_file.hpp"

namespace faust::hostfiles {
namespace {

// Quantities are exact, in the largest unit that keeps them whole.
std::string size(std::int64_t bytes) {
  constexpr std::array<std::pair<const char*, std::int64_t>, 8> units{{{"TiB", 1LL << 40},
                                                                       {"TB", 1'000'000'000'000},
                                                                       {"GiB", 1 << 30},
                                                                       {"GB", 1'000'000'000},
                                                                       {"MiB", 1 << 20},
                                                                       {"MB", 1'000'000},
                                                                       {"KiB", 1024},
                                                                       {"kB", 1000}}};
  for (const auto& [unit, scale] : units) {
    if (bytes != 0 && bytes % scale == 0) return fmt::format("{}{}", bytes / scale, unit);
  }
  return fmt::format("{}B", bytes);
}

std::string rate(double bytes) {
  return bytes == std::floor(bytes) ? size(std::llround(bytes)) + "/s"
                                    : fmt::format("{}B/s", bytes);
}

std::string duration(double seconds) {
  auto rounded = formats::format_duration(seconds);
  return formats::parse_duration(rounded, formats::bare_number::refused) == seconds
             ? rounded
             : fmt::format("{}s", seconds);
}

std::string number(double value) { return fmt::format("{}", value); }

void put(pugi::xml_node element, const char* key, const std::string& value) {
  if (!value.empty()) element.append_attribute(key) = value.c_str();
}

template <class Value, class Spelling>
void put(pugi::xml_node element, const char* key, const std::optional<Value>& value,
         Spelling spell) {
  if (value) put(element, key, spell(*value));
}

void put_probes(pugi::xml_node element, const probes& commands) {
  for (const auto& [measure, command] : commands) {
    auto probe = element.append_child("probe");
    put(probe, "measures", measure);
    probe.text() = command.c_str();
  }
}

void write(pugi::xml_node element, const directory& folder) {
  put(element, "name", folder.name);
  put(element, "path", folder.path);
  put(element, "shared", folder.shared);
  put(element, "interval", folder.interval, duration);
  put_probes(element, folder.commands);
}

void write(pugi::xml_node element, const queue& line) {
  put(element, "name", line.name);
  put(element, "system", line.system);
  put(element, "partition", line.partition);
  put(element, "nodes", line.nodes, number);
  put(element, "walltime", line.walltime, duration);
  put(element, "idle", line.idle, duration);
  put(element, "budget", line.budget, number);
  put(element, "cores", line.cores, number);
  put(element, "memory", line.memory, size);
  put(element, "gpus", line.gpus, number);
  put(element, "arguments", line.arguments);
  put(element, "interval", line.interval, duration);
  put_probes(element, line.commands);
}

void write(pugi::xml_node element, const host& whom) {
  put(element, "name", whom.name);
  put(element, "url", whom.url, to_url);
  put(element, "site", whom.site);
  put(element, "cores", whom.cores, number);
  put(element, "memory", whom.memory, size);
  put(element, "gpus", whom.gpus.value_or(""));
  put(element, "speed", whom.speed, number);
  put(element, "requirements", whom.requirements);
  put(element, "rank", whom.rank);
  for (const auto& [key, value] : whom.sharing) put(element, key.c_str(), value);
  put(element, "identity", whom.identity);
  put(element, "known_hosts", whom.known_hosts);
  put(element, "ssh", whom.ssh);
  put(element, "folder", whom.folder);
  put(element, "cache", whom.cache, size);
  put(element, "peer_port", whom.peer_port, number);
  put(element, "relay_port", whom.relay_port, number);
  put(element, "lease", whom.lease, duration);
  put(element, "interval", whom.interval, duration);
  for (const auto& folder : whom.directories) write(element.append_child("directory"), folder);
  for (const auto& [name, value] : whom.attributes) {
    auto child = element.append_child("attribute");
    put(child, "name", name);
    child.append_attribute("value") = value.c_str();
  }
  for (const auto& [name, amount] : whom.resources) {
    auto child = element.append_child("resource");
    put(child, "name", name);
    put(child, "amount", std::to_string(amount));
  }
  for (const auto& line : whom.queues) write(element.append_child("queue"), line);
}

void write(pugi::xml_node element, const link& joint) {
  put(element, "from", joint.from);
  put(element, "to", joint.to);
  put(element, "bandwidth", joint.bandwidth, rate);
  put(element, "latency", joint.latency, duration);
}

// pugixml leaves a carriage return in text as it is, and it would be read back as a line end.
struct text_writer : pugi::xml_writer {
  void write(const void* data, std::size_t size) override {
    for (const char c : std::string_view(static_cast<const char*>(data), size))
      text += c == '\r' ? "&#13;" : std::string_view(&c, 1);
  }
  std::string text;
};

}  // namespace

std::string to_xml(const host_file& content) {
  pugi::xml_document document;
  auto root = document.append_child("hosts");
  for (const auto& whom : content.hosts) write(root.append_child("host"), whom);
  for (const auto& joint : content.links) write(root.append_child("link"), joint);
  text_writer writer;
  document.save(writer, "  ", pugi::format_indent | pugi::format_no_declaration);
  return std::move(writer.text);
}

}  // namespace faust::hostfiles
