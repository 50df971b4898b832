#include "hostfiles/sharing.hpp"

#include <algorithm>
#include <array>

#include "framework/classad/classad.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"

namespace faust::hostfiles {
namespace {

constexpr std::array<sharing_key, 7> keys{{
    {"start", "EXPR", "Start tasks only while it is true: 'KeyboardIdle > 600'"},
    {"suspend", "EXPR", "Freeze a task when it is true"},
    {"continue", "EXPR", "Let a frozen task go on when it is true [when suspend is not]"},
    {"vacate", "EXPR", "Stop a task when it is true, to go on elsewhere from its checkpoint"},
    {"idle_command", "CODE", "Shell code that prints KeyboardIdle, in seconds"},
    {"share", "true|false",
     "Run other users' tasks too, which can then reach all that the agent can [only with an "
     "agent's login]"},
    {"flock", "URIS", "Lend idle cores to these other stores, in order; blanks separate them"},
}};

}  // namespace

std::span<const sharing_key> sharing_keys() { return keys; }

bool is_sharing_key(std::string_view name) {
  return std::ranges::any_of(keys, [&](const auto& key) { return key.name == name; });
}

std::string checked_sharing(std::string_view name, std::string_view value) {
  if (value.empty()) return "";
  if (name == "share") return formats::parse_flag(value) ? "true" : "false";
  if (name != "flock" && name != "idle_command") return classad::expression::parse(value).text();
  if (formats::printable(value) != value)
    throw invalid_input("the value has a control character; write it on one line");
  for (const auto uri : formats::split(name == "flock" ? value : "", ' ')) {
    if (!uri.empty() && !uri.starts_with("postgresql://") && !uri.starts_with("postgres://"))
      throw invalid_input("write each store as postgresql://USER@HOST:PORT/DATABASE");
  }
  return std::string(value);
}

}  // namespace faust::hostfiles
