#include <rapidcheck.h>

#include <cmath>

#include "framework/formats/text.hpp"
#include "tests/hostfiles/samples.hpp"

namespace faust::test {
namespace {

using namespace hostfiles;
using pieces = std::vector<std::string>;

int below(int end) { return *rc::gen::resize(100, rc::gen::inRange(0, end)); }

const std::string& one_of(const pieces& all) {
  return all.at(static_cast<std::size_t>(below(static_cast<int>(all.size()))));
}

std::string awkward(const pieces& more = {}) {
  pieces all{"a", "<", ">", "&", "&amp;", "\"", "'", "]]>", "<!--", "é", "😀", "\\", "#", "="};
  all.insert(all.end(), more.begin(), more.end());
  std::string text;
  for (int count = below(6); count > 0; --count) text += one_of(all);
  return text;
}

std::string line() { return "x" + awkward({" ", ",", "/"}) + "x"; }
std::string lines() { return awkward({" ", "\n", "\r", "\r\n", "\t"}); }
double positive() { return std::ldexp(1 + below(1'000'000) / 999'983.0, below(19)); }

template <class Value>
std::optional<Value> maybe(Value value) {
  return below(2) == 0 ? std::nullopt : std::optional(value);
}

host any_host(int number) {
  host made;
  made.name = std::to_string(number) + "_" + awkward();
  made.url = maybe(address{false, one_of({"", "me", "a@b", "A\\b"}),
                           one_of({"localhost", "n-1.org", "::1"}), maybe(1 + below(65535))});
  made.site = line();
  made.cores = maybe(below(10'001));
  made.memory = maybe(std::int64_t{below(1'000'000)} << below(40));
  made.gpus = maybe(one_of({"0", "4", "2,", "2,5", "GPU-8f1c"}));
  made.speed = maybe(1 / positive() * 2);
  made.identity = "/" + line();
  made.folder = "~/" + line();
  made.cache = maybe(std::int64_t{below(1000)} * 1'000'000);
  made.peer_port = maybe(below(65536));
  made.lease = maybe(positive());
  made.interval = maybe(1.0 + below(100'000));
  made.resources["r" + std::to_string(below(9))] = below(1000);
  made.attributes["Note"] = lines();
  for (int n = below(3); n > 0; --n) {
    made.directories.push_back({std::to_string(n) + awkward(),
                                "/" + line(),
                                line(),
                                {{"space_used", "x" + lines() + "x"}},
                                maybe(positive())});
    made.queues.push_back({std::to_string(n),
                           "slurm",
                           line(),
                           maybe(below(99)),
                           maybe(positive()),
                           {},
                           {},
                           maybe(positive()),
                           maybe(1.0 * below(999)),
                           maybe(1 + below(99)),
                           maybe(std::int64_t{1} + below(9999)),
                           maybe(below(9)),
                           "-A x"});
  }
  return made;
}

TEST(HostProperties, WhatIsWrittenIsReadBack) {
  EXPECT_TRUE(rc::check([] {
    host_file content;
    for (int n = below(3); n > 0; --n) {
      content.hosts.push_back(any_host(n));
      content.links.push_back({content.hosts.back().name, line(),
                               maybe(below(2) == 0 ? positive() : 1e3 * (1 + below(5000))),
                               maybe(1 / positive())});
    }
    const auto xml = to_xml(content);
    RC_LOG() << xml;
    const auto back = parsed(xml);
    RC_ASSERT(back.hosts == content.hosts && back.links == content.links);
  }));
}

// Anything but invalid_input escapes from refusal() and fails the property.
void expect_a_result_or_a_place(const std::string& text) {
  const auto message = refusal(text);
  RC_ASSERT(formats::printable(message) == message);
  if (message != "(accepted)") {
    RC_ASSERT(message.starts_with("hosts:"));
    return;
  }
  const auto content = parsed(text);
  RC_ASSERT(parsed(to_xml(content)).hosts == content.hosts);
}

TEST(HostProperties, GarbageIsRefusedWithItsPlace) {
  EXPECT_TRUE(rc::check([](const std::string& bytes) {
    for (const char* start : {"", "<", "<host name='a' ", "S\t0\t", "a "})
      expect_a_result_or_a_place(start + bytes);
  }));
}

TEST(HostProperties, DamagedFilesAreReadOrRefusedWithTheirPlace) {
  EXPECT_TRUE(rc::check([] {
    for (std::string text : {xml_sample, original_sample, list_sample}) {
      for (int count = 1 + below(2); count > 0; --count) {
        const auto at = static_cast<std::size_t>(below(static_cast<int>(text.size())));
        text.replace(at, static_cast<std::size_t>(below(4)),
                     one_of({"",     "<", ">",    "\"",   "\n", "\t",   " ",
                             "&#1;", "&", "\xFF", "\x1b", "-",  "1e99", "99999999999999999999",
                             ":",    "@", "/",    "=",    "[",  "<a/>"}));
      }
      expect_a_result_or_a_place(text);
    }
  }));
}

}  // namespace
}  // namespace faust::test
