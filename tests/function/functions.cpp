#include "tests/function/functions.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

namespace faust::test {

long square(long x) { return x * x; }
FAUST_FUNCTION(square);

long add(long a, long b) { return a + b; }
FAUST_FUNCTION(add);

long fibonacci(long n) {
  if (n < 2) return n;
  const job::service s;
  const auto larger = s.async(fibonacci, n - 1);
  const auto [a, b] = when_all(larger, s.async(fibonacci, n - 2)).get();
  return a + b;
}
FAUST_FUNCTION(fibonacci);

long unlucky(long x) {
  if (x == 13) throw std::out_of_range("not thirteen");
  return x;
}
FAUST_FUNCTION(unlucky);

long note(const std::string& file) {
  static_cast<void>(store::descriptor::open(file, O_WRONLY | O_CREAT | O_APPEND)
                        .write(std::to_string(::getpid()) + "\n"));
  return std::ranges::count(store::read_file(file).value_or(""), '\n');
}
FAUST_FUNCTION(note);

void pass_gate(const std::string& gate) {
  ::flock(store::descriptor::open(gate, O_RDONLY).get(), LOCK_SH);
}
FAUST_FUNCTION(pass_gate);

long hang(const std::string& file) {
  note(file);
  for (;;) ::pause();
}
FAUST_FUNCTION(hang);

job::service function_bench::on_cores(int cores, const std::string& flags) {
  ok("faust up --cores " + std::to_string(cores) + " " + flags);
  return {};
}

long function_bench::lines_in(const std::string& file) {
  return std::ranges::count(store::read_file(file).value_or(""), '\n');
}

}  // namespace faust::test
