// Functions for a job's arguments, environment and owner.
#include <pwd.h>

#include <map>

#include "framework/classad/functions/string_lists.hpp"
#include "framework/classad/letters.hpp"
#include "framework/formats/text.hpp"

namespace faust::classad {
namespace {

using kind = value_kind;
using environment = std::map<std::string, std::string>;

/// HTCondor's second syntax: blanks separate words, except within single quotes, where two quotes
/// stand for one. Null if a quote is not closed.
std::optional<std::vector<std::string>> words_of(budget& work, std::string_view text) {
  work.spend(text.size());
  std::vector<std::string> words;
  bool in_word = false;
  bool in_quotes = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool separates = !in_quotes && is_blank(text[at]);
    if (!separates && !in_word) words.emplace_back();
    in_word = !separates;
    if (in_quotes && text.substr(at, 2) == "''") {
      words.back() += text[at++];
    } else if (text[at] == '\'') {
      in_quotes = !in_quotes;
    } else if (in_word) {
      words.back() += text[at];
    }
  }
  return in_quotes ? std::nullopt : std::optional(std::move(words));
}

void append_word(budget& work, std::string& text, std::string_view word) {
  std::string written = text.empty() ? "" : " ";
  bool in_quotes = false;
  for (const char c : word) {
    const bool needs_quotes = is_blank(c) || c == '\'';
    if (needs_quotes != in_quotes) written += '\'';
    in_quotes = needs_quotes;
    written.append(c == '\'' ? 2 : 1, c);
  }
  if (in_quotes) written += '\'';
  work.append(text, word.empty() ? written + "''" : written);
}

bool assign(environment& variables, std::string_view assignment) {
  const auto sign = assignment.find('=');
  if (sign == 0 || sign == std::string_view::npos) return false;
  variables[std::string(assignment.substr(0, sign))] = assignment.substr(sign + 1);
  return true;
}

value text_of(budget& work, const environment& variables) {
  std::string text;
  for (const auto& [name, content] : variables)
    append_word(work, text, std::string(name).append("=").append(content));
  return value::string(std::move(text));
}

value convert_environment(const call& given) {
  given.run.spend(given.text(0).size());
  environment variables;
  for (auto entry : formats::split(given.text(0), ';')) {
    entry.remove_prefix(std::min(entry.find_first_not_of(blanks), entry.size()));
    if (!entry.empty() && !assign(variables, entry))
      return given.failure(formats::in_quotes(entry) + " is not NAME=VALUE");
  }
  return text_of(given.run, variables);
}

value merge_environments(const call& given) {
  environment variables;
  for (const auto& argument : given.arguments) {
    if (argument.is(kind::undefined)) continue;
    if (!argument.is(kind::string)) return given.refusal(argument, "a string");
    const auto words = words_of(given.run, argument.bytes());
    if (!words) return given.failure("a quote is never closed");
    for (const auto& word : *words)
      if (!assign(variables, word))
        return given.failure(formats::in_quotes(word) + " is not NAME=VALUE");
  }
  return text_of(given.run, variables);
}

std::int64_t syntax_version(const call& given) { return given.size() > 1 ? given[1].whole() : 2; }

value list_to_arguments(const call& given) {
  const auto version = syntax_version(given);
  if (version != 1 && version != 2) return given.failure("the version must be 1 or 2");
  const evaluator::descent deeper(given.run, 2);
  std::string text;
  for (std::size_t n = 0; n < given[0].contents().list_size(); ++n) {
    const value word = given.run.item(given[0], n);
    if (!word.is(kind::string)) return given.refusal(word, "strings");
    if (version == 2) {
      append_word(given.run, text, word.bytes());
    } else if (word.bytes().find_first_of(blanks) == std::string::npos) {
      given.run.append(text, text.empty() ? "" : " ");
      given.run.append(text, word.bytes());
    } else {
      return given.failure("version 1 cannot hold a blank within an argument");
    }
  }
  return value::string(std::move(text));
}

value arguments_to_list(const call& given) {
  const auto version = syntax_version(given);
  if (version != 1 && version != 2) return given.failure("the version must be 1 or 2");
  std::vector<value> items;
  if (version == 1) {
    for (const auto word : string_list_items(given.run, given.text(0), blanks))
      given.run.append(items, word);
  } else {
    const auto words = words_of(given.run, given.text(0));
    if (!words) return given.failure("a quote is never closed");
    for (const auto& word : *words) given.run.append(items, word);
  }
  return value::list(std::move(items));
}

value home_of_user(const call& given) {
  const bool has_default = given.size() > 1 && given[1].is(kind::string) && !given.text(1).empty();
  value otherwise = has_default ? given[1] : value();
  if (!given[0].is(kind::string))
    return has_default || given[0].is(kind::undefined) ? otherwise
                                                       : given.refusal(given[0], "a string");
  given.run.spend(limits::steps / 100);  // the answer may come over the network
  passwd entry{};
  passwd* found = nullptr;
  std::string buffer(16384, '\0');
  getpwnam_r(given[0].bytes().c_str(), &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? value::string(found->pw_dir) : otherwise;
}

// There are no maps, so every user is one that the map lacks.
value map_user(const call& given) {
  for (const auto& name : {given[0], given[1]})
    if (name.is(kind::error)) return name;
  return given.size() == 4 ? given[3] : value();
}

constexpr auto table = std::to_array<function>({
    {"envV1ToV2", "s", convert_environment},
    {"mergeEnvironment", "|a*", merge_environments},
    {"listToArgs", "L|I", list_to_arguments},
    {"argsToList", "S|I", arguments_to_list},
    {"userHome", "a|a", home_of_user},
    {"userMap", "aa|aa", map_user},
});

}  // namespace

std::span<const function> job_functions() { return table; }

}  // namespace faust::classad
