// queens [SIZE]: counts the ways to place that many queens in peace, by divide and conquer.
#include <faust/faust.hpp>
#include <iostream>
#include <numeric>

struct board {
  int size = 0;
  std::vector<int> columns;  // of the queens so far, row by row
  FAUST_FIELDS(size, columns);

  [[nodiscard]] bool is_safe(int column) const {
    for (int rows_up = static_cast<int>(columns.size()); const int other : columns) {
      if (other == column || std::abs(other - column) == rows_up--) return false;
    }
    return true;
  }
};

long count_here(board& so_far) {
  if (std::ssize(so_far.columns) == so_far.size) return 1;
  long count = 0;
  for (int column = 0; column < so_far.size; ++column) {
    if (!so_far.is_safe(column)) continue;
    so_far.columns.push_back(column);
    count += count_here(so_far);
    so_far.columns.pop_back();
  }
  return count;
}

long count_solutions(board so_far) {
  if (so_far.columns.size() == 2 || so_far.size < 2) return count_here(so_far);
  const faust::job::service s;
  std::vector<faust::future<long>> parts;
  for (int column = 0; column < so_far.size; ++column) {
    if (!so_far.is_safe(column)) continue;
    board next = so_far;
    next.columns.push_back(column);
    parts.push_back(s.async(count_solutions, next));
  }
  const auto counts = faust::when_all(parts).get();
  return std::accumulate(counts.begin(), counts.end(), 0L);
}
FAUST_FUNCTION(count_solutions);

int main(int argc, char** argv) {
  faust::init(argc, argv);
  const faust::job::service s;
  std::cout << s.async(count_solutions, board{argc > 1 ? std::atoi(argv[1]) : 12, {}}).get()
            << '\n';
}
