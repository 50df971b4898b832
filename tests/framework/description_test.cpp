#include <faust/faust.hpp>

#include "framework/job/attributes.hpp"
#include "framework/job/draft.hpp"
#include "framework/scheduler/ranks.hpp"
#include "tests/support/expectations.hpp"

namespace faust::test {
namespace {

using namespace std::chrono_literals;
using namespace attribute;

store::new_job drafted(const job::description& jd) {
  std::vector<std::string> notes;
  return job::draft(jd, notes);
}

TEST(Description, TypedSettersAgreeWithText) {
  job::description jd;
  jd.set_attribute(executable, "prog").set_attribute(arguments, {"a b", "c"});
  jd.set_attribute(walltime, 90s).set_attribute(time_limit, "1h30m").set_attribute(cores, 4);
  jd.set_attribute(memory, byte_size{1000})
      .set_attribute(data_volume, "0.5GB")
      .set_attribute(no_rerun, true);
  const auto row = drafted(jd);
  EXPECT_THAT(row.command, ElementsAre("prog", "a b", "c"));
  EXPECT_EQ(row.walltime, 90);
  EXPECT_EQ(row.time_limit, 5400);
  EXPECT_EQ(row.needs, (store::amounts{4, 1000, 0, {}}));
  EXPECT_EQ(row.data_volume, 500'000'000);
  EXPECT_TRUE(row.no_rerun);
  EXPECT_EQ(jd.get_attribute(arguments), "'a b' c");
  EXPECT_EQ(job::describe(drafted(job::describe(row))), job::describe(row));
}

TEST(Description, MistakesAreRefusedAtOnceByName) {
  job::description jd;
  EXPECT_EQ(refusal_of([&] { jd.set_attribute("core", "2"); }),
            "unknown attribute \"core\"; did you mean \"cores\"?");
  EXPECT_THAT(refusal_of([&] { jd.set_attribute(walltime, "soon"); }),
              HasSubstr("walltime: \"soon\" is not a duration"));
  EXPECT_THAT(refusal_of([&] { jd.set_attribute(cores, 0); }), HasSubstr("cores: \"0\""));
  EXPECT_THAT(refusal_of([&] { jd.set_attribute(cores, 5s); }), HasSubstr("not a duration"));
  EXPECT_THAT(refusal_of([&] { jd.set_attribute(name, "12"); }), HasSubstr("taken for a job's id"));
  EXPECT_THAT(refusal_of([&] { jd.set_attribute(executable, std::string("a\0b", 3)); }),
              HasSubstr("NUL"));
  EXPECT_THAT(jd.list_attributes(), IsEmpty());
  EXPECT_THAT(refusal_of([&] { drafted(jd); }), HasSubstr("no executable"));
}

TEST(Ranks, AreTheLongestPathToTheEnd) {
  EXPECT_THAT(scheduler::remaining_paths({1, 5, 2, 3, 4}, {{0, 1}, {0, 2}, {1, 3}, {2, 3}}),
              ElementsAre(9, 8, 5, 3, 4));
}

}  // namespace
}  // namespace faust::test
