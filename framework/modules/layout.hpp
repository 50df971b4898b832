#pragma once

#include <cstdint>
#include <string>
#include <vector>

// The modules of a coupled simulation, and what each of them is told of the whole.
namespace faust::modules {

struct module {
  std::string name;
  int copies = 1;
  std::vector<std::string> reads = {};  // boundaries
  std::vector<std::string> writes = {};

  bool operator==(const module&) const = default;
};

struct layout {
  std::vector<module> modules;  // in the order of their ranks
  int shards = 0;               // none if the space is durable
  int replicas = 1;
  std::int64_t memory = 0;

  /// Throws invalid_input if there is none of that name.
  [[nodiscard]] const module& named(const std::string& name) const;
  [[nodiscard]] int first_rank_of(const module& one) const;

  bool operator==(const layout&) const = default;
};

inline constexpr const char* layout_variable = "FAUST_MODULES";
inline constexpr const char* name_variable = "FAUST_MODULE";

/// For one module's environment: the others' rights are left out.
std::string to_text(const layout& whole, const module& own);
layout from_text(const std::string& text);

}  // namespace faust::modules
