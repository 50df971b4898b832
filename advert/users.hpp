#pragma once

#include "advert/client.hpp"

// The roles that share a store. Only administrators can change them.
namespace faust::store {

struct user_record {
  std::string name;
  std::string role;              // administrator, user, agent or reader
  std::optional<double> factor;  // of those who have a share
  double usage = 0;              // decayed core seconds
  std::int64_t cores = 0;
  std::int64_t waiting = 0;  // tasks
  bool is_founder = false;
  bool is_you = false;
  bool is_trusted = false;  // by the caller
  bool can_log_in = true;   // not if the server lacks its role
  double half_life = 0;
};

std::vector<user_record> read_users(client& store);
/// Returns whether the role had to be made, and so has that password.
bool add_user(client& store, const std::string& name, const std::string& password,
              const std::optional<std::string>& role);
/// Whether the caller's tasks may run on the hosts that this user shares.
void set_trust(client& store, const std::string& name, bool is_trusted);
void remove_user(client& store, const std::string& name, bool cancels_jobs);
void set_priority(client& store, const std::string& name, std::optional<double> factor,
                  bool resets_usage);
void set_half_life(client& store, double seconds);

}  // namespace faust::store
