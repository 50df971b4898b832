#include <fmt/core.h>

#include "tests/support/paths.hpp"
#include "tests/support/workbench.hpp"

namespace faust::test {
namespace {

class Examples : public workbench {
 protected:
  void write_first_graphs_programs() {
    write("filter", "#!/bin/sh\necho $FAUST_INDEX >part-$FAUST_INDEX\n");
    write("compose", "#!/bin/sh\ncat part-* >whole\n");
    ok("chmod +x filter compose");
  }
};

TEST_F(Examples, TheFirstGraphComposesAfterNineFilters) {
  write_first_graphs_programs();
  ok("first-graph");
  EXPECT_EQ(ok("xargs <whole"), "0 1 2 3 4 5 6 7 8");
  EXPECT_EQ(sh("rm filter; first-graph").code, 1);
}

TEST_F(Examples, TheMosaicEqualsASinglePassAndIsScheduledOnce) {
  const auto run = fmt::format("'{0}/examples/mosaic/run' '{1}' \"$PWD\"", source_folder().string(),
                               build_folder().string());
  EXPECT_THAT(ok(run), HasSubstr("identical to the image filtered in a single pass (1200 x 800"));
  EXPECT_EQ(ok("mosaic-submit m filtered.png twice.png"),
            ok("mosaic-submit m filtered.png twice.png"));
  EXPECT_EQ(ok("mosaic-collect m"), "cut: done\nfilter: done\ncompose: done");
  EXPECT_THAT(sh("mosaic-step compare filtered.png filtered.png").err, HasSubstr("differs"));
  write("text.png", "not a picture");
  const auto refused = sh(run + " text.png");
  EXPECT_EQ(refused.code, 1);
  EXPECT_THAT(refused.err, HasSubstr("as a PNG"));
}

TEST_F(Examples, AnInstalledLibraryIsFoundByCMakeAndPkgConfigAndFindsItsAgent) {
  write_first_graphs_programs();
  write("CMakeLists.txt", R"(cmake_minimum_required(VERSION 3.22)
                             project(user CXX)
                             find_package(faust REQUIRED)
                             add_executable(by-cmake first_graph.cpp)
                             target_link_libraries(by-cmake faust::faust))");
  ok(fmt::format(R"(cmake --install '{}' --prefix "$PWD/prefix"; cp '{}/examples/first_graph.cpp' .
                    cmake -G Ninja -B user -DCMAKE_PREFIX_PATH="$PWD/prefix"; cmake --build user
                    c++ -std=c++20 first_graph.cpp -o by-pkg-config $(PKG_CONFIG_PATH=$(echo "$PWD"/prefix/lib*/pkgconfig) pkg-config --cflags --libs faust))",
                 build_folder().string(), source_folder().string()));
  ok("PATH=/usr/bin:/bin; user/by-cmake; ./by-pkg-config; prefix/bin/faust wait --app default");
  EXPECT_EQ(std::filesystem::read_symlink(fmt::format("/proc/{}/exe", agent_pid())),
            folder() / "work/prefix/bin/faust-agent");
  EXPECT_EQ(sh("grep -rE 'boost|pqxx|libpq|json|fmt/' prefix/include").out, "");
}

// Lines that start with "$ " are commands.
TEST_F(Examples, TheManualsCommandsWork) {
  const auto pages = fmt::format("'{0}'/README.md '{0}'/docs/*.md", source_folder().string());
  ok("sed -n 's/^\\$ //p' " + pages + " >commands");
  EXPECT_GT(std::stoi(ok("wc -l <commands")), 20);
  ok("bash -ex commands");
}

TEST_F(Examples, TheReadmesProgramIsTheFirstGraph) {
  EXPECT_THAT(read(source_folder() / "README.md"),
              HasSubstr(read(source_folder() / "examples/first_graph.cpp")));
}

}  // namespace
}  // namespace faust::test
