#pragma once

#include "tests/function/functions.hpp"

namespace faust::test {

long await_long(const tuple_space& space, const std::string& key);

class tuple_bench : public function_bench {
 protected:
  /// A field of the space in `faust tuple ls --json`.
  std::string listed(const std::string& space, const std::string& field);
  void await_waiters(int count, const std::string& space = "s");

  template <class T>
  static std::vector<T> values_of(const std::vector<keyed<T>>& tuples) {
    std::vector<T> values;
    values.reserve(tuples.size());
    for (const auto& one : tuples) values.push_back(one.value);
    return values;
  }
};

}  // namespace faust::test
