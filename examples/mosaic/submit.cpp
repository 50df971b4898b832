// Schedules the graph cut -> filter x 9 -> compose, and exits without waiting. The hosts need
// share no files: each job gets its program, its inputs and its parents' outputs.
// DATA_VOLUME=0.5GB says how much each filter hands on, which decides how far the filters spread.
#include <cstdlib>
#include <faust/faust.hpp>
#include <filesystem>
#include <iostream>

#include "tiles.hpp"

using namespace faust;
using namespace std::chrono_literals;

namespace {

// With a key, running this program again finds the job instead of repeating it.
job::description step(const std::vector<std::string>& words, std::chrono::seconds estimate,
                      const std::vector<std::string>& inputs,
                      const std::vector<std::string>& outputs) {
  job::description jd;
  jd.set_attribute(
      attribute::executable,
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("mosaic-step").string());
  jd.set_attribute(attribute::arguments, words);
  jd.set_attribute(attribute::name, words[0]);
  jd.set_attribute(attribute::key, words[0]);
  jd.set_attribute(attribute::walltime, estimate);
  jd.set_attribute(attribute::input_files, inputs);
  jd.set_attribute(attribute::output_files, outputs);
  return jd;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 4)
    throw invalid_input("usage: mosaic-submit APPLICATION INPUT.png OUTPUT.png [HOST_FILE...]");
  const char* volume = std::getenv("DATA_VOLUME");  // NOLINT(concurrency-mt-unsafe)
  job::service s(argv[1], std::vector<std::string>(argv + 4, argv + argc));
  std::vector<std::string> tiles(mosaic::tile_count);
  for (std::size_t n = 0; n < tiles.size(); ++n) tiles[n] = "tile-" + std::to_string(n) + ".png";

  const job::job cut = s.create_job(step({"cut", argv[2]}, 1s, {argv[2]}, tiles));
  auto filter = step({"filter", "{}"}, 2s, {}, {"filtered-{}.png"});
  if (volume != nullptr) filter.set_attribute(attribute::data_volume, volume);
  const job::group filters =
      s.create_job_group(std::vector(mosaic::tile_count, filter), cut, type::DATA);
  const job::job compose = s.create_job(
      step({"compose", argv[2], argv[3]}, 1s, {argv[2]}, {argv[3]}), filters, type::DATA);
  s.schedule();
  std::cout << "scheduled jobs " << cut.get_job_id() << ", " << filters.get_job_id() << " and "
            << compose.get_job_id() << '\n';
} catch (const std::exception& problem) {
  std::cerr << problem.what() << '\n';
  return 2;
}
