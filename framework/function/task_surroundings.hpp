#pragma once

#include <array>
#include <string>

#include "advert/descriptor.hpp"

// What a task finds round it in a worker, as if that had been started for it alone.
namespace faust::function {

/// An environment variable that can be changed a million times a second.
class counter_variable {
 public:
  explicit counter_variable(std::string_view name);
  counter_variable(const counter_variable&) = delete;
  counter_variable& operator=(const counter_variable&) = delete;

  void set(std::int64_t value);

 private:
  std::array<char, 48> text_{};
  std::size_t name_size_;
};

/// Makes the files `out` and `err` in the folder anew, as standard output and error.
void redirect_streams(const std::filesystem::path& folder);
void flush_streams();
/// Since they were redirected.
bool streams_have_output();

}  // namespace faust::function
