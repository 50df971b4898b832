#pragma once

#include <set>

#include "advert/allocations.hpp"
#include "agents/batch/clerk.hpp"
#include "agents/batch/dossier.hpp"
#include "agents/cache/depot.hpp"

namespace faust::agent {

/// What a head's agent lends to the thread that looks after its pools.
struct head_office {
  std::shared_ptr<depot> files;
  store::location where;
  std::filesystem::path folder;
  std::function<hostfiles::host()> description;  // with its lease
};

/// Keeps a head's allocations in one batch system and in the store in step.
class broker {
 public:
  using clock = store::clock;

  /// Throws invalid_input if this machine has no such system.
  broker(head_office office, const std::string& system_name);

  [[nodiscard]] clerk& system_clerk() { return clerk_; }

  /// The allocation is open in the store. `each` is what to ask for on each of its nodes.
  /// Returns whether the batch system is known to have taken it.
  bool submit(const store::pool_record& pool, const store::allocation_record& wanted,
              const store::pool_settings& each);
  /// Cancels what is to go, and when that is due, asks what has become of them all.
  /// Returns why the batch system has not answered, if it was asked.
  std::optional<std::string> follow(const std::vector<store::allocation_record>& all,
                                    bool in_a_hurry);

  /// It is released, and counts as a failure of its pool.
  void give_up(const store::allocation_record& one, const std::string& problem);
  /// The store was away, so their nodes may fail through no fault of their pool.
  void excuse(const std::vector<store::allocation_record>& all);

 private:
  struct notes {
    int missed = 0;  // lists in a row that lacked it
    bool is_excused = false;
    std::optional<clock::time_point> canceled_at;
    std::string problem;
  };

  [[nodiscard]] std::string tag_of(std::int64_t id) const { return prefix_ + std::to_string(id); }
  [[nodiscard]] std::string situation_of(const std::vector<store::allocation_record>& all);
  void cancel_leaving(const std::vector<store::allocation_record>& all, bool in_a_hurry);
  void compare(const store::allocation_record& one, const batch::listed_job* listed);
  void compare_all(const std::vector<store::allocation_record>& all,
                   const std::vector<batch::listed_job>& jobs);
  [[nodiscard]] std::optional<store::allocation_failure> verdict_on(
      const store::allocation_record& one, const std::string& last_state);
  void settle(std::int64_t id, const std::optional<store::allocation_failure>& failure);

  head_office office_;
  clerk clerk_;
  std::string prefix_;  // of the tags of this head's jobs for this store
  std::filesystem::path program_;
  std::map<std::int64_t, notes> notes_;
  clock::time_point seeks_strays_until_ = clock::now() + std::chrono::seconds(1);
};

}  // namespace faust::agent
