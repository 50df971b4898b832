#include "tests/tuple/spaces.hpp"

namespace faust::test {

long await_long(const tuple_space& space, const std::string& key) { return space.get<long>(key); }
FAUST_FUNCTION(await_long);

std::string tuple_bench::listed(const std::string& space, const std::string& field) {
  const auto all = ok("faust tuple ls --json");
  for (int n = 0;; ++n) {
    const auto name = field_of(all, std::to_string(n) + "/name");
    if (name == space || name == "(none)") return field_of(all, std::to_string(n) + "/" + field);
  }
}

void tuple_bench::await_waiters(int count, const std::string& space) {
  eventually(std::to_string(count) + " waiters",
             [&] { return listed(space, "waiters") == std::to_string(count); });
}

}  // namespace faust::test
