#pragma once

#include <map>
#include <string>
#include <vector>

#include "advert/hosts.hpp"

// Applications say which hosts they want, and keepers say what became of them.
namespace faust::store {

/// How to log in, beyond what the description says.
using host_access = std::map<std::string, std::string>;

struct wanted_host {
  std::string name;
  std::string site;
  std::string keeper;
  std::string description;  // a host file; if empty, the host is asked for again as it is
  host_access access;
  bool wanted = true;
};

/// Returns the request's number. The client's listener hears of each answer.
std::int64_t want_hosts(client& store, const std::vector<wanted_host>& hosts,
                        const std::vector<link_record>& links = {});

struct deployment_outcome {
  std::string state;  // deploying, running, unreachable, needs login or failed
  std::string problem;
  std::optional<std::string> route;  // local, direct or tunnel
  std::optional<std::int64_t> copied;
};

struct deployment {
  std::string host;
  std::string keeper;
  std::string description;
  host_access access;
  bool wanted = true;
  std::int64_t request = 0;
  std::int64_t answered = 0;
  deployment_outcome outcome;
};

std::vector<deployment> read_deployments(client& store,
                                         clock::time_point deadline = clock::time_point::max());
std::string read_store_id(client& store);
/// With one try at connecting.
std::string read_store_id(const std::string& uri, clock::time_point deadline);

/// The client's listener hears of each request from then on.
void register_keeper(client& store, const std::string& keeper);
void report_deployment(client& store, const deployment& asked, const deployment_outcome& outcome);

}  // namespace faust::store
