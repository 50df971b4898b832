#pragma once

#include <faust/future.hpp>

#include "advert/connection.hpp"

namespace faust::detail {

/// What the copies of a future share.
class call_state {
 public:
  call_state() = default;
  call_state(const call_state&) = delete;
  call_state& operator=(const call_state&) = delete;
  virtual ~call_state() = default;

  [[nodiscard]] virtual bool is_local() const = 0;
  virtual std::string id() = 0;
  virtual job::state state() = 0;
  /// Nothing if the deadline came first.
  virtual std::optional<job::state> wait(store::clock::time_point deadline) = 0;
  /// Waits, and throws unless it is done. What is not wanted may be left unread.
  virtual std::string value(bool is_wanted) = 0;
  virtual void cancel() = 0;
  virtual job::job tasks() = 0;
};

}  // namespace faust::detail
