#pragma once

#include "agents/enrolment.hpp"
#include "agents/event_loop.hpp"

// An agent serves a further store through an agent of its own making, to which it lends what is
// idle. That one does the same for the next store. Each ends when its lender does.
namespace faust::agent {

inline constexpr const char* borrower_flag = "--borrower";

struct loan {
  int cores = 0;
  std::int64_t memory = 0;
  bool operator==(const loan&) const = default;
};

/// The host as the other stores are to see it. Its `flock` has all of those.
hostfiles::host borrower_for(const enrolment& self, const deploy::agent_settings& settings);

class lender {
 public:
  lender(const enrolment& self, hostfiles::host borrower);

  [[nodiscard]] const hostfiles::host& borrower() const { return borrower_; }
  /// Why the last borrower ended, until another has lasted.
  [[nodiscard]] const std::string& problem() const { return problem_; }

  /// A loan shrinks at once, and grows only by what has been idle for a second.
  void offer(loan idle, store::clock::time_point now);

 private:
  [[nodiscard]] std::filesystem::path folder() const;
  void start_borrower();
  void tell(store::clock::time_point now);

  const enrolment& self_;
  hostfiles::host borrower_;
  std::vector<std::string> stores_;
  std::string problem_;
  store::descriptor line_;
  loan lent_;
  loan least_idle_;
  store::clock::time_point told_at_;
  store::clock::time_point start_at_;
};

/// Calls back with each loan, and with nothing once the lender has gone.
void listen_to_lender(event_loop& loop, const std::function<void(std::optional<loan>)>& on_loan);

}  // namespace faust::agent
