// Takes faust-agent's place in a bundle, and reports what it finds where it has landed.

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "advert/client.hpp"
#include "advert/descriptor.hpp"
#include "advert/embedded_server.hpp"
#include "framework/deploy/bundle/landing.hpp"

namespace {

using namespace faust::store;

void try_the_store() {
  const auto where = location::from_environment();
  const embedded_server server(where);
  for (int run = 0; run < 2; ++run) {
    server.start(std::chrono::seconds(60));
    const client migrated(where);
    const auto answer =
        connection(where.uri())
            .execute({"select to_timestamp(0)::text", {}}, clock::now() + std::chrono::seconds(60));
    fmt::print("time={}\nserver={}", answer[0].text(),
               read_file(fmt::format("/proc/{}/comm", server.pid().value_or(0))).value_or(""));
    fmt::print("stopped={}\n", server.stop());
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2 || std::string_view(argv[1]) != "--gate") return 0;
  fmt::print("{}\nname={}umask={:o}\n", faust::deploy::gate_greeting,
             read_file("/proc/self/comm").value_or(""), current_umask());
  for (const char* name : {"FAUST_HOME", "FAUST_AGENT", "LD_LIBRARY_PATH"})
    fmt::print("{}={}\n", name, environment_variable(name).value_or(""));
  std::fflush(stdout);
  const std::string heard = descriptor(STDIN_FILENO).read_to_end();
  fmt::print("heard={}\n", heard);
  if (heard == "maps") fmt::print("{}", read_file("/proc/self/maps").value_or(""));
  try {
    if (heard == "store") try_the_store();
  } catch (const std::exception& failure) {
    fmt::print("{}\n", failure.what());
    static_cast<void>(embedded_server(location::from_environment()).stop());
  }
}
