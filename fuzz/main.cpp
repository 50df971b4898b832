// libFuzzer's way in. FAUST_FUZZ_TARGET names the parser.
#include <cstdint>
#include <cstdlib>

#include "fuzz/targets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  static const char* const name = std::getenv("FAUST_FUZZ_TARGET");
  static const auto target = faust::fuzz::targets().at(name == nullptr ? "" : name);
  target({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
