#include "framework/classad/complaints.hpp"

#include <fmt/core.h>

#include "framework/classad/letters.hpp"
#include "framework/formats/text.hpp"

namespace faust::classad {
namespace {

[[noreturn]] void refuse(const lexer& tokens, std::string_view expected, std::string_view advice) {
  const token& found = tokens.current();
  std::string what = formats::in_quotes(found.spelling);
  if (found.spelling.starts_with('"')) what = "a string";
  if (found.kind == token_kind::end) what = "the end";
  if (found.kind == token_kind::line_end) what = "the end of the line";
  tokens.refuse(found.at, fmt::format("expected {}, but found {}{}{}", expected, what,
                                      advice.empty() ? "" : "; ", advice));
}

std::string_view advice_on(const token& found) {
  if (found.spelling == "=") return "compare with ==, or with =?= for an exact match";
  if (same_folded(found.spelling, "and")) return "write && for and";
  if (same_folded(found.spelling, "or")) return "write || for or";
  return {};
}

}  // namespace

void refuse_as_operand(const lexer& tokens) {
  const auto advice = advice_on(tokens.current());
  refuse(tokens, "a value or a name",
         advice.empty() ? "add one, or remove what stands before" : advice);
}

void refuse_after_operand(const lexer& tokens, std::string_view expected) {
  refuse(tokens, fmt::format("an operator or {}", expected), advice_on(tokens.current()));
}

void refuse_unclosed(const lexer& tokens, char closer, std::size_t opened_at) {
  const char opener = std::string_view("([{?")[std::string_view(")]}:").find(closer)];
  refuse_after_operand(tokens, fmt::format(R"(the "{}" for the "{}" at {})", closer, opener,
                                           tokens.place(opened_at)));
}

void refuse_as_name(const lexer& tokens) {
  refuse(tokens, "an attribute's name", "an unusual or reserved name goes in 'single quotes'");
}

void refuse_as_assignment(const lexer& tokens) {
  refuse(tokens, "\"=\"", "write an attribute as name = expression");
}

void refuse_nesting(const lexer& tokens, int deepest) {
  tokens.refuse(tokens.current().at,
                fmt::format("this is nested more than {} deep; move parts into attributes of "
                            "their own",
                            deepest));
}

}  // namespace faust::classad
