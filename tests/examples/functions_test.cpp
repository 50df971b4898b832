#include <fmt/core.h>

#include "tests/support/cluster.hpp"
#include "tests/support/paths.hpp"

namespace faust::test {
namespace {

using FunctionExamples = workbench;

class LongFunctionsAcrossHosts : public cluster {
 protected:
  void SetUp() override {
    cluster::SetUp();
    add_host("one");
    add_host("two", {.spaced_home = true, .firewalled = true});
    write("hosts.txt", "one cores=1 lease=1h\ntwo cores=1 lease=1h\n");
    ok("faust up --cores 0 --hosts hosts.txt");
  }

  std::string hosts_that_worked() {
    return sql(
        "select string_agg(distinct host, ' ') from faust.attempt t join faust.agent a on a.id = "
        "t.agent");
  }
};

TEST_F(FunctionExamples, RunThroughTheStoreAndInOneProcessWithNoStoreAtAll) {
  const auto* const all = "squares; queens 6; factor-search 100000980001501; factor-search 101";
  const auto* const results =
      "4\n100000980001501 = 10000019 * 10000079\n101 has no smaller factors";
  EXPECT_EQ(ok(fmt::format(
                "set -e; export FAUST_LOCAL=1 FAUST_STORE=postgresql:///none?host=$PWD; {}", all)),
            results);
  EXPECT_FALSE(std::filesystem::exists(folder() / "home"));
  EXPECT_EQ(ok("squares && queens 6 && factor-search 10403"), "4\n10403 = 101 * 103");
  EXPECT_THAT(read(source_folder() / "README.md"),
              HasSubstr(read(source_folder() / "examples/squares.cpp")));
}

TEST_F(LongFunctionsAcrossHosts, MandelbrotIsTheSameWithAnAgentKilledHalfway) {
  ok("FAUST_LOCAL=1 mandelbrot alone.png 2000");
  const auto drawing = start("exec mandelbrot spread.png 2000 >/dev/null");
  eventually("half of it",
             [&] { return sql("select coalesce(max(done), 0) > 800 from faust.job") == "t"; });
  kill_host("one");
  EXPECT_EQ(sql("select done < size from faust.job"), "t");
  EXPECT_EQ(finish(drawing), 0);
  ok("cmp alone.png spread.png");
  EXPECT_EQ(hosts_that_worked(), "one two");
  boot_host("one");
}

TEST_F(LongFunctionsAcrossHosts, DivideAndConquerAndSearchByChoiceGetEachLibraryOnce) {
  EXPECT_EQ(ok("queens 11"), "2680");
  EXPECT_EQ(hosts_that_worked(), "one two");
  EXPECT_THAT(ok("faust show last"), HasSubstr("│  ├─ "));
  EXPECT_EQ(ok("factor-search"), "10000000697699999839 = 100000007 * 99999999977");
  EXPECT_EQ(sql("select sum(canceled) > 200 from faust.job"), "t");
  // Each host gets the two programs and FAUST's library. The rest it has, or its agent has brought.
  EXPECT_EQ(sql("select count(*) = count(distinct (digest, target)) from faust.transfer"), "t");
  EXPECT_EQ(sql("select count(*) from faust.transfer t where exists (select from faust.file where "
                "digest = "
                "t.digest and name = 'lib/libfaust.so.0')"),
            "2");
  EXPECT_EQ(sql("select count(*) from faust.transfer join faust.file using (digest) where name "
                "like '%/libc.so.6' "
                "or name like '%/libpq.so.5'"),
            "0");
}

TEST_F(LongFunctionsAcrossHosts, TwoVersionsOfAProgramRunSideBySideAfterBothAreGone) {
  write("own.cpp", "int version() { return VERSION; }");
  write("main.cpp", R"(#include <faust/faust.hpp>
      #include <fstream>
      int version();
      std::string tell() { std::string word; std::ifstream("word") >> word; return word + std::to_string(version()); }
      FAUST_FUNCTION(tell);
      int main(int argc, char** argv) {
        faust::init(argc, argv);
        auto held = faust::call_options().set_attribute("hold", true).set_attribute("input_files", "word");
        faust::service().with(held.on("two")).async(tell);
      })");
  ok(fmt::format(R"sh(set -e; echo version >word
      c++ -shared -fPIC -DVERSION=0 own.cpp -o libown.so
      c++ -std=c++20 -I{0}/framework/include -I{0}/advert/include main.cpp -o main -L. -lown -L{1}/lib -lfaust -Wl,-rpath,$PWD:{1}/lib
      for n in 1 2; do c++ -shared -fPIC -DVERSION=$n own.cpp -o libown.so; ./main; done
      rm main libown.so; faust release --all; faust wait 1 2)sh",
                 source_folder().string(), build_folder().string()));
  EXPECT_EQ(shown("1", "result") + " " + shown("2", "result"), "version1 version2");
}

}  // namespace
}  // namespace faust::test
