// factor-search [NUMBER]: searches for a divisor in many ranges at once, and stops at the first
// that has one.
#include <cmath>
#include <faust/faust.hpp>
#include <iostream>

using number = unsigned long;

std::optional<number> divisor_in(number whole, number first, number end) {
  const auto token = faust::this_task::token();
  for (number candidate = first; candidate < end; ++candidate) {
    if (whole % candidate == 0) return candidate;
    if (candidate % 65536 == 0 && token.is_canceled()) break;
  }
  return std::nullopt;
}
FAUST_FUNCTION(divisor_in);

int main(int argc, char** argv) {
  faust::init(argc, argv);
  const number whole =
      argc > 1 ? std::strtoul(argv[1], nullptr, 10) : 100'000'007UL * 99'999'999'977UL;
  const auto end = std::min(static_cast<number>(std::sqrt(whole)) + 2, whole);
  const number step = end / 256 + 1;

  const faust::job::service s;
  std::vector<faust::future<std::optional<number>>> searches;
  for (number first = 2; first < end; first += step)
    searches.push_back(s.async(divisor_in, whole, first, std::min(first + step, end)));
  if (const auto divisor = faust::choice(searches).get()) {
    std::cout << whole << " = " << *divisor << " * " << whole / *divisor << '\n';
  } else {
    std::cout << whole << " has no smaller factors\n";
  }
}
