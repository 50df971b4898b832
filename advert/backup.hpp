#pragma once

#include <filesystem>

#include "advert/client.hpp"

// A store's rows as text, which any later FAUST can load into any PostgreSQL that it supports.
namespace faust::store {

struct holdings {
  std::int64_t jobs = 0;
  std::int64_t files_on_hosts = 0;  // outputs and chunks of which the store has no copy
  std::int64_t hosted_spaces = 0;
  bool is_empty = true;  // of all that a user has put there
};

/// Refuses all but the role that made the store.
holdings read_holdings(client& store);

/// As of one moment, while work goes on.
void back_up(const location& where, const std::filesystem::path& file);
/// Reads the file through. Throws invalid_input unless it is whole, and not from a later version.
void check_backup(const std::filesystem::path& file);
/// Replaces all that the store has, or nothing.
void restore(const location& where, const std::filesystem::path& file);

}  // namespace faust::store
