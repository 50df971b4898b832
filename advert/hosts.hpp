#pragma once

#include <faust/advert_entry.hpp>
#include <string>
#include <vector>

#include "advert/client.hpp"
#include "advert/records.hpp"

// Hosts, what they measure, and the links between them.
namespace faust::store {

struct host_record {
  std::string name;
  std::string state;
  amounts capacity;
  std::string site;
  std::string machine;
  std::string problem;
  advert_attributes description;
  advert_attributes monitor;

  // Of a node in an allocation.
  std::string head = {};
  std::string pool = {};  // as classes name it
  job_id only_job = 0;
  std::optional<double> time_left = {};

  std::vector<std::string> pools = {};  // of a head
  std::vector<std::string> users = {};  // whose tasks it runs: its owner, and any guests

  [[nodiscard]] std::string pool_name() const {
    return pool.substr(pool.starts_with(batch_prefix) ? batch_prefix.size() : 0);
  }
  /// By name, site or pool. No names at all means any host that is not one job's own.
  [[nodiscard]] bool is_among(const std::vector<std::string>& names) const;
};

enum class whose_hosts { usable, all_users };
std::vector<host_record> read_hosts(client& store, whose_hosts which = whose_hosts::usable);

struct host_sample {
  double at = 0;
  advert_attributes monitor;
};

/// The latest, oldest first.
std::vector<host_sample> read_samples(client& store, const std::string& host, int most);

struct link_record {
  std::string source;
  std::string target;
  std::string origin;  // declared, probe or transfer
  std::string route;   // direct or store
  std::optional<double> bandwidth;
  std::optional<double> latency;
};

std::vector<link_record> read_links(client& store);
void note_link(client& store, const link_record& measured);

struct company {
  std::string key;
  bool any = false;                                           // may ask this host for files
  std::vector<std::pair<std::string, std::string>> unprobed;  // hosts and their endpoints
};

company read_company(client& store, const std::string& host);
void post_endpoint(client& store, const std::string& host, const std::string& endpoint);
void report_misfit(client& store, const std::string& host, const std::string& problem);

struct host_burden {
  std::int64_t tasks = 0;
  std::int64_t files = 0;  // that only it has
  bool is_up = false;
  std::int64_t moving_shards = 0;
  std::int64_t stranded_shards = 0;  // that no other host can take
};

host_burden drain_host(client& store, const std::string& host, bool wanted);
/// Returns how many logs are too long for the store, and so stay there.
std::int64_t remove_host(client& store, const std::string& host);

}  // namespace faust::store
