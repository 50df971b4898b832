#pragma once

#include <faust/faust.hpp>

#include "tests/support/workbench.hpp"

// Functions that the tests call, and that those call in turn. Files are in the test's folder.
namespace faust::test {

long square(long x);
long add(long a, long b);
long fibonacci(long n);
/// Throws std::out_of_range for 13.
long unlucky(long x);

/// Adds a line with this process's id, and returns how many the file has now.
long note(const std::string& file);
void pass_gate(const std::string& gate);
/// Notes its start, and never returns.
long hang(const std::string& file);

class function_bench : public workbench {
 protected:
  job::service on_cores(int cores, const std::string& flags = "");
  static long lines_in(const std::string& file);
};

}  // namespace faust::test
