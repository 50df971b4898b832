#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <faust/tuple_space.hpp>

#include "advert/spaces.hpp"
#include "cli/commands/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/terminal.hpp"
#include "framework/formats/text.hpp"
#include "framework/job/surroundings.hpp"
#include "framework/tuple/space.hpp"

namespace faust::cli {
namespace {

using formats::printable;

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
  line.expect_operands(file ? 2 : 3, file ? 2 : SIZE_MAX, "tuple put SPACE KEY VALUE");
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
  const auto left = detail::put_encoded(tuple_space(line.operands[0]), std::move(all), timeout);
  if (left.empty()) return exit_code::success;
  tell(fmt::format("the space is full, so the last {} not put; take some, or wait longer",
                   left.size() == 1 ? "value was" : fmt::format("{} values were", left.size())));
  return exit_code::timed_out;
}

// JSON has no numbers that are not finite, and no text that is not UTF-8.
bool is_faithful(const json& value) {
  if (value.is_structured()) return std::all_of(value.begin(), value.end(), is_faithful);
  if (value.is_string()) return formats::is_utf8(value.get_ref<const std::string&>());
  return !value.is_number_float() || std::isfinite(value.get<double>());
}

std::string text_of(const invocation& line, const keyed<std::string>& one) {
  detail::value_document document;
  const auto is_text =
      (static_cast<unsigned char>(one.value[0]) >> 5U) == 5 ||
      std::string_view("\xc4\xc5\xc6\xd9\xda\xdb").find(one.value[0]) != std::string_view::npos;
  const auto typed = is_text ? std::nullopt : json_of(one.value);
  if (!is_text && !(typed && is_faithful(*typed)))
    throw invalid_input("JSON cannot hold the value of " + formats::in_quotes(one.key) +
                        "; get it with a program");
  const auto written = [](const json& value) {
    return value.dump(-1, ' ', false, json::error_handler_t::replace);
  };
  auto text = is_text ? std::string(document.parse(one.value).text()) : written(*typed);
  if (line.has("--raw")) return text;
  if (!line.has("--json")) {
    return (line.has("--prefix") ? printable(one.key) + "\t" : "") +
           (terminal_width(STDOUT_FILENO) > 0 ? printable(text) : text) + "\n";
  }
  json shown;
  add_bytes(shown, "key", one.key);
  is_text ? add_bytes(shown, "value", text) : void(shown["value"] = *typed);
  return written(shown) + "\n";
}

exit_code fetch(const invocation& line, bool takes) {
  line.expect_operands(2, 2, takes ? "tuple get SPACE KEY" : "tuple read SPACE KEY");
  const auto timeout = timeout_of(line);
  const auto most =
      static_cast<std::size_t>(line.integer("--count", 1, store::longest_batch).value_or(1));
  if (line.has("--raw") && line.has("--json"))
    throw invalid_input("--raw and --json are two forms; leave out one");
  const auto& name = line.operands[0];
  tuples::check_space_name(name);
  if (!job::is_in_task() && !store::find_space(*job::shared_store(), name)) {
    const bool waits = timeout > tuple_space::duration::zero();
    tell("there is no space " + formats::in_quotes(name) +
         (waits ? " yet, so this makes it, and waits" : ""));
    if (!waits) return exit_code::timed_out;
  }
  const tuple_space space(name);
  const auto key =
      line.has("--prefix") ? tuple_key::prefix(line.operands[1]) : tuple_key(line.operands[1]);
  // What cannot be written goes back.
  ::signal(SIGPIPE, SIG_IGN);
  const auto print_all = [&](const std::vector<keyed<std::string>>& found) {
    std::string all;
    for (const auto& one : found) all += text_of(line, one);
    print(all);
    flush_output();
  };
  if (detail::fetch_encoded(line.has("--tied") ? space.tied() : space, key, takes, most, timeout,
                            print_all))
    return exit_code::success;
  tell(fmt::format("no tuple came under {} in the space {}", formats::in_quotes(key.name()),
                   formats::in_quotes(space.name())));
  return exit_code::timed_out;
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
          fetch_command(false)};
}

}  // namespace faust::cli
