#include <faust/faust.hpp>

long square(long x) { return x * x; }
FAUST_FUNCTION(square);

int main(int argc, char** argv) {
  faust::init(argc, argv);  // in a worker, never returns
  faust::job::service s;
  long nine = s.async(square, 3).get();
  std::vector<long> all = s.map(square, std::vector<long>{1, 2, 3}).get();
  long sum = s.parallel_reduce(0, 1000, 0, square, std::plus<>()).get();
  return nine == all[2] && sum == 332'833'500 ? 0 : 1;
}
