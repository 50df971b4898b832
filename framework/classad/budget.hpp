#pragma once

#include "framework/classad/classad.hpp"
#include "framework/classad/limits.hpp"

namespace faust::classad {

/// Ends an evaluation as a whole, so that isError() cannot hide a limit.
struct abandoned {
  std::string reason;
};

/// The work that one evaluation may do. Everything here may throw `abandoned`.
class budget {
 public:
  void spend(std::size_t steps) {
    spent_ += steps;
    if (spent_ > limits::steps) overspent();
  }
  void spend_on(std::string_view bytes) { spend(bytes.size() / limits::bytes_per_step); }
  void spend_on(const value& read) {
    if (read.is(value_kind::string)) spend_on(read.bytes());
  }

  /// For building strings and lists within their limits.
  void append(std::string& text, std::string_view more);
  void append(std::vector<value>& items, value item);
  void append(std::vector<value>& items, std::string_view bytes);
  value string(std::string_view bytes);

 private:
  [[noreturn]] static void overspent();

  std::size_t spent_ = 0;
};

}  // namespace faust::classad
