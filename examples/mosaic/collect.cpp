// Finds an application's jobs by name, however long ago they were scheduled, waits for them, and
// brings the result here.
#include <faust/faust.hpp>
#include <iostream>

using namespace faust;

int main(int argc, char** argv) try {
  if (argc != 2) throw invalid_input("usage: mosaic-collect APPLICATION");
  const job::service s(argv[1]);
  const job::state result = s.get_job("compose").wait();
  for (const job::job& each : s.list_jobs()) {
    std::cout << each.get_description().get_attribute(attribute::name) << ": " << each.get_state()
              << '\n';
    each.write_error_output(std::cerr);
  }
  s.get_job("compose").fetch();
  return result == job::state::done ? 0 : 1;
} catch (const std::exception& problem) {
  std::cerr << problem.what() << '\n';
  return 2;
}
