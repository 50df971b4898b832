#pragma once

#include <unordered_map>

#include "advert/calls.hpp"
#include "framework/function/cell.hpp"
#include "framework/function/settings.hpp"

namespace faust::function {

/// Lets a task that runs again find the calls that it has made. They are known by what they are,
/// and not by their order, which threads and timing may change.
class callees {
 public:
  /// Zero outside a worker. The same call again has another.
  std::int64_t fingerprint_of(const detail::call_request& request, const settings& chosen);
  static std::int64_t fingerprint_of(const reference& foreign);

  std::optional<store::callee> find(store::client& store, std::int64_t fingerprint);

 private:
  std::unordered_map<std::uint64_t, std::uint64_t> times_made_;
  std::optional<std::unordered_map<std::int64_t, store::callee>> earlier_;
};

}  // namespace faust::function
