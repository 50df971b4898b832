// Sorts the lines of a replicated file into a folder, for flows.py.
#include <faust/faust.hpp>

int main(int argc, char** argv) {
  faust::init(argc, argv);
  if (argc != 3) return 2;
  const faust::flows from(faust::job::service(), {.memory = {256'000'000}});
  from.text(argv[1]).sort().save_text(argv[2]).get();
}
