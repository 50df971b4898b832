// Schedules the graph cut -> filter x 9 -> compose, and exits without waiting.
#include <faust/faust.hpp>
#include <filesystem>
#include <iostream>

#include "tiles.hpp"

using namespace faust;
using namespace std::chrono_literals;

namespace {

// With a key, running this program again finds the job instead of repeating it.
job::description step(const std::vector<std::string>& words, std::chrono::seconds estimate) {
  job::description jd;
  jd.set_attribute(
      attribute::executable,
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("mosaic-step").string());
  jd.set_attribute(attribute::arguments, words);
  jd.set_attribute(attribute::name, words[0]);
  jd.set_attribute(attribute::key, words[0]);
  jd.set_attribute(attribute::walltime, estimate);
  return jd;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw invalid_input("usage: mosaic-submit APPLICATION INPUT.png OUTPUT.png");
  job::service s(argv[1]);
  const job::job cut = s.create_job(step({"cut", argv[2]}, 1s));
  const job::group filters = s.create_job_group(
      std::vector(mosaic::tile_count, step({"filter", "{}"}, 2s)), cut, type::DATA);
  const job::job compose =
      s.create_job(step({"compose", argv[2], argv[3]}, 1s), filters, type::DATA);
  s.schedule();
  std::cout << "scheduled jobs " << cut.get_job_id() << ", " << filters.get_job_id() << " and "
            << compose.get_job_id() << '\n';
} catch (const std::exception& problem) {
  std::cerr << problem.what() << '\n';
  return 2;
}
