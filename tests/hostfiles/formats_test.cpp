#include <fmt/core.h>

#include <filesystem>

#include "tests/hostfiles/samples.hpp"

namespace faust::test {
namespace {

using namespace hostfiles;
using testing::StartsWith;

std::vector<std::string> names_in(const host_file& content) {
  std::vector<std::string> names;
  names.reserve(content.hosts.size());
  for (const auto& each : content.hosts) names.push_back(each.name);
  return names;
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

TEST(HostXml, EverySettingIsRead) {
  const auto content = parsed(xml_sample);
  const host expected{
      .name = "node1",
      .url = address{false, "me", "node1.example.org", 2222},
      .site = "campus",
      .cores = 8,
      .memory = 32'000'000'000,
      .gpus = "2,5",
      .speed = 1.5,
      .identity = "/keys/id",
      .known_hosts = "/keys/known",
      .ssh = "system",
      .folder = "~/faust",
      .cache = 512 << 20,
      .peer_port = 7000,
      .lease = 60,
      .interval = 10,
      .resources = {{"licence", 2}},
      .attributes = {{"HasMatlab", "true"}},
      .directories = {{"scratch",
                       "/scratch/me",
                       "campus",
                       {{"quota_used", "du -sm . | cut -f1 && true"}},
                       300}},
      .queues = {{"short", "slurm", "debug", 4, 1800, {{"nodes_total", "wc -l < nodes"}}, {}}}};
  EXPECT_THAT(content.hosts, ElementsAre(expected, testing::_));
  EXPECT_EQ(content.hosts.at(1).url, (address{true, "", "localhost", {}}));
  EXPECT_THAT(content.links, ElementsAre(hostfiles::link{"campus", "office", 5e6, 0.01}));
  EXPECT_EQ(content.places.at("desk"), "hosts:14");
  EXPECT_THAT(content.notes, IsEmpty());
}

TEST(HostXml, TakesALoneHostNamespacesAndAnyCase) {
  const auto content = parsed(R"(<?xml version="1.0"?><!DOCTYPE host><!-- mine -->
      <HOST xmlns="urn:x" xmlns:xsi="urn:y" xsi:schemaLocation="z" Name=" a " Peer-Port='0'/>)");
  EXPECT_THAT(names_in(content), ElementsAre("a"));
  EXPECT_EQ(content.hosts.at(0).peer_port, 0);
}

TEST(HostXml, ALinkToAnUnknownPlaceIsOnlyNoted) {
  const auto content =
      parsed("<hosts><host name='a' site='campus'/>\n<link from='a' to='campos'/></hosts>");
  EXPECT_EQ(content.links.size(), 1);
  EXPECT_THAT(
      content.notes,
      ElementsAre(
          R"(hosts:2: no host or site in this file is called "campos"; did you mean "campus"?)"));
}

TEST(HostXml, RefusalsGiveTheLineTheCauseAndTheWayOut) {
  EXPECT_EQ(refusal("<hosts>\n<host name='a'\n core='8'/></hosts>"),
            R"(hosts:3: unknown attribute "core"; did you mean "cores"?)");
  const std::vector<std::pair<std::string, std::string>> cases{
      {"<hots/>", R"(unknown element "hots"; did you mean "host"?)"},
      {"<host/>", R"(<host> has no "name"; add name=)"},
      {"<host name='first'/>", R"(there is a host "first" on line 1 already)"},
      {"<host name='a b'/>", R"(name: "a b" will not do as a host's name)"},
      {"<host name='a' memory='32'/>", R"(memory: "32" has no unit; write 32MB or 32GB)"},
      {"<host name='a' lease='30'/>", R"(lease: "30" has no unit; write 30s or 30m)"},
      {"<host name='a' interval='0'/>", R"(interval: "0" is too short; write at least 100ms)"},
      {"<host name='a' speed='1,5'/>", R"(speed: "1,5" is not a speed)"},
      {"<host name='a' speed='nan'/>", R"(speed: "nan" is not a speed)"},
      {"<host name='a' gpus='two'/>", R"(gpus: "two" is neither a count nor a list)"},
      {"<host name='a' ssh='sytem'/>", R"(ssh: unknown client "sytem"; did you mean "system"?)"},
      {"<host name='a' folder='x'/>", R"(folder: "x" is not a whole path)"},
      {"<host name='a' site='\xE9'/>", "site: the value is not UTF-8"},
      {"<host name='a' cores='1' CORES='2'/>", R"(the attribute "cores" is given twice)"},
      {"<host name='a' cores=8/>", "this is not well-formed XML (error parsing element attribute)"},
      {"<host name='a'>8 cores</host>", "text has no meaning here"},
      {"<host name='a'><host name='b'/></host>", R"(unknown element "host"; use one of directory)"},
      {"<host name='a'><directory name='d'/></host>", R"(the directory "d" has no path)"},
      {"<host name='a'><queue name='q'/><queue name='q'/></host>",
       R"(this host has the queue "q" on line 2 already)"},
      {"<host name='a'><queue name='q'><probe measures='node_busy'>x</probe></queue></host>",
       R"(unknown measure "node_busy"; did you mean "nodes_busy"?)"},
      {"<host name='a'><queue name='q'><probe measures='nodes_busy'/></queue></host>",
       "the probe is empty"},
      {"<host name='a'><attribute name='a-b' value=''/></host>",
       R"("a-b" will not do as an attribute's name)"},
      {"<host name='a'><resource name='r'/></host>", R"(<resource> has no "amount")"},
      {"<link from='a'/>", R"(a link needs both "from" and "to")"},
      {"<link from='a' to='b' bandwidth='5MB'/>", R"(bandwidth: "5MB" is not a rate)"},
      {"<link from='a' to='b'/><link from='b' to='a'/>", R"("b" and "a" are linked on line 2)"},
      {"</hosts><hosts>", "this is a second outermost element"}};
  for (const auto& [line, message] : cases) {
    EXPECT_THAT(refusal("<hosts><host name='first'/>\n" + line + "\n</hosts>"),
                StartsWith("hosts:2: " + message));
  }
  EXPECT_THAT(refusal("<hosts>\n<host name='a'/>\n"), HasSubstr("with a closing tag"));
  EXPECT_THAT(refusal("<!DOCTYPE hosts [<!ENTITY a 'b'>]><hosts/>"), HasSubstr("entities"));
}

TEST(HostAddress, TakesUsersPortsAndIPv6) {
  EXPECT_EQ(host_at("me@node1:22").url, (address{false, "me", "node1", 22}));
  EXPECT_EQ(host_at("me@uni.edu@node1").url, (address{false, "me@uni.edu", "node1", {}}));
  EXPECT_EQ(host_at("SSH://[fd00::1]:2222/").url, (address{false, "", "fd00::1", 2222}));
  EXPECT_EQ(to_url({false, "me", "fe80::1%eth0", 22}), "ssh://me@[fe80::1%eth0]:22");
  EXPECT_EQ(host_at("localhost").url, (address{true, "", "localhost", {}}));
  for (const char* by_ssh : {"ssh://localhost", "me@localhost", "localhost:22"})
    EXPECT_FALSE(host_at(by_ssh).url.value_or(address{}).is_local) << by_ssh;
  EXPECT_EQ(host_at("node1." + std::string(70, 'x')).name, "node1");
}

TEST(HostAddress, NothingOddReachesSsh) {
  for (const char* bad :
       {"-v",     "-l@node", "me@-v",      "a b@node",  "no de",     "no\x1b",      "a\nb@node",
        "",       "@node",   "me@",        "$(x)@node", "no;de",     "[node]",      "[::1",
        "[::1]x", "node:0",  "node:65536", "node:",     "node/path", "fork://node", "gram://node"})
    EXPECT_THAT(refusal_of([&] { host_at(bad); }), HasSubstr("; ")) << bad;
  EXPECT_THAT(refusal_of([] { host_at("fd00::1"); }), HasSubstr("write [fd00::1]"));
}

TEST(HostAddress, APasswordIsRefusedAndNotShown) {
  EXPECT_THAT(refusal("ssh://me:secret@node"), HasSubstr("holds a password"));
  for (const char* text : {"me:secret@node", "ssh://me:secret/x@node", "ssh://me:secret x@node",
                           "ftp://me:secret@node", "me:secret://x@node", "fork://me:secret@node",
                           "<host name='a' url='ssh://me:secret@node'/>"})
    EXPECT_THAT(refusal(text), AllOf(StartsWith("hosts:1: "), Not(HasSubstr("secret")))) << text;
}

TEST(HostAddress, NamesAreShortAndPlain) {
  check_host_name(std::string(64, 'a'));
  check_host_name("nœud.1");
  for (const std::string& bad : std::vector<std::string>{"", ".a", "-a", "a/b", "a,b", "a b", "a\t",
                                                         "\xFF", std::string(65, 'a')})
    EXPECT_THAT(refusal_of([&] { check_host_name(bad); }), HasSubstr("will not do")) << bad;
}

TEST(HostList, TakesSettingsAndComments) {
  const auto content = parsed(list_sample);
  ASSERT_THAT(names_in(content), ElementsAre("node1", "node2", "localhost"));
  EXPECT_EQ(content.hosts[0].cores, 4);
  EXPECT_EQ(content.hosts[1].site, "north #2");
  EXPECT_EQ(content.places.at("node2"), "hosts:4");
  EXPECT_EQ(parsed("a Slots = 3 max-slots=4").hosts.at(0).cores, 3);
  EXPECT_THAT(parsed("a:4").notes, ElementsAre(HasSubstr("write slots=4")));
}

TEST(HostList, OneMachineReachedInSeveralWaysGetsSeveralNames) {
  EXPECT_THAT(names_in(parsed("ann@a\nbob@a\nbob@a:2200\na\nann@a name=again\n")),
              ElementsAre("a", "a-bob", "a-bob-2200", "a-2", "again"));
  EXPECT_THAT(refusal("a\nb\nssh://a\n"), StartsWith(R"(hosts:3: "a" is on line 1 already)"));
}

TEST(HostList, RefusalsGiveTheLine) {
  EXPECT_EQ(refusal("a\nb slot=2 "), R"(hosts:2: unknown attribute "slot"; did you mean "slots"?)");
  EXPECT_THAT(refusal("a b"), HasSubstr("one host on each line"));
  EXPECT_THAT(refusal("a site='x"), StartsWith("hosts:1: a quote"));
  EXPECT_THAT(refusal("# nothing\n"), StartsWith("hosts:1: the file names no hosts"));
}

TEST(OriginalFormat, GivesDirectoriesQueuesAndProbes) {
  const auto content = parsed(original_sample);
  ASSERT_THAT(names_in(content), ElementsAre("bee"));
  const auto& bee = content.hosts[0];
  EXPECT_EQ(bee.url, (address{false, "me", "bee.example.org", {}}));
  EXPECT_THAT(
      bee.directories,
      ElementsAre(
          directory{"work", "/work/a b", "", {}, {}},
          directory{"archive", "/archive", "", {{"space_used", "du -sm . |  cut -f1"}}, 45}));
  EXPECT_THAT(bee.queues,
              ElementsAre(queue{"quick", "", "debug", {}, {}, {{"nodes_total", "echo 16"}}, {}}));
  EXPECT_THAT(content.notes, ElementsAre(StartsWith("hosts:15: saga_root_path is ignored")));
}

TEST(OriginalFormat, RefusalsGiveTheLine) {
  const std::string named = "S\t0\tidentifier\ta\n";
  EXPECT_EQ(refusal(named + "V\t0\tdir_pth\t/x"),
            R"(hosts:2: unknown key "dir_pth"; did you mean "dir_path"?)");
  EXPECT_THAT(refusal(named + named), StartsWith("hosts:2: identifier is given on line 1"));
  EXPECT_THAT(refusal(named + "V\t3\tdir_id\tx"),
              StartsWith("hosts:2: directory 3 has no dir_path"));
  EXPECT_THAT(refusal("S\t0\tsaga_root_path\t/x"), HasSubstr("the host has no name"));
  EXPECT_THAT(parsed("My machine\n" + named).notes,
              ElementsAre(StartsWith("hosts:1: this line is skipped")));
}

TEST(OriginalFormat, TheOriginalsOwnFilesAreRead) {
  const char* shared = std::getenv("FAUST_SHARED");
  if (shared == nullptr) GTEST_SKIP() << "FAUST_SHARED is not set";
  for (const char* file : {"linuxbox.faust", "macpro01.invalid.faust"}) {
    const auto content = read_host_file(fmt::format("{}/conformance/hostfiles/{}", shared, file));
    ASSERT_THAT(names_in(content), ElementsAre("localhost"));
    ASSERT_EQ(content.hosts[0].directories.size(), 2);
    EXPECT_EQ(content.hosts[0].directories[0].commands.size(), 4);
    EXPECT_EQ(content.hosts[0].directories[1].interval, 20);
    EXPECT_THAT(content.hosts[0].queues, IsEmpty());
    EXPECT_EQ(content.notes.size(), 2);
  }
}

TEST(HostFiles, ReadAlikeHoweverTheyWereSaved) {
  for (const std::string clean : {xml_sample, original_sample, list_sample}) {
    std::string wide = "\xFF\xFE";
    for (const char c : clean) wide += {c, '\0'};
    for (const auto& saved :
         {replaced(clean, "\n", "\r\n"), replaced(clean, "\n", "\r"), "\xEF\xBB\xBF" + clean, wide,
          replaced(clean, "\t", "    "), "\n" + replaced(clean, "\n", " \n\t\n")})
      EXPECT_EQ(to_xml(parsed(saved)), to_xml(parsed(clean))) << saved;
  }
}

TEST(HostFiles, ANoBreakSpaceIsNamed) {
  for (const char* text : {"a\nb\u00A0slots=2", "S 0 identifier a\nV 0\u00A0 dir_id x"})
    EXPECT_THAT(refusal(text), StartsWith("hosts:2: there is a no-break space"));
}

TEST(HostFiles, HaveLimits) {
  std::string many;
  for (int n = 0; n < 100'000; ++n) many += fmt::format("a:{} name=n{}\n", 1000 + n % 9, n);
  EXPECT_THAT(refusal(many + "one-more"),
              StartsWith("hosts:100001: there are more than the limit of 100000 hosts"));
  EXPECT_THAT(refusal(std::string((16 << 20) + 1, '#')), HasSubstr("limit of 16 MiB"));
  EXPECT_THAT(refusal("a site=" + std::string(70'000, 'x')), HasSubstr("limit of 64 KiB"));
  const std::string levels(200'000, '.');
  EXPECT_THAT(refusal(replaced(levels, ".", "<hosts>") + replaced(levels, ".", "</hosts>")),
              StartsWith("hosts:1: unknown element"));
}

}  // namespace
}  // namespace faust::test
