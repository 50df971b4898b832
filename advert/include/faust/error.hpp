#pragma once

#include <stdexcept>

namespace faust {

/// The base of all that FAUST throws. Messages name the cause and the way out.
class error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A value, file or request was refused, and nothing was changed.
class invalid_input : public error {
 public:
  using error::error;
};

/// No job or entry goes by that id, name or path.
class not_found : public invalid_input {
 public:
  using invalid_input::invalid_input;
};

/// The store cannot be reached or used. Work that it accepted is not affected.
class store_unreachable : public error {
 public:
  using error::error;
};

}  // namespace faust
