#include "framework/deploy/bundle/bundle.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <set>
#include <sstream>
#include <thread>

#include "framework/deploy/bundle/cache.hpp"
#include "framework/deploy/bundle/landing.hpp"
#include "framework/deploy/bundle/system_tools.hpp"
#include "framework/formats/shell_words.hpp"
#include "tests/deploy/rig.hpp"
#include "tests/support/paths.hpp"

namespace faust::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using deploy::bundle;
using deploy::run_tool;

/// What sshd does with a command, without the network. `before` is sh code that shapes the host.
class login {
 public:
  explicit login(const fs::path& home, const std::string& before = "",
                 const std::string& shell = "sh", std::vector<std::string> words = {}) {
    auto [ours, theirs] = socket_pair();
    stream_ = std::move(ours);
    words.insert(words.end(), {"sh", "-c",
                               fmt::format("set -e; umask 027; cd\n{}\nexec {} -c '{}'", before,
                                           shell, deploy::landing_command)});
    const std::vector<std::string> environment{"HOME=" + home.string(), "PATH=/usr/bin:/bin"};
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, theirs.get(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, theirs.get(), STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    EXPECT_EQ(
        ::posix_spawnp(&pid_, words[0].c_str(), &files, nullptr, store::pointers_to(words).data(),
                       store::pointers_to(environment).data()),
        0);
    posix_spawn_file_actions_destroy(&files);
  }
  login(const login&) = delete;
  login& operator=(const login&) = delete;
  ~login() {
    stream_.close();
    ::waitpid(pid_, nullptr, 0);
  }

  [[nodiscard]] int stream() const { return stream_.get(); }
  /// All that the stand-in prints after its greeting.
  [[nodiscard]] std::string report(std::string_view request = "") const {
    EXPECT_EQ(stream_.write(request), request.size());
    ::shutdown(stream(), SHUT_WR);
    return stream_.read_to_end();
  }

 private:
  store::descriptor stream_;
  pid_t pid_ = 0;
};

const std::vector<std::string> own_mounts{"unshare", "--mount"};

bool may_mount() { return std::system("unshare --mount true 2>/dev/null") == 0; }

std::set<std::string> names_in(const fs::path& folder) {
  std::set<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder)) names.insert(entry.path().filename());
  return names;
}

class Bundle : public testing::Test {
 protected:
  Bundle() {
    for (const char* name : {"FAUST_AGENT", "FAUST_AGENTS", "FAUST_BUNDLE_CACHE"}) {
      saved_.emplace_back(name, store::environment_variable(name));
      ::unsetenv(name);
    }
    ::setenv("FAUST_AGENT", program.c_str(), 1);
    fs::copy_file("/bin/true", program);
  }
  ~Bundle() override {
    for (const auto& [name, value] : saved_)
      value ? ::setenv(name, value->c_str(), 1) : ::unsetenv(name);
  }

  [[nodiscard]] bundle find(const std::string& architecture = deploy::own_architecture()) const {
    return deploy::find_bundle(bundle::kind::agent, architecture, here);
  }

  scratch_folder scratch;
  fs::path here = scratch.path / "here";
  fs::path program = scratch.path / "program";

 private:
  std::vector<std::pair<const char*, std::optional<std::string>>> saved_;
};

class Landing : public Bundle {
 protected:
  Landing() {
    ::setenv("FAUST_AGENT", (build_folder() / "tests/stand-in-agent").c_str(), 1);
    ::setenv("FAUST_BUNDLE_CACHE", (build_folder() / "tests/stand-in-bundles").c_str(), 1);
    fs::create_directory(home);
  }

  [[nodiscard]] deploy::landed land(const login& host, const std::string& chosen = "") const {
    return deploy::land(host.stream(), {here, chosen});
  }
  [[nodiscard]] std::string refusal(const login& host, const std::string& chosen = "") const {
    const auto before = ::signal(SIGPIPE, SIG_DFL);
    auto message = refusal_of<error>([&] { static_cast<void>(land(host, chosen)); });
    ::signal(SIGPIPE, before);
    return message;
  }

  /// Code for a login that leaves the host with the shell and these programs only.
  static std::string only(const std::string& programs) {
    return fmt::format(
        R"sh(rm -rf bin; mkdir bin; for p in sh {}; do ln -s "$(command -v $p)" bin; done; PATH=$HOME/bin)sh",
        programs);
  }
  /// Code for a login that replaces one of the host's programs with a script.
  static std::string faking(const std::string& name, const std::string& code) {
    return fmt::format("mkdir -p fake; echo {} >fake/{}; chmod +x fake/*; PATH=$HOME/fake:$PATH",
                       formats::quote_words({"#!/bin/sh\n" + code}), name);
  }

  static std::string faking_dd(const std::string& code) {
    return faking("dd", "case $* in *count=0) exit ;; esac; " + code);
  }
  static std::string with_an_old_dd() { return faking("dd", "exit 1") + "; "; }

  fs::path home = scratch.path / "a home";
  fs::path folder = home / ".local/state/faust";
};

TEST_F(Bundle, IsMadeOnceAndNamedByItsContent) {
  std::vector<std::future<bundle>> askers(6);
  for (auto& asker : askers) asker = std::async(std::launch::async, [&] { return find(); });
  const bundle first = find();
  const auto made = fs::last_write_time(first.file);
  for (auto& asker : askers) EXPECT_EQ(asker.get().file, first.file);
  EXPECT_THAT(first.name, testing::MatchesRegex("agent-" FAUST_VERSION "-.*-[0-9a-f]{12}"));
  EXPECT_EQ(fs::last_write_time(find().file), made);

  fs::last_write_time(program, fs::file_time_type::clock::now());
  EXPECT_EQ(find().name, first.name);

  fs::copy_file("/bin/false", program, fs::copy_options::overwrite_existing);
  EXPECT_NE(find().name, first.name);
  EXPECT_THAT(names_in(here / "bundles"), testing::Each(Not(HasSubstr(first.name))));
  fs::remove(find().file);
  EXPECT_TRUE(fs::exists(find().file));
}

TEST_F(Bundle, AnUnpackedOneIsPassedOnUnderItsName) {
  const bundle first = find();
  const fs::path unpacked = scratch.path / first.name;
  run_tool(R"(mkdir "$2" && tar -xzf "$1" -C "$2")", {first.file, unpacked});
  fs::remove_all(here);
  ::setenv("FAUST_AGENT", (unpacked / "faust-agent").c_str(), 1);
  EXPECT_EQ(find().name, first.name);
  EXPECT_THAT(run_tool(R"(tar -tzf "$1")", {find().file}),
              AllOf(HasSubstr("lib/libc.so"), testing::EndsWith("\ncomplete\n")));
}

TEST_F(Bundle, RefusesAScriptForAnAgent) {
  store::write_file(program, "#!/bin/sh\n");
  EXPECT_THAT(refusal_of<error>([&] { static_cast<void>(find()); }),
              HasSubstr("is not a dynamically linked program"));
}

TEST_F(Landing, WorksThroughTcshABannerAndAnOddFolderAndCopiesOnce) {
  FAUST_NEEDS(deploy::has_tool("tcsh"), "tcsh");
  store::write_file(home / ".tcshrc", "echo Welcome; echo faust-gate-1; echo -n 'no line end'\n");
  const std::string odd = R"(it's "$LIB" `id` a:b;c \ * !)";
  const login host(home, "", "tcsh");
  const auto first = land(host, "~/" + odd);
  EXPECT_EQ(first.folder, home / odd);
  EXPECT_GT(first.copied, 1'000'000);
  const std::string report = host.report("maps");
  EXPECT_THAT(report, testing::StartsWith(
                          fmt::format("name=faust-agent\numask=27\nFAUST_HOME={}\nFAUST_AGENT={}\n"
                                      "LD_LIBRARY_PATH=\nheard=maps\n",
                                      first.folder, first.program)));
  EXPECT_THAT(report, HasSubstr("/lib/libpq.so"));
  std::istringstream lines(report);
  for (std::string line; std::getline(lines, line);) {
    if (line.find(".so") == std::string::npos) continue;
    EXPECT_THAT(line, HasSubstr(first.folder));
  }
  EXPECT_EQ(run_tool(R"(find "$1" -perm /077)", {first.folder}), "");
  EXPECT_EQ(land(login(home, "", "tcsh"), odd).copied, 0);
}

TEST_F(Landing, FindsTheDefaultFolder) {
  EXPECT_EQ(land(login(home)).folder, folder);
  EXPECT_EQ(land(login(home, "export XDG_STATE_HOME=\"$HOME/s\"")).folder, home / "s/faust");
  EXPECT_EQ(land(login(home, "export FAUST_HOME=\"$HOME/f\"")).folder, home / "f");
  EXPECT_THAT(refusal(login(home), "two\nlines"), HasSubstr("has a line end"));
}

TEST_F(Landing, NeedsFewProgramsAndNamesAMissingOne) {
  EXPECT_THAT(refusal(login(home, only("uname mkdir mv rm head"))), HasSubstr("has no `tar`"));
  const auto plain = land(login(home, only("uname mkdir mv rm head tar")), "plain");
  const auto packed = land(login(home, only("uname mkdir mv rm head tar gzip")), "packed");
  EXPECT_LT(packed.copied, plain.copied * 2 / 3);
}

TEST_F(Landing, SeveralAtOnceInASharedHomeLeaveOneBundleBesideOlderOnes) {
  fs::create_directories(folder / "bundles/older");
  std::vector<std::future<deploy::landed>> landings(4);
  for (auto& each : landings)
    each = std::async(std::launch::async, [&] { return land(login(home)); });
  fs::path unpacked;
  for (auto& each : landings) unpacked = fs::path(each.get().program).parent_path();
  EXPECT_THAT(names_in(folder / "bundles"), ElementsAre(unpacked.filename().string(), "older"));
  EXPECT_THAT(names_in(unpacked), ElementsAre("complete", "faust-agent", "lib", "libexec"));
}

TEST_F(Landing, ReplacesABundleThatAScratchCleanerHasEaten) {
  fs::remove(fs::path(land(login(home)).program).parent_path() / "libexec/faust-agent");
  EXPECT_GT(land(login(home)).copied, 0);
  EXPECT_THAT(names_in(folder / "bundles"), testing::SizeIs(1));
}

TEST_F(Landing, ACutCopyLeavesNothing) {
  const std::string cut = "exec /usr/bin/head -c 3000000";
  for (const auto& tools : {faking_dd(cut), with_an_old_dd() + faking("head", cut)}) {
    EXPECT_THAT(refusal(login(home, tools)), HasSubstr("cannot unpack in " + folder.string()));
    EXPECT_THAT(names_in(folder / "bundles"), IsEmpty());
  }
}

TEST_F(Landing, NeedsNoDdThatCountsBytes) {
  EXPECT_GT(land(login(home, with_an_old_dd() + "true")).copied, 0);
}

TEST_F(Landing, AStallIsAnErrorAndLeavesNothing) {
  // It reads on only once the stream is closed, which is when its output fails.
  const std::string frozen = faking_dd("while printf . >&2; do sleep 0.05; done");
  const auto stall = [&](const login& host) {
    return refusal_of<error>([&] { deploy::land(host.stream(), {here, "", false, 1s}); });
  };
  EXPECT_THAT(stall(login(home, frozen)), HasSubstr("no progress for 1 s"));
  EXPECT_THAT(names_in(folder / "bundles"), IsEmpty());
  EXPECT_THAT(stall(login(home, "printf 'New password:'; cat >/dev/null")),
              HasSubstr("no progress for 1 s: New password:"));
}

TEST_F(Landing, PassesOnWhatARefusingLoginSays) {
  const std::string closed = "echo This account is not available.; exit 1";
  EXPECT_THAT(refusal(login(home, closed)), HasSubstr(": This account is not available."));
  EXPECT_THAT(refusal_of<error>([&] { deploy::await_greeting(login(home, closed).stream()); }),
              HasSubstr(": This account is not available."));
  const login forced(home, "printf 'Banner\\nfaust-gate-1\\nrest'; exit");
  deploy::await_greeting(forced.stream());
  EXPECT_EQ(forced.report(), "rest");
}

TEST_F(Landing, OtherSystemsAreRefusedAndOtherArchitecturesComeFromTheRepository) {
  EXPECT_THAT(refusal(login(home, faking("uname", "echo Darwin arm64"))),
              HasSubstr("runs Darwin arm64, and agents run only on Linux"));
  const fs::path repository = scratch.path / "agents";
  fs::create_directory(repository);
  ::setenv("FAUST_AGENTS", (repository.string() + ":/absent").c_str(), 1);
  const std::string foreign = faking("uname", "echo Linux vax");
  fs::copy_file(find().file, repository / "agent-0.0.0-vax-0123456789ab.tar.gz");
  EXPECT_THAT(refusal(login(home, foreign)),
              AllOf(HasSubstr("no agent for vax"), HasSubstr("run `faust host bundle` there"),
                    HasSubstr(repository.string())));
  fs::copy_file(find().file, repository / "agent-" FAUST_VERSION "-vax-0123456789ab.tar.gz");
  EXPECT_THAT(land(login(home, foreign)).program, HasSubstr("-vax-0123456789ab/faust-agent"));
}

TEST_F(Landing, ExplainsAFolderThatWillNotDo) {
  FAUST_NEEDS(may_mount(), "a mount namespace");
  const auto mounted = [&](const std::string& options) {
    return refusal(
        login(home, "mkdir -p m; mount -t tmpfs -o " + options + " none m", "sh", own_mounts), "m");
  };
  const auto way_out = HasSubstr("give the host another `folder`");
  EXPECT_THAT(mounted("noexec"),
              AllOf(HasSubstr("Permission denied"), HasSubstr("noexec"), way_out));
  EXPECT_THAT(mounted("size=3m"), AllOf(HasSubstr("tar: "), HasSubstr("is full"), way_out));
  EXPECT_THAT(mounted("ro"), AllOf(HasSubstr("Read-only file system"), way_out));
  EXPECT_THAT(mounted("uid=54321"), AllOf(HasSubstr("belongs to another user"), way_out));
}

TEST_F(Landing, AStoreRunsForAnUnknownUserWithNothingInstalled) {
  FAUST_NEEDS(may_mount(), "a mount namespace");
  fs::permissions(scratch.path, fs::perms::others_exec, fs::perm_options::add);
  ASSERT_EQ(::chown(home.c_str(), 54321, 54321), 0);
  const std::string bare = R"(
    for d in /usr/lib/postgresql /usr/share/postgresql /usr/share/zoneinfo; do
      [ ! -d $d ] || mount -t tmpfs none $d
    done
    for f in /usr/lib/*/libpq.so.5 /usr/lib/*/libicuuc.so.*; do
      [ ! -f $f ] || mount --bind /dev/null $f
    done)";
  const std::string user = "setpriv --reuid=54321 --regid=54321 --clear-groups sh";
  const login host(home, bare, user, own_mounts);
  deploy::land(host.stream(), {here, "", true});
  const std::string one_run = "time=1970-01-01 00:00:00+00\nserver=postgres\nstopped=true\n";
  EXPECT_THAT(host.report("store"), testing::EndsWith(one_run + one_run));
  EXPECT_EQ(deploy::land(login(home, bare, user, own_mounts).stream(), {here, "", true}).copied, 0);
}

}  // namespace
}  // namespace faust::test
