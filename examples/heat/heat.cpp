// The 2-D heat equation on a plate with one hot edge. Each rank has a strip of rows, and exchanges
// ghost rows with its neighbours at every step. With --serial it uses no MPI.
#include <mpi.h>

#include <array>
#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

#include "plate.hpp"

namespace {

using namespace heat;

std::vector<double> solve_alone() {
  strip plate(0, side);
  for (int n = 0; n < steps; ++n) plate.step();
  return {plate.row(1), plate.row(side + 1)};
}

// Only rank 0 gets the result.
std::vector<double> solve_together(int rank, int size) {
  std::vector<int> starts;
  std::vector<int> counts;
  for (int n = 0; n < size; ++n) {
    starts.push_back(side * (side * n / size));
    counts.push_back(side * (side * (n + 1) / size) - starts.back());
  }
  strip own(starts[rank] / side, counts[rank] / side);
  const int above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  const int below = rank < size - 1 ? rank + 1 : MPI_PROC_NULL;
  const auto pass = [&](int row, int to, int ghost, int from) {
    MPI_Sendrecv(own.row(row), side, MPI_DOUBLE, to, 0, own.row(ghost), side, MPI_DOUBLE, from, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  };
  for (int n = 0; n < steps; ++n) {
    pass(1, above, own.rows + 1, below);
    pass(own.rows, below, 0, above);
    own.step();
  }
  std::vector<double> plate(rank == 0 ? side * side : 0);
  MPI_Gatherv(own.row(1), counts[rank], MPI_DOUBLE, plate.data(), counts.data(), starts.data(),
              MPI_DOUBLE, 0, MPI_COMM_WORLD);
  return plate;
}

void report_hosts(int rank, int size) {
  using name = std::array<char, 128>;
  const char* host = std::getenv("FAUST_HOST");
  name own{};
  std::string_view(host == nullptr ? "this machine" : host).copy(own.data(), own.size() - 1);
  std::vector<name> all(rank == 0 ? size : 0);
  MPI_Gather(own.data(), sizeof own, MPI_CHAR, all.data(), sizeof own, MPI_CHAR, 0, MPI_COMM_WORLD);
  for (std::size_t n = 0; n < all.size(); ++n)
    std::cout << "rank " << n << " ran on " << all[n].data() << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 2 && words[0] == "--serial") return write(solve_alone(), words[1]);
  if (words.size() != 1) {
    std::cerr << "usage: heat [--serial] OUTPUT\n";
    return 2;
  }
  int rank = 0;
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size > side) {
    std::cerr << "heat: the plate has only " << side << " rows; use fewer ranks\n";
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  const auto plate = solve_together(rank, size);
  report_hosts(rank, size);
  MPI_Finalize();
  return rank == 0 ? write(plate, words[0]) : 0;
}
