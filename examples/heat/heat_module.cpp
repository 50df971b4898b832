// The same plate as coupled modules: the copies of `strip` exchange their edges through the tuple
// space, and send their rows to `writer` at the end. Start it with `faust run modules.xml`.
#include <faust/tuple_space.hpp>

#include "plate.hpp"

namespace {

using namespace heat;
namespace this_module = faust::this_module;
using values = std::vector<double>;

std::string edge(int from, int to) {
  return "edges/" + std::to_string(from) + "-" + std::to_string(to);
}

void solve_strip() {
  const auto space = this_module::space();
  const int own = this_module::copy();
  const int strips = this_module::copies_of("strip");
  const int first = side * own / strips;
  strip part(first, side * (own + 1) / strips - first);
  const auto give = [&](int row, int to) {
    space.put(edge(own, to), values(part.row(row), part.row(row) + side));
  };
  const auto take = [&](int ghost, int from) {
    std::ranges::copy(space.get<values>(edge(from, own)), part.row(ghost));
  };
  for (int n = 0; n < steps; ++n) {
    if (own > 0) give(1, own - 1);
    if (own < strips - 1) give(part.rows, own + 1);
    if (own > 0) take(0, own - 1);
    if (own < strips - 1) take(part.rows + 1, own + 1);
    part.step();
  }
  this_module::send("writer", values(part.row(1), part.row(part.rows + 1)));
}

values gather() {
  values plate;
  for (int copy = 0; copy < this_module::copies_of("strip"); ++copy)
    std::ranges::copy(this_module::receive<values>({"strip", copy}), std::back_inserter(plate));
  return plate;
}

}  // namespace

int main() try {
  if (this_module::name() == "writer") return write(gather(), "plate.txt");
  solve_strip();
} catch (const faust::error& problem) {
  std::cerr << "heat: " << problem.what() << '\n';
  return 1;
}
