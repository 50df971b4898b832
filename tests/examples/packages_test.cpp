// scripts/check-packages has the checks that need a new Debian, or a second build.
#include <fmt/core.h>
#include <unistd.h>

#include "tests/support/paths.hpp"
#include "tests/support/workbench.hpp"

namespace faust::test {
namespace {

using LongPackages = workbench;
using FirstDay = workbench;
using Shells = workbench;

// The root has a shell and its tools in one static program: no C library, no user, no time zone.
TEST_F(FirstDay, RunFromTheTarballAsAnOrdinaryUserWithNothingInstalled) {
  if (::geteuid() != 0 && std::getenv("CI") == nullptr)
    GTEST_SKIP() << "a root file system of its own needs root";
  write("inside", R"sh(set -e; cd; export PATH="$HOME/faust/bin:$PATH"
    faust run -- echo hello
    faust/demo | grep -o 'identical to the image'
    seq 5 >n; faust mapreduce --in n --out o --mapper cat --reducer 'wc -l' >&2; cat o/part-*
    printf 'JOB a {\nexecutable = /bin/true\n}\n' >a.dag; faust run a.dag >&2
    faust down >&2; mv faust 'moved, with blanks'; ln -s "$HOME/moved, with blanks/bin/faust" link
    ./link logs 1; ./link down >&2)sh");
  ok(fmt::format(
      R"sh(mkdir -p root/{{bin,dev,proc,tmp,home/ada}}; chmod 1777 root/tmp; cp inside root
    cp $(command -v busybox) root/bin; chroot root /bin/busybox --install /bin
    '{}/packaging/make-tree' '{}' root/home/ada/faust; chown -R 4321:4321 root/home/ada)sh",
      source_folder().native(), build_folder().native()));
  EXPECT_EQ(ok("unshare --mount --net --pid --fork sh -c 'mount -t proc proc root/proc; mount "
               "--rbind /dev root/dev;"
               "env -i HOME=/home/ada PATH=/bin $(command -v chroot) --userspec=4321:4321 root "
               "/bin/sh /inside; exit $?'"),
            "hello\nidentical to the image\n5\nhello");
  EXPECT_EQ(ok(R"sh(module() { echo "it's $2"; }; export -f module
                    root/home/ada/moved*/bin/faust run --setup 'module load gcc' -- true)sh"),
            "it's gcc");
  // What it would send to other hosts.
  for (const std::string kind : {"", "--store"}) {
    EXPECT_THAT(ok("mkdir -p sent; tar -xf $(FAUST_BUNDLE_CACHE=$PWD/b "
                   "root/home/ada/moved*/bin/faust host bundle " +
                   kind + ") -C sent; sent/" + (kind.empty() ? "faust-agent" : "bin/postgres") +
                   " --version"),
                testing::ContainsRegex("[0-9]+\\.[0-9]"));
  }
}

TEST_F(LongPackages, AProgramOutsideTheCheckoutBuildsAgainstTheDebAndRuns) {
  ok(fmt::format("cpack --config '{}/CPackConfig.cmake' -B .; dpkg-deb -x faust_*.deb root",
                 build_folder().native()));
  EXPECT_THAT(ok("dpkg-deb -f faust_*.deb Depends"),
              AllOf(HasSubstr("postgresql"), HasSubstr("libpq5"), HasSubstr("libssh")));
  ok("cd root/usr/share; ls man/man1/faust.1 systemd/user/faust.service "
     "bash-completion/completions/faust faust/grafana.json");
  EXPECT_THAT(
      ok(R"(export PATH=$PWD/root/usr/bin:/usr/bin:/bin; cp -r root/usr/share/doc/faust/examples/mosaic .; cd mosaic
                    cmake -G Ninja -B build; cmake --build build; ./run $PWD/build $PWD)"),
      HasSubstr("identical to the image"));
}

TEST_F(Shells, CompleteCommandsAndOptions) {
  const auto scripts = (source_folder() / "packaging/completions").native();
  const auto in_bash = [&](const std::string& words) {
    return ok(
        fmt::format(". '{}/faust'; COMP_WORDS=({}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); "
                    "_faust; echo ${{COMPREPLY[@]}}",
                    scripts, words));
  };
  EXPECT_EQ(in_bash("faust res"), "restore resume");
  EXPECT_EQ(in_bash("faust user ''"), "add ls priority rm trust");
  EXPECT_EQ(in_bash("faust submit -J x --after-"), "--after-any --after-each");
  EXPECT_EQ(in_bash("faust run -- ls --"), "");
  EXPECT_EQ(
      ok("fish -Nc 'source " + scripts + "/faust.fish; complete -C \"faust pool r\"' | xargs"),
      "resume rm");
  EXPECT_EQ(ok("zsh -fc 'compadd() { print -- ${(P)2} }; words=(faust uri --r); CURRENT=3; . " +
               scripts + "/_faust'"),
            "--read-only");
}

TEST_F(Shells, TheManualPageHasEveryCommand) {
  const auto page = sh("MANWIDTH=200 man --warnings -l " + (build_folder() / "faust.1").native());
  EXPECT_EQ(page.err, "");
  EXPECT_THAT(page.out, AllOf(HasSubstr("faust host add"), HasSubstr("--read-only"),
                              HasSubstr("faust tuple put")));
  EXPECT_EQ(ok("faust --version; faust-agent --version"),
            "faust " FAUST_VERSION "\nfaust-agent " FAUST_VERSION);
}

}  // namespace
}  // namespace faust::test
