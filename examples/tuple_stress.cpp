// DIEL's stress test. In each round every rank puts its id, and reads ranks' ids at random until it
// has seen them all.
//   faust tuple create ids --shards 16
//   faust run --gang 256 -- ./tuple-stress ids 10
#include <faust/tuple_space.hpp>
#include <iostream>
#include <random>

int main(int argc, char** argv) try {
  const char* const rank_text = std::getenv("FAUST_RANK");
  const char* const size_text = std::getenv("FAUST_SIZE");
  if (argc != 3 || rank_text == nullptr || size_text == nullptr) {
    std::cerr << "usage: faust run --gang N -- tuple-stress SPACE ROUNDS\n";
    return 2;
  }
  const faust::tuple_space space(argv[1]);
  const auto rank = std::stoul(rank_text);
  const auto size = std::stoul(size_text);
  std::mt19937 random(rank);
  long reads = 0;
  for (int round = 0; round < std::stoi(argv[2]); ++round) {
    const auto key_of = [&](std::size_t id) {
      return std::to_string(round) + "/" + std::to_string(id);
    };
    space.put(key_of(rank), rank);
    std::vector<bool> seen(size);
    for (auto unseen = size; unseen > 0; ++reads) {
      const auto id = random() % size;
      if (space.read<std::size_t>(key_of(id)) != id)
        throw std::runtime_error("a wrong id under " + key_of(id));
      unseen -= seen[id] ? 0 : 1;
      seen[id] = true;
    }
  }
  std::cout << reads << " reads\n";
} catch (const std::exception& problem) {
  std::cerr << "tuple-stress: " << problem.what() << '\n';
  return 1;
}
