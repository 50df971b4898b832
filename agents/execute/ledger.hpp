#pragma once

#include <set>

#include "agents/monitor/machine.hpp"

namespace faust::agent {

/// What the host has, and how much of it is in use.
class ledger {
 public:
  /// May be less than is in use, which then has to end before anything more fits.
  void set_capacity(capacity total) { capacity_ = std::move(total); }
  [[nodiscard]] const store::amounts& total() const { return capacity_.total; }

  [[nodiscard]] store::amounts free() const;
  [[nodiscard]] bool fits(const store::amounts& needs) const;
  /// Returns the GPUs that are the task's.
  std::vector<std::string> take(const store::amounts& needs);
  void give_back(const store::amounts& needs, const std::vector<std::string>& gpus);

 private:
  capacity capacity_;
  store::amounts used_{0, 0, 0, {}};
  std::set<std::string> used_gpus_;
};

bool fits_in(const store::amounts& needs, const store::amounts& room);
/// Takes `times` the needs from the amounts, down to zero.
void subtract(store::amounts& from, const store::amounts& needs, std::int64_t times = 1);

}  // namespace faust::agent
