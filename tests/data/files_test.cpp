#include <fcntl.h>
#include <rapidcheck.h>

#include "advert/digest.hpp"
#include "framework/data/file_names.hpp"
#include "framework/data/folder_mark.hpp"
#include "framework/data/incoming.hpp"
#include "framework/data/safe_folder.hpp"
#include "framework/data/trailing_copy.hpp"
#include "tests/support/workbench.hpp"

namespace faust::test {
namespace {

using Files = workbench;

TEST(FileNames, WhateverAPathIsItsNameStaysBelowTheFolder) {
  const auto pieces = rc::gen::container<std::vector<std::string>>(
      rc::gen::element<std::string>("/", "..", ".", "a", "work", "/"));
  EXPECT_TRUE(rc::check([&] {
    std::string path;
    for (const auto& piece : *pieces) path += piece;
    const auto name = data::name_in_sandbox("/home/work", path);
    RC_ASSERT(name.empty() || data::is_safe_name(name));
  }));
  EXPECT_EQ(data::name_below("/home/work", "/home/work/./a//b/"), "a/b");
  EXPECT_EQ(data::name_below("/home/work", "../work2/a"), std::nullopt);
  EXPECT_EQ(data::program_in_sandbox("/home/work", "../bin/tool"), ".faust/tool");
}

TEST(FolderMarks, ClonedMachinesShareNothingAndAFileServerSharesWithItsClients) {
  EXPECT_FALSE(data::is_same_folder("5001 aaaa-2049 local 0 w", "5001 bbbb-2049 local 0 w"));
  EXPECT_TRUE(data::is_same_folder("5001 aaaa-2049 local 0 w", "5001 bbbb-53 network 0 r"));
  EXPECT_FALSE(data::is_same_folder("5001 aaaa-52 network 0 w", "5002 bbbb-53 network 0 w"));
  EXPECT_FALSE(data::is_same_folder("2 aaaa-2049 local 500 w", "2 bbbb-53 network 9000 w"));
  EXPECT_FALSE(data::is_same_folder("", ""));
}

TEST_F(Files, NeitherANameNorALinkLeadsOutOfAFolder) {
  ok("mkdir in out; ln -s ../out in/folder; echo mine >out/file; ln -s ../out/file in/file");
  const data::safe_folder folder("in");
  const auto put = [&](const std::string& name) {
    return refusal_of<error>([&] {
      folder.write({name, 0644, 1, store::digest_of("x"), "", {}}, false,
                   [](const auto& target) { return target.write("x") == 1; });
    });
  };
  for (const auto* name : {"../out/new", "/tmp/new", "a/../../out/new", ""})
    EXPECT_THAT(put(name), HasSubstr("would leave the folder"));
  EXPECT_THAT(put("folder/new"), HasSubstr("is a link"));
  EXPECT_EQ(put("file"), "(accepted)");
  EXPECT_EQ(ok("ls -A out; cat out/file in/file"), "file\nmine\nx");
}

TEST_F(Files, APartThatIsWrongIsThrownAway) {
  const store::file_entry file{"f", 0644, 6, store::digest_of("abcdef"), "", {}};
  write("part", "abX");
  const auto part = store::descriptor::open("part", O_RDWR);
  data::incoming target(file, part);
  EXPECT_EQ(target.missing(), 3);
  target.add("def");
  EXPECT_FALSE(target.verify());
  target.add("abcdef");
  EXPECT_TRUE(target.verify());
  EXPECT_EQ(read("part"), "abcdef");
  EXPECT_EQ(file.digest + "  part", ok("sha256sum part"));
}

TEST_F(Files, ATrailingCopyEndsEqualAlsoIfItsSourceIsWrittenAnew) {
  for (const bool rewritten : {false, true}) {
    const auto from = store::descriptor::open("from", O_RDWR | O_CREAT | O_TRUNC);
    const auto to = store::descriptor::open("to", O_RDWR | O_CREAT | O_TRUNC);
    data::trailing_copy copy(from, to);
    EXPECT_EQ(from.write("first "), 6);
    if (rewritten) write("from", "other ");
    EXPECT_EQ(from.write("second"), 6);
    copy.finish(rewritten);
    EXPECT_EQ(read("to"), rewritten ? "other second" : "first second");
  }
}

TEST_F(Files, EvictingTheOriginalOfATrailingCopyLeavesBothWhole) {
  const auto from = store::descriptor::open("from", O_RDWR | O_CREAT);
  const auto to = store::descriptor::open("to", O_RDWR | O_CREAT);
  data::trailing_copy copy(from, to);
  copy.evict_original();
  ok("seq 5000000 >>from");
  copy.finish(false);
  ok("seq 5000000 | cmp - from; cmp from to");
}

TEST_F(Files, ACopyOntoAFullDiskBlamesThisSide) {
  write("from", "content");
  EXPECT_THROW(data::copy_content(store::descriptor::open("from", O_RDONLY),
                                  store::descriptor::open("/dev/full", O_WRONLY)),
               data::cannot_keep);
}

// H7
TEST_F(Files, NamesThatWouldClashOrLeaveAreRefusedAtSubmission) {
  ok("mkdir -p ../x ../y a b; for d in ../x ../y a b; do echo $d >$d/data; done; mkfifo pipe");
  const auto refusal = [&](const std::string& options) {
    const auto done = sh("faust submit " + options + " -- true");
    return done.code == 2 ? done.err : "(exit code " + std::to_string(done.code) + ")";
  };
  EXPECT_THAT(refusal("--in ../x/data --in ../y/data"),
              AllOf(HasSubstr("x/data"), HasSubstr("y/data")));
  EXPECT_THAT(refusal("--in ../x/data --in '../{}/data' --each-line <(echo y)"),
              HasSubstr("would both be"));
  ok("mkdir ../x/d ../y/d; touch ../x/d/1 ../y/d/2");
  EXPECT_THAT(refusal("--in ../x/d --in ../y/d"), HasSubstr("would both be \"d\""));
  EXPECT_THAT(refusal("--in absent"), HasSubstr("there is no \"absent\""));
  EXPECT_THAT(refusal("--in '*.absent'"), HasSubstr("there is no"));
  EXPECT_THAT(refusal("--in pipe"), HasSubstr("neither a file nor a folder"));
  EXPECT_THAT(refusal("--out ../up"), HasSubstr("outside the task's folder"));
  EXPECT_THAT(refusal("--array 1-2 --out tile.png"), HasSubstr("tile-{}.png"));
  EXPECT_THAT(refusal("--on nowhere"), HasSubstr("no host or site is named \"nowhere\""));
  ok("faust submit --hold --in a/data --in b/data --out t-2 -- true; faust submit --hold --array "
     "1-3 --out t-{} -- true");
  EXPECT_THAT(refusal("--after 1 --after 2"),
              AllOf(HasSubstr("two parents make \"t-2\""), HasSubstr("job 1 and job 2.2")));
  ok("faust submit --after 1 --after 2.3 --in t-2 -- true");
  ok("for run in 1 2; do faust submit --hold -J tiles --out t -- true; done");
  EXPECT_THAT(refusal("--after tiles"), HasSubstr("earlier run, `faust purge` it"));
}

// H8
TEST_F(Files, AnOutputThatShowsLateIsWaitedForAndOneThatNeverDoesIsMissing) {
  ok("faust up --cores 2; faust submit --out never -- true; faust submit --out late --shell -- "
     "'echo $$ >pid'");
  await_gone(await_pids("pid", 1));
  EXPECT_EQ(shown("2"), "running");
  write("late", "here\n");
  ok("faust wait -q 2");
  EXPECT_EQ(sh("faust wait -q 1").code, 1);
  EXPECT_EQ(shown("1", "cause"), "output_missing");
}

TEST_F(Files, InTheSubmittersFolderADeletedOutputIsMadeAgainAndAnEditedOneIsLeft) {
  ok("faust run -J make --out made --shell -- 'echo $FAUST_ATTEMPT >made'; rm made");
  EXPECT_EQ(ok("faust run --after make -- cat made"), "2");
  EXPECT_EQ(ok("faust fetch make --to copy; cat copy/made"), "made\n2");
  EXPECT_EQ(ok("echo edited >made; faust fetch make; cat made"), "made\nedited");
  const auto gone = sh("faust fetch make --to other");
  EXPECT_EQ(gone.code, 1);
  EXPECT_THAT(gone.err, AllOf(HasSubstr("has changed"), HasSubstr("retry 1 --cause success")));
  EXPECT_EQ(ok("ls -A other"), "");
  EXPECT_THAT(sh("faust submit --hold --after make -- true; faust purge make").err,
              HasSubstr("still waits"));
}

TEST_F(Files, AGlobBesideANameLeavesThatNameRequired) {
  ok("faust run -J make --out model --out 'log-*' --shell -- 'echo $FAUST_ATTEMPT >model; echo ran "
     ">log-1'; rm model");
  EXPECT_EQ(ok("faust run --after make -- cat model"), "2");
}

TEST_F(Files, AChildThatIsRetriedWithItsParentWaitsForTheNewFiles) {
  ok(R"(faust up --cores 2; faust run -J make --out made --shell -- 'flock -s gate echo $FAUST_ATTEMPT >new; mv new made'
        faust run -J use --after make -- cat made)");
  close_gate();
  ok("faust retry --cause success make use");
  eventually("the child to wait",
             [&] { return ok("faust why use").find("job 1") != std::string::npos; });
  open_gate();
  EXPECT_EQ(ok("faust wait -q use; faust logs use"), "2");
}

}  // namespace
}  // namespace faust::test
