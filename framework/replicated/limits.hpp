#pragma once

#include <cstdint>
#include <faust/error.hpp>
#include <string>

namespace faust::replicated {

inline constexpr std::int64_t largest_chunk = 64'000'000;
inline constexpr std::int64_t smallest_chunk = 1000;
inline constexpr std::int64_t largest_record = std::int64_t{16} << 20U;
inline constexpr int usual_replicas = 3;
inline constexpr int most_replicas = 100;

inline void check_replicas(int replicas, int least) {
  if (replicas < least || replicas > most_replicas)
    throw invalid_input("a file cannot have " + std::to_string(replicas) +
                        " copies; ask for 1 to 100");
}

inline void check_chunk_size(std::int64_t bytes) {
  if (bytes < smallest_chunk || bytes > largest_chunk)
    throw invalid_input("a chunk cannot have " + std::to_string(bytes) +
                        " bytes; ask for 1kB to 64MB");
}

inline void check_record_size(std::int64_t bytes) {
  if (bytes > largest_record)
    throw invalid_input("a record may have 16 MiB; append it in parts, or put it as a file");
}

}  // namespace faust::replicated
