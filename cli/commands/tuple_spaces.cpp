#include <algorithm>

#include "cli/commands/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/terminal.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"
#include "framework/job/surroundings.hpp"
#include "framework/tuple/space.hpp"

namespace faust::cli {
namespace {

using formats::printable;

exit_code create(const invocation& line) {
  line.expect_operands(1, 1, "tuple create SPACE --shards 4");
  const auto& name = line.operands[0];
  if (line.options.empty()) {
    tuples::expect_alike(detail::space::of(tuple_space(name)).record(), {.name = name});
    return exit_code::success;
  }
  hosting how;
  how.shards = static_cast<int>(line.integer("--shards", 1, hosting::most_shards).value_or(1));
  how.replicas =
      static_cast<int>(line.integer("--replicas", 1, hosting::most_replicas).value_or(1));
  how.memory = line.size("--mem", formats::bare_number::refused).value_or(how.memory);
  for (const auto& list : line.values("--on")) {
    for (const auto host : formats::split(list, ',')) how.hosts.emplace_back(host);
  }
  static_cast<void>(tuple_space(name, how));
  return exit_code::success;
}

store::space_record existing(store::client& store, const std::string& name) {
  tuples::check_space_name(name);
  auto found = store::find_space(store, name);
  if (!found)
    throw not_found("there is no space " + formats::in_quotes(name) +
                    "; `faust tuple ls` lists them");
  return std::move(*found);
}

exit_code rm(const invocation& line) {
  line.expect_operands(1, SIZE_MAX, "tuple rm SPACE");
  std::vector<store::space_id> ids;
  for (const auto& name : line.operands) ids.push_back(existing(*job::shared_store(), name).id);
  for (const auto id : ids) detail::space::handle_to(id).dispose();
  return exit_code::success;
}

std::string state_of(const store::space_record& space,
                     const std::vector<store::shard_place>& shards) {
  const auto any = [&](const auto& holds) { return std::ranges::any_of(shards, holds); };
  if (any([](const auto& one) { return one.is_lost; })) return "lost";
  if (any([](const auto& one) { return !one.is_settled; })) return "copying";
  return any([&](const auto& one) { return std::ssize(one.followers) + 1 < space.replicas; })
             ? "one copy"
             : "ok";
}

// Its tuples and its waiters, if those are to be had at once.
std::optional<std::pair<std::int64_t, std::int64_t>> census_of(
    const store::space_summary& one) try {
  if (one.space.shards == 0) return std::pair(one.tuples, one.waiters);
  return detail::space::of(detail::space::handle_to(one.space.id)).census();
} catch (const shard_lost&) {
  return std::nullopt;
} catch (const not_found&) {
  return std::nullopt;
}

exit_code list_spaces(const invocation& line) {
  const auto store = job::shared_store();
  json all = json::array();
  std::vector<std::vector<std::string>> table{{"SPACE", "STATE", "TUPLES", "WAITERS", "KIND"}};
  for (const auto& summary : store::read_spaces(*store)) {
    const auto& space = summary.space;
    const bool is_durable = space.shards == 0;
    const auto counts = census_of(summary);
    const auto shards = is_durable ? std::vector<store::shard_place>()
                                   : store::locate_shards(*store, space.id, false);
    json shown{{"name", space.name},
               {"kind", is_durable ? "durable" : "hosted"},
               {"object", unless_empty(space.object)},
               {"state", state_of(space, shards)},
               {"tuples", counts ? json(counts->first) : json()},
               {"waiters", counts ? json(counts->second) : json()}};
    if (!is_durable) shown.update({{"replicas", space.replicas}, {"memory", space.memory}});
    std::set<std::string> hosts;
    for (const auto& one : shards) {
      shown["shards"].push_back(
          {{"host", one.host}, {"followers", one.followers}, {"lost", one.is_lost}});
      hosts.insert(one.host);
      hosts.insert(one.followers.begin(), one.followers.end());
    }
    const auto cell = [&](const char* name) { return counts ? shown[name].dump() : "?"; };
    table.push_back(
        {space.name, shown["state"], cell("tuples"), cell("waiters"),
         (space.object.empty() ? "" : space.object + ", ") + tuples::kind_of(space) +
             (is_durable ? ""
                         : ", now on " +
                               printable(formats::joined({hosts.begin(), hosts.end()}, ","), 60))});
    all.push_back(std::move(shown));
  }
  line.has("--json") ? print_json(all) : print_table(table);
  return exit_code::success;
}

exit_code ls(const invocation& line) {
  line.expect_operands(0, 2, "tuple ls");
  if (line.operands.empty()) return list_spaces(line);
  const auto space = detail::space::handle_to(existing(*job::shared_store(), line.operands[0]).id);
  json all = json::array();
  std::vector<std::vector<std::string>> table{{"KEY", "HOLDS", "TUPLES"}};
  for (const auto& [key, holds, count] :
       space.keys(line.operands.size() > 1 ? line.operands[1] : "")) {
    const std::string kind(store::key_kind_names.at(static_cast<std::size_t>(holds)));
    table.push_back({printable(key), kind, std::to_string(count)});
    if (!line.has("--json")) continue;
    add_bytes(all.emplace_back(), "key", key);
    all.back().update({{"holds", kind}, {"tuples", count}});
  }
  line.has("--json") ? print_json(all) : print_table(table);
  return exit_code::success;
}

}  // namespace

std::vector<command> space_commands() {
  constexpr auto words = command::operand_kind::words;
  return {{"tuple ls",
           "List the spaces and shared objects, or one's keys",
           "[OPTIONS] [SPACE [PREFIX]]",
           words,
           {json_option},
           "  faust tuple ls\n  faust tuple ls work result/",
           ls},
          {"tuple create",
           "Make a space; with any option, one in the agents' memory",
           "[OPTIONS] SPACE",
           words,
           {{"--hosted", "", "In the agents' memory, rather than in the store"},
            {"--shards", "N", "Spread its keys over so many shards [1]"},
            {"--replicas", "N", "With 2, it outlives any one agent [1]"},
            {"--mem", "SIZE", "For each shard; a put waits while its shard is full [256MiB]"},
            {"--on", "HOST", "Only on these hosts, sites or pools", "Options", true}},
           "  faust tuple create halo --shards 16 --replicas 2",
           create},
          {"tuple rm",
           "Remove spaces or shared objects, with all their tuples",
           "SPACE...",
           words,
           {},
           "  faust tuple rm work",
           rm}};
}

}  // namespace faust::cli
