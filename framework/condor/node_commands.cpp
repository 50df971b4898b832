#include "framework/condor/node_commands.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "framework/condor/quoting.hpp"
#include "framework/formats/text.hpp"
#include "framework/formats/units.hpp"

namespace faust::condor {
namespace {

using formats::in_quotes;
using formats::lower_case;
using formats::trimmed;

node_command read_script(dag_words words, const place& where, notes& noted) {
  script made;
  for (;;) {
    if (words.take_keyword("defer")) {
      made.defer_status = words.take_integer(0, 255);
      made.defer_seconds = words.take_integer(0, INT32_MAX);
    } else if (words.take_keyword("debug")) {
      made.debug_file = words.take();
      made.debug_streams = lower_case(words.take());
      if (made.debug_streams != "stdout" && made.debug_streams != "stderr" &&
          made.debug_streams != "all")
        words.refuse("DEBUG takes a file, then STDOUT, STDERR or ALL");
    } else {
      break;
    }
  }
  const auto moment = lower_case(words.take());
  if (moment != "pre" && moment != "post" && moment != "hold")
    words.refuse(in_quotes(moment) + " is neither PRE nor POST");
  auto name = words.take();
  made.words = pieces_of(words.rest(), " \t");
  if (made.words.empty()) words.refuse("the program is missing");
  if (moment == "hold") {
    noted.add(where, "a HOLD script is not run; `faust why` says what a job is held for");
    return {std::move(name), [](node&) {}};
  }
  return {std::move(name),
          [shared = std::make_shared<const script>(std::move(made)),
           is_pre = moment == "pre"](node& one) { (is_pre ? one.pre : one.post) = shared; }};
}

// A backslash escapes only a quote or itself.
std::string take_quoted(std::string_view& text, const std::string& name, const dag_words& words) {
  if (!text.starts_with('"')) words.refuse("the value of " + in_quotes(name) + " is not in quotes");
  std::string value;
  for (std::size_t n = 1; n < text.size(); ++n) {
    if (text[n] == '"') {
      text = trimmed(text.substr(n + 1));
      return value;
    }
    if (text[n] == '\\' && n + 1 < text.size() && (text[n + 1] == '"' || text[n + 1] == '\\')) ++n;
    value += text[n];
  }
  words.refuse("the value of " + in_quotes(name) + " has no closing quote");
}

node_command read_variables(dag_words words) {
  auto node_name = words.take();
  const bool has_place =
      !trimmed(words.rest().substr(words.rest().find_first_of(" \t=") + 1)).starts_with('=');
  const bool comes_last =
      has_place && !words.take_keyword("prepend") && words.take_keyword("append");
  std::vector<variable> given;
  for (auto text = words.rest(); !text.empty() || given.empty();) {
    const auto equals = text.find('=');
    const std::string name(trimmed(text.substr(0, equals)));
    if (equals == std::string_view::npos || !is_assignable(name))
      words.refuse(in_quotes(name) + " is not a name followed by =");
    text = trimmed(text.substr(equals + 1));
    given.push_back({name, take_quoted(text, name, words), comes_last});
  }
  return {std::move(node_name), [given = std::move(given)](node& one) {
            one.variables.insert(one.variables.end(), given.begin(), given.end());
          }};
}

node_command read_retry(dag_words words) {
  auto name = words.take();
  const int retries = words.take_integer(0, INT32_MAX);
  std::optional<int> unless;
  if (words.take_keyword("unless-exit") || words.take_keyword("unless_exit"))
    unless = words.take_integer(-INT32_MAX, INT32_MAX);
  words.expect_end();
  return {std::move(name), [=](node& one) {
            one.retries = retries;
            if (unless) one.unless_exit = unless;
          }};
}

node_command read_abort(dag_words words) {
  auto name = words.take();
  const int value = words.take_integer(-INT32_MAX, INT32_MAX);
  std::optional<int> returned;
  if (words.take_keyword("return")) returned = words.take_integer(0, 255);
  words.expect_end();
  return {std::move(name), [=](node& one) {
            if (one.is_final)
              throw invalid_input("a FINAL node has nothing to abort; remove this line");
            one.abort_on = value;
            one.abort_return = returned;
          }};
}

template <class Field>
node_command read_number(dag_words words, int least, int most, Field node::*field) {
  auto name = words.take();
  const int value = words.take_integer(least, most);
  words.expect_end();
  return {std::move(name), [=](node& one) { one.*field = value; }};
}

}  // namespace

std::string dag_words::take() {
  if (trimmed(rest_).empty()) refuse("the line ends too soon");
  return std::string(take_word(rest_));
}

int dag_words::take_integer(int least, int most) {
  const auto word = take();
  try {
    return static_cast<int>(
        formats::parse_integer(word.substr(word.starts_with('+') ? 1 : 0), least, most));
  } catch (const invalid_input&) {
    refuse(fmt::format("{} is not a whole number from {} to {}", in_quotes(word), least, most));
  }
}

bool dag_words::take_keyword(std::string_view keyword) {
  auto after = rest_;
  if (lower_case(take_word(after)) != keyword) return false;
  rest_ = after;
  return true;
}

void dag_words::expect_end() const {
  if (!rest_.empty()) refuse(in_quotes(rest_) + " is unexpected");
}

void dag_words::refuse(const std::string& problem) const {
  throw invalid_input(fmt::format("{}; write {}", problem, form_));
}

std::string category_in(const std::string& scope, const std::string& name) {
  return name.starts_with('+') ? name : scope + name;
}

std::optional<node_command> read_node_command(const std::string& keyword, std::string_view rest,
                                              const std::string& scope, const place& where,
                                              notes& noted) {
  if (keyword == "vars") return read_variables({rest, R"(VARS NODE NAME="VALUE"...)"});
  if (keyword == "script") {
    return read_script({rest, "SCRIPT [DEFER STATUS SECONDS] PRE|POST NODE PROGRAM [ARGUMENT...]"},
                       where, noted);
  }
  if (keyword == "retry") return read_retry({rest, "RETRY NODE COUNT [UNLESS-EXIT VALUE]"});
  if (keyword == "abort_dag_on") return read_abort({rest, "ABORT-DAG-ON NODE VALUE [RETURN CODE]"});
  if (keyword == "pre_skip")
    return read_number({rest, "PRE_SKIP NODE CODE"}, 1, 255, &node::pre_skip);
  if (keyword == "priority")
    return read_number({rest, "PRIORITY NODE NUMBER"}, -INT32_MAX, INT32_MAX, &node::priority);
  if (keyword != "category" && keyword != "done") return std::nullopt;
  dag_words words(rest, keyword == "done" ? "DONE NODE" : "CATEGORY NODE NAME");
  node_command command{words.take(), [](node& one) { one.is_done = !one.is_final; }};
  if (keyword == "category")
    command.apply = [name = category_in(scope, words.take())](node& one) { one.category = name; };
  words.expect_end();
  return command;
}

}  // namespace faust::condor
