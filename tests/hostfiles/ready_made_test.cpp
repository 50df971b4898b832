#include <fmt/core.h>

#include "framework/formats/shell_words.hpp"
#include "tests/hostfiles/samples.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/scratch.hpp"

namespace faust::test {
namespace {

using namespace hostfiles;

class ReadyMade : public scratch_test {
 protected:
  void SetUp() override {
    scratch_test::SetUp();
    set_variable("XDG_CONFIG_HOME", std::nullopt);
    set_variable("FAUST_HOSTFILES", "/nowhere::" + (folder() / "site").string());
  }

  bool fits_the_schema(const std::string& xml) {
    const auto command =
        formats::quote_words({"xmllint", "--noout", "--schema",
                              source_folder() / "hostfiles/hosts.xsd", write("tried.xml", xml)});
    return std::system(command.c_str()) == 0;
  }
};

TEST_F(ReadyMade, TheBuiltInOnesFitAnyMachineOfTheirKind) {
  ASSERT_THAT(ready_made_names(), ElementsAre("gpu-box", "lab", "slurm-cluster", "workstation"));
  for (const auto& name : ready_made_names()) {
    EXPECT_THAT(parsed(ready_made_text(name)).notes, IsEmpty());
    host heir;
    inherit(heir, name);
    EXPECT_EQ(heir.attributes["Kind"], name);
    EXPECT_TRUE(heir.name.empty() && !heir.url) << name;
    EXPECT_TRUE(!heir.memory && !heir.gpus && heir.folder.empty() && heir.directories.empty())
        << name;
  }
}

TEST_F(ReadyMade, TheSchemaTakesThemAndWhatWeWrite) {
  for (const auto& name : ready_made_names())
    EXPECT_TRUE(fits_the_schema(ready_made_text(name))) << name;
  for (const char* sample : {xml_sample, original_sample, list_sample})
    EXPECT_TRUE(fits_the_schema(to_xml(parsed(sample)))) << sample;
  EXPECT_FALSE(fits_the_schema("<host name='a' core='8'/>"));
  EXPECT_FALSE(fits_the_schema("<host name='a' memory='8'/>"));
}

TEST_F(ReadyMade, OwnSettingsWinAndChildrenMergeByName) {
  const auto heir = parsed(R"(<host name="hpc" like="slurm-cluster" cores="2">
      <attribute name="kind" value="mine"/>
      <queue name="batch" partition="normal"><probe measures="nodes_down">echo 0</probe></queue>
    </host>)")
                        .hosts.at(0);
  EXPECT_EQ(heir.cores, 2);
  EXPECT_EQ(heir.peer_port, 0);
  EXPECT_THAT(heir.attributes, ElementsAre(testing::Pair("kind", "mine")));
  ASSERT_EQ(heir.queues.size(), 1);
  EXPECT_EQ(heir.queues[0].system, "slurm");
  EXPECT_EQ(heir.queues[0].partition, "normal");
  EXPECT_EQ(heir.queues[0].walltime, 3600);
  EXPECT_EQ(heir.queues[0].commands.at("nodes_down"), "echo 0");
}

TEST_F(ReadyMade, UsersAddTheirOwnWhichComeFirst) {
  write(".config/faust/hosts/lab.xml", "<host name='x' cores='3'/>");
  write(".config/faust/hosts/big.xml", "<host name='x' cores='1'/>");
  write("site/big.xml", "<host name='x' like='lab' memory='1TB' identity='key'/>");
  const auto heir = parsed("node like=big").hosts.at(0);
  EXPECT_EQ(heir.cores, 3);
  EXPECT_EQ(heir.memory, 1'000'000'000'000);
  EXPECT_EQ(heir.identity, folder() / "site/key");
  EXPECT_THAT(ready_made_names(),
              ElementsAre("big", "gpu-box", "lab", "slurm-cluster", "workstation"));
  set_variable("XDG_CONFIG_HOME", folder() / "elsewhere");
  EXPECT_EQ(parsed("node like=lab").hosts.at(0).site, "lab");
}

TEST_F(ReadyMade, MistakesAreTraced) {
  EXPECT_EQ(refusal("node like=gpubox"),
            R"(hosts:1: unknown ready-made description "gpubox"; did you mean "gpu-box"?)");
  EXPECT_THAT(refusal_of([] { ready_made_text("../lab"); }), HasSubstr("will not do"));
  write("site/a.xml", "<host name='x' like='b'/>");
  write("site/b.xml", "\n<host name='x' like='a'/>");
  EXPECT_THAT(refusal("node like=a"), AllOf(HasSubstr("b.xml:2: "), HasSubstr("a -> b -> a")));
  write("site/none.xml", "<hosts/>");
  EXPECT_THAT(refusal("node like=none"), HasSubstr("describes no host"));
  for (int n = 0; n < 20; ++n)
    write(fmt::format("site/n{}.xml", n), fmt::format("<host name='x' like='n{}'/>", n + 1));
  EXPECT_THAT(refusal("node like=n0"), HasSubstr("limit of 16"));
}

TEST_F(ReadyMade, KeyFilesAreFoundFromTheFileOrFromHome) {
  const auto content =
      read_host_file(write("project/hosts", "a identity=../keys/id known_hosts=~/known"));
  EXPECT_EQ(content.hosts.at(0).identity, folder() / "keys/id");
  EXPECT_EQ(content.hosts.at(0).known_hosts, folder() / "known");
}

}  // namespace
}  // namespace faust::test
