#pragma once

#include <algorithm>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

namespace heat {

inline constexpr int side = 96;
inline constexpr int steps = 200;

/// Some rows of the plate, between two ghost rows.
class strip {
 public:
  strip(int first_row, int row_count) : rows(row_count), now_(std::size_t{side} * (rows + 2)) {
    if (first_row == 0) std::fill_n(row(0), side, 100.0);
    next_ = now_;
  }

  double* row(int number) { return &now_[std::size_t{side} * number]; }

  void step() {
    for (int at = side; at < side * (rows + 1); ++at) {
      if (at % side == 0 || at % side == side - 1) continue;
      next_[at] = now_[at] + 0.2 * (now_[at - 1] + now_[at + 1] + now_[at - side] +
                                    now_[at + side] - 4 * now_[at]);
    }
    now_.swap(next_);
  }

  int rows;

 private:
  std::vector<double> now_;
  std::vector<double> next_;
};

inline int write(const std::vector<double>& plate, const std::string& file) {
  std::ofstream out(file);
  out.precision(17);
  for (std::size_t at = 0; at < plate.size(); ++at)
    out << plate[at] << (at % side == side - 1 ? '\n' : ' ');
  if (out.flush()) return 0;
  std::cerr << "heat: cannot write " << file << '\n';
  return 1;
}

}  // namespace heat
