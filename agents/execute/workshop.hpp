#pragma once

#include "agents/cache/depot.hpp"
#include "agents/execute/crew.hpp"
#include "agents/mailbox.hpp"

namespace faust::agent {

/// Takes each attempt through its stages: its inputs are brought, a shepherd runs it, and its
/// outputs are collected. The stages with files have a thread each. Its calls are the crew's.
class workshop {
 public:
  using checkpoint_handler = std::function<void(store::saved_checkpoint)>;

  workshop(event_loop& loop, const nursery& source, std::shared_ptr<depot> files,
           crew::completion_handler on_completion, checkpoint_handler on_checkpoint);

  void start(active_attempt attempt, assignment work);
  /// Saves its checkpoint while it runs on, unless the last one is still being saved.
  void save(const std::shared_ptr<task_files>& task);
  void for_each(const std::function<std::optional<message_kind>(active_attempt&)>& visit);
  [[nodiscard]] std::size_t size() const { return crew_.size() + benches_.size(); }
  void tend(store::clock::time_point now) { crew_.tend(now); }

  /// No file that came into the cache before this is still on its way to a report.
  [[nodiscard]] store::clock::time_point busy_since(store::clock::time_point now) const;

 private:
  struct bench {
    active_attempt attempt;
    store::clock::time_point since;
    std::optional<assignment> work;  // until it runs
    completion done;
    bool suspended = false;
  };
  using stage = std::optional<store::outcome> (*)(depot&, task_files&);

  void run(active_attempt attempt, assignment work, bool suspended);
  void begin(stage work, bench at);
  void finish(std::uint64_t number, std::optional<store::outcome> problem);
  void hear(const active_attempt& attempt, completion done);

  std::shared_ptr<depot> files_;
  crew::completion_handler on_completion_;
  checkpoint_handler on_checkpoint_;
  mailbox mailbox_;
  crew crew_;
  std::map<std::uint64_t, bench> benches_;
  std::map<std::uint64_t, store::clock::time_point> saving_since_;
  std::uint64_t begun_ = 0;
};

}  // namespace faust::agent
