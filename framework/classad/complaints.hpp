#pragma once

#include "framework/classad/lexer.hpp"

// What the parser says of the lexer's current token. All throw syntax_error.
namespace faust::classad {

[[noreturn]] void refuse_as_operand(const lexer& tokens);
/// An operator could have stood here, or what is `expected`.
[[noreturn]] void refuse_after_operand(const lexer& tokens, std::string_view expected);
/// The bracket or `?` at `opened_at` lacks its `closer`.
[[noreturn]] void refuse_unclosed(const lexer& tokens, char closer, std::size_t opened_at);
[[noreturn]] void refuse_as_name(const lexer& tokens);
[[noreturn]] void refuse_as_assignment(const lexer& tokens);
[[noreturn]] void refuse_nesting(const lexer& tokens, int deepest);

}  // namespace faust::classad
