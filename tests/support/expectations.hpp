#pragma once

#include <gmock/gmock.h>

#include <faust/error.hpp>
#include <string>

namespace faust::test {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// The message of the exception of that type, or a note that there was none.
template <class Error = invalid_input, class Action>
std::string refusal_of(Action action) {
  try {
    action();
  } catch (const Error& problem) {
    return problem.what();
  }
  return "(accepted)";
}

}  // namespace faust::test
