#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "cli/commands/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/terminal.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"
#include "framework/tuple/space.hpp"
#include "framework/tuple/surroundings.hpp"

namespace faust::cli {
namespace {

using formats::printable;

void expect_operands(const invocation& line, std::size_t least, std::size_t most,
                     const char* example) {
  if (line.operands.size() < least)
    throw invalid_input(
        fmt::format("something is missing; write it like `faust tuple {}`", example));
  if (line.operands.size() > most)
    throw invalid_input("unexpected " + formats::in_quotes(line.operands[most]));
}

tuple_space::duration timeout_of(const invocation& line) {
  const auto seconds = line.duration("--timeout");
  return seconds ? tuple_space::duration(*seconds) : tuple_space::forever;
}

std::string content_of(const std::string& path) {
  const store::descriptor file(path == "-" ? ::dup(STDIN_FILENO)
                                           : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string content(tuple_space::largest_value + 1, '\0');
  std::size_t size = 0;
  for (ssize_t count = 1; count > 0 && size < content.size();
       size += static_cast<std::size_t>(count)) {
    count =
        file ? TEMP_FAILURE_RETRY(::read(file.get(), &content[size], content.size() - size)) : -1;
    if (count < 0)
      throw invalid_input("cannot read " + printable(path) + ": " + store::system_message());
  }
  if (size > tuple_space::largest_value)
    throw invalid_input(
        fmt::format("{} is larger than a value's limit of {} MiB; split it, or pass it with --in",
                    printable(path), size >> 20U));
  content.resize(size);
  return content;
}

std::string encoded(const std::string& value, bool is_json) {
  if (!is_json)
    return formats::is_utf8(value) ? detail::encode_tuple(value)
                                   : detail::encode_tuple(raw_bytes{value});
  static constexpr int deepest = 256;
  const auto is_shallow = [](int depth, json::parse_event_t, json&) {
    if (depth > deepest)
      throw invalid_input(
          fmt::format("--typed: the value is nested deeper than {}; flatten it", deepest));
    return true;
  };
  const auto parsed = json::parse(value, is_shallow, false);
  if (parsed.is_discarded())
    throw invalid_input("--typed: " + formats::in_quotes(value) +
                        R"( is not JSON; write it like 42, "text" or [1.5, 2])");
  const auto bytes = json::to_msgpack(parsed);
  return {bytes.begin(), bytes.end()};
}

exit_code put(const invocation& line) {
  const auto file = line.value("--file");
  expect_operands(line, file ? 2 : 3, file ? 2 : SIZE_MAX, "put SPACE KEY VALUE");
  if (line.has("--stack") && line.has("--set"))
    throw invalid_input("a key is a --stack or a --set; leave out one");
  using kind = tuple_key::kind;
  const tuple_key key(line.operands[1], line.has("--stack") ? kind::stack
                                        : line.has("--set") ? kind::set
                                                            : kind::queue);
  const auto timeout = timeout_of(line);
  std::vector<detail::encoded_tuple> all;
  for (const auto& value : file ? std::vector{content_of(*file)}
                                : std::vector(line.operands.begin() + 2, line.operands.end()))
    all.push_back({key, encoded(value, line.has("--typed"))});
  const auto left = tuple_space(line.operands[0]).put_encoded(std::move(all), timeout);
  if (left.empty()) return exit_code::success;
  tell(fmt::format("the space is full, so the last {} not put; take some, or wait longer",
                   left.size() == 1 ? "value was" : fmt::format("{} values were", left.size())));
  return exit_code::timed_out;
}

void print_tuple(const invocation& line, const keyed<std::string>& one) {
  value_document document;
  const auto is_text =
      (static_cast<unsigned char>(one.value[0]) >> 5U) == 5 ||
      std::string_view("\xc4\xc5\xc6\xd9\xda\xdb").find(one.value[0]) != std::string_view::npos;
  const auto typed = is_text ? json(document.parse(one.value).text()) : json_of(one.value);
  if (!typed) throw invalid_input("it cannot be written as JSON; get it with a program");
  if (line.has("--json")) return print_json({{"key", one.key}, {"value", *typed}});
  if (line.has("--prefix") && !line.has("--raw")) print(printable(one.key) + "\t");
  const auto text = is_text ? typed->get<std::string>()
                            : typed->dump(-1, ' ', false, json::error_handler_t::replace);
  line.has("--raw") ? print(text)
                    : print_line(terminal_width(STDOUT_FILENO) > 0 ? printable(text) : text);
}

exit_code fetch(const invocation& line, bool takes) {
  expect_operands(line, 2, 2, takes ? "get SPACE KEY" : "read SPACE KEY");
  const auto timeout = timeout_of(line);
  const auto most =
      static_cast<std::size_t>(line.integer("--count", 1, store::longest_batch).value_or(1));
  const tuple_space space(line.operands[0]);
  const auto key =
      line.has("--prefix") ? tuple_key::prefix(line.operands[1]) : tuple_key(line.operands[1]);
  // What cannot be written goes back.
  ::signal(SIGPIPE, SIG_IGN);
  const auto print_all = [&](const std::vector<keyed<std::string>>& found) {
    for (const auto& one : found) print_tuple(line, one);
    flush_output();
  };
  if ((line.has("--tied") ? space.tied() : space)
          .fetch_encoded(key, takes, most, timeout, print_all))
    return exit_code::success;
  tell(fmt::format("no tuple came under {} in the space {}", formats::in_quotes(key.name()),
                   formats::in_quotes(space.name())));
  return exit_code::timed_out;
}

exit_code create(const invocation& line) {
  expect_operands(line, 1, 1, "create SPACE --shards 4");
  const auto& name = line.operands[0];
  if (line.options.empty()) {
    tuples::expect_alike(detail::space::of(tuple_space(name)).record(), {.name = name});
    return exit_code::success;
  }
  hosting how;
  how.shards = static_cast<int>(line.integer("--shards", 1, hosting::most_shards).value_or(1));
  how.copies = static_cast<int>(line.integer("--copies", 1, hosting::most_copies).value_or(1));
  how.memory = line.parsed("--mem",
                           [](const auto& text) {
                             return formats::parse_size(text, formats::bare_number::refused);
                           })
                   .value_or(how.memory);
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
  expect_operands(line, 1, SIZE_MAX, "rm SPACE");
  std::vector<store::space_id> ids;
  for (const auto& name : line.operands) ids.push_back(existing(*tuples::shared_store(), name).id);
  for (const auto id : ids) detail::space::handle_to(id).dispose();
  return exit_code::success;
}

std::string state_of(const store::space_record& space,
                     const std::vector<store::shard_place>& shards) {
  const auto any = [&](const auto& holds) { return std::ranges::any_of(shards, holds); };
  if (any([](const auto& one) { return one.is_lost; })) return "lost";
  if (any([](const auto& one) { return !one.is_settled; })) return "copying";
  return any([&](const auto& one) { return std::ssize(one.followers) + 1 < space.copies; })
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
  const auto store = tuples::shared_store();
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
    if (!is_durable) shown.update({{"copies", space.copies}, {"memory", space.memory}});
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
  expect_operands(line, 0, 2, "ls");
  if (line.operands.empty()) return list_spaces(line);
  const auto space =
      detail::space::handle_to(existing(*tuples::shared_store(), line.operands[0]).id);
  json all = json::array();
  std::vector<std::vector<std::string>> table{{"KEY", "HOLDS", "TUPLES"}};
  for (const auto& [key, holds, count] :
       space.keys(line.operands.size() > 1 ? line.operands[1] : "")) {
    const std::string kind(store::key_kind_names.at(static_cast<std::size_t>(holds)));
    line.has("--json") ? all.push_back({{"key", key}, {"holds", kind}, {"tuples", count}})
                       : table.push_back({printable(key), kind, std::to_string(count)});
  }
  line.has("--json") ? print_json(all) : print_table(table);
  return exit_code::success;
}

command fetch_command(bool takes) {
  const std::string name = takes ? "tuple get" : "tuple read";
  std::vector<option> options{
      timeout_option,
      {"--prefix", "", "Any key that starts with KEY; it is printed before the value"},
      {"-n,--count", "N", "As many as there are once the first has come, up to N"},
      {"--raw", "", "Write the value's bytes alone, with no line end"},
      json_option};
  if (takes)
    options.push_back({"--tied", "", "In a task: the tuple goes back unless the task succeeds"});
  return {name,
          takes ? "Take a key's first tuple and print it, waiting if need be"
                : "The same, but leave it there",
          "[OPTIONS] SPACE KEY",
          command::operand_kind::words,
          options,
          fmt::format(
              "  faust {0} work todo\n  faust {0} work result/ --prefix -n 100 --timeout 0s", name),
          [takes](const invocation& line) { return fetch(line, takes); }};
}

}  // namespace

std::vector<command> tuple_commands() {
  constexpr auto words = command::operand_kind::words;
  return {{"tuple put",
           "Add values under a key; the space is made if it is new",
           "[OPTIONS] SPACE KEY VALUE...",
           words,
           {{"--stack", "", "The key's last value comes out first"},
            {"--set", "", "The key has each value once"},
            {"--typed", "", "Values are JSON, for programs that expect numbers or lists"},
            {"--file", "FILE", "The value is that file's content; - reads standard input"},
            timeout_option},
           "  faust tuple put work todo a.dat b.dat\n  faust tuple put work tolerance --typed 1e-6",
           put,
           nullptr,
           true},
          fetch_command(true),
          fetch_command(false),
          {"tuple ls",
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
            {"--copies", "N", "With 2, it outlives any one agent [1]"},
            {"--mem", "SIZE", "For each shard; a put waits while its shard is full [256MiB]"},
            {"--on", "HOST", "Only on these hosts, sites or pools", "Options", true}},
           "  faust tuple create halo --shards 16 --copies 2",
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
