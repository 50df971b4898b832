#include "framework/function/protocol.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <faust/error.hpp>

namespace faust::function {

std::shared_ptr<board> map_board(const store::descriptor& memory) {
  void* const place =
      ::ftruncate(memory.get(), sizeof(board)) == 0
          ? ::mmap(nullptr, sizeof(board), PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(), 0)
          : MAP_FAILED;
  if (place == MAP_FAILED)
    throw error("cannot share memory with a worker: " + store::system_message());
  return {static_cast<board*>(place), [](board* mapped) { ::munmap(mapped, sizeof(board)); }};
}

}  // namespace faust::function
