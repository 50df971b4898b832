#pragma once

#include <deque>
#include <filesystem>

#include "advert/client.hpp"
#include "advert/exchange.hpp"

namespace faust::agent {

/// A report under its sequence number. It never changes, so it can be sent any number of times.
struct sealed_report {
  store::agent_id agent = 0;
  std::int64_t sequence = 0;
  std::string content;
  double sealed_at = 0;  // seconds since the machine started, which no change of the clock affects
  std::filesystem::path file;
  bool is_one_success = false;

  [[nodiscard]] store::call as_call(const std::optional<store::room>& space) const;
};

/// The reports that the store has yet to acknowledge, oldest first.
class outbox {
 public:
  outbox(std::filesystem::path spool_folder, store::agent_id agent)
      : folder_(std::move(spool_folder)), agent_(agent) {}

  /// Returns its sequence number.
  std::int64_t seal(store::report news);
  [[nodiscard]] std::int64_t next_sequence() const { return sequence_ + 1; }
  [[nodiscard]] std::size_t size() const { return reports_.size(); }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] const sealed_report& front() const { return reports_.front(); }
  void acknowledge_front();

  /// Writes them to disk, for a later agent to deliver if this one cannot.
  void spool();
  /// Sends what an agent that is gone left in its folder. It goes under that agent's id and
  /// numbers, so what had arrived after all changes nothing.
  static void deliver_left(store::client& store, const std::filesystem::path& agent_folder,
                           const std::filesystem::path& log_folder);
  /// What earlier agents left in the folder, in the order in which to send it.
  static std::vector<sealed_report> recover(const std::filesystem::path& spool_folder);

 private:
  std::filesystem::path folder_;
  store::agent_id agent_;
  std::int64_t sequence_ = 0;
  std::deque<sealed_report> reports_;
  std::size_t bytes_ = 0;
  bool spool_fails_ = false;
};

}  // namespace faust::agent
