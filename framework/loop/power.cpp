#include "framework/loop/power.hpp"

#include <array>

namespace faust::loop {
namespace {

constexpr std::size_t order = 24;
using matrix = std::array<std::array<double, order>, order>;

matrix squared(const matrix& factor) {
  matrix product{};
  for (std::size_t row = 0; row < order; ++row) {
    for (std::size_t k = 0; k < order; ++k) {
      for (std::size_t column = 0; column < order; ++column)
        product[row][column] += factor[row][k] * factor[k][column];
    }
  }
  return product;
}

}  // namespace

double measure_power(std::chrono::microseconds sample) {
  using clock = std::chrono::steady_clock;
  static thread_local volatile double kept = 1.0 / order;
  const auto start = clock::now();
  double products = 0;
  auto now = start;
  for (; now < start + sample; now = clock::now(), ++products) {
    matrix factor;
    const double element = kept;
    for (auto& row : factor) row.fill(element);
    double sum = 0;
    for (const auto& row : squared(factor)) {
      for (const double one : row) sum += one;
    }
    kept = sum > 0 ? element : 1;
  }
  return products / std::chrono::duration<double>(now - start).count();
}

}  // namespace faust::loop
