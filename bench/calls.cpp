// Functions need a program of their own, so the Python harness drives this one through a pipe. Each
// line is `calls N` or `map N`, and is answered once all the results are in.
#include <faust/faust.hpp>
#include <iostream>

namespace {

void nothing() {}
FAUST_FUNCTION(nothing);

void ignore(long /*item*/) {}
FAUST_FUNCTION(ignore);

}  // namespace

int main(int argc, char** argv) {
  faust::init(argc, argv);
  const faust::job::service s;
  std::string form;
  for (std::size_t count = 0; std::cin >> form >> count; std::cout << "done" << std::endl) {
    if (form == "map") {
      std::vector<long> items(count);
      for (long next = 0; auto& item : items) item = next++;
      // As a vector, so that each result is brought back.
      const auto all = s.get_future<std::vector<std::monostate>>(s.map(ignore, items).id()).get();
      if (all.size() != count) return 1;
      continue;
    }
    std::vector<faust::future<void>> futures;
    while (futures.size() < count) futures.push_back(s.async(nothing));
    for (const auto& one : futures) one.get();
  }
}
