#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

// What a host file says. Sizes are bytes, times are seconds, and what is unset is measured.
namespace faust::hostfiles {

struct address {
  bool is_local = false;  // fork://localhost
  std::string user;
  std::string host;
  std::optional<int> port;
  bool operator==(const address&) const = default;
};

/// Shell commands that each print one number, by what they measure.
using probes = std::map<std::string, std::string>;

struct directory {
  std::string name;
  std::string path;    // may start with ~/
  std::string shared;  // names the file system, if other hosts have it too
  probes commands;     // space_total, space_used, quota_total and quota_used, in MiB
  std::optional<double> interval;
  bool operator==(const directory&) const = default;
};

struct queue {
  std::string name;
  std::string system;
  std::string partition;
  std::optional<int> nodes;
  std::optional<double> walltime;
  probes commands;  // nodes_total, nodes_busy, nodes_down and nodes_queued
  std::optional<double> interval;

  // As for `faust pool add`.
  std::optional<double> idle = {};
  std::optional<double> budget = {};  // node hours
  std::optional<int> cores = {};
  std::optional<std::int64_t> memory = {};
  std::optional<int> gpus = {};
  std::string arguments = {};  // as a shell would split them
  bool operator==(const queue&) const = default;
};

struct host {
  std::string name;
  std::optional<address> url;
  std::string site;
  std::optional<int> cores;
  std::optional<std::int64_t> memory;
  std::optional<std::string> gpus;  // a count, or devices such as "2,5"
  std::optional<double> speed;
  std::string requirements = {};  // of jobs, in the ClassAd language
  std::string rank = {};
  std::map<std::string, std::string> sharing = {};  // hostfiles/sharing.hpp has the keys

  std::string identity;  // files on the machine that deploys, as absolute paths
  std::string known_hosts;
  std::string ssh;  // "system" or "libssh"; empty chooses by itself

  std::string folder;  // on the host, for the agent, its cache and its sandboxes
  std::optional<std::int64_t> cache;
  std::optional<int> peer_port;        // 0 takes no connections from other hosts
  std::optional<int> relay_port = {};  // for the nodes of its pools
  std::optional<double> lease;
  std::optional<double> interval;  // between measurements

  std::map<std::string, std::int64_t> resources;
  std::map<std::string, std::string> attributes;
  std::vector<directory> directories;
  std::vector<queue> queues;
  bool operator==(const host&) const = default;
};

/// Joins two hosts or sites, both ways.
struct link {
  std::string from;
  std::string to;
  std::optional<double> bandwidth;  // bytes a second
  std::optional<double> latency;
  bool operator==(const link&) const = default;
};

struct host_file {
  std::vector<host> hosts;
  std::vector<link> links;
  std::map<std::string, std::string> places;  // "FILE:LINE" of each host, by name
  std::vector<std::string> notes;             // what was passed over, each with its place
};

}  // namespace faust::hostfiles
