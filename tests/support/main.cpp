#include <gmock/gmock.h>

#include <csignal>
#include <faust/function.hpp>

#include "advert/embedded_server.hpp"
#include "tests/support/workbench.hpp"

int main(int argc, char** argv) {
  faust::init(argc, argv);
  if (argc == 2 && std::string_view(argv[1]) == "--remove-server") {
    static_cast<void>(faust::store::embedded_server(faust::test::suite_location()).stop());
    std::filesystem::remove_all(faust::test::suite_location().home);
    return 0;
  }
  ::setenv("RC_PARAMS", "seed=1 max_success=300", 0);
  ::signal(SIGPIPE, SIG_IGN);
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
