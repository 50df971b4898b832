#pragma once

#include <array>

#include "framework/classad/classad.hpp"

namespace faust::classad {

struct function;

enum class operation : std::uint8_t {
  logical_or,
  logical_and,
  bit_or,
  bit_xor,
  bit_and,
  equal,
  unequal,
  identical,
  distinct,
  less,
  at_most,
  greater,
  at_least,
  shift_left,
  shift_right,
  shift_right_unsigned,
  plus,
  minus,
  times,
  divide,
  remainder,
  otherwise,
  logical_not,
  bit_not
};

struct operator_syntax {
  std::string_view symbol;
  int precedence;  // 0 unless it stands between two operands, and binds less than a prefix
};

/// In the order of `operation`.
inline constexpr std::array<operator_syntax, 24> operator_table{
    {{"||", 1},  {"&&", 2}, {"|", 3},  {"^", 4},  {"&", 5},  {"==", 6}, {"!=", 6}, {"=?=", 6},
     {"=!=", 6}, {"<", 7},  {"<=", 7}, {">", 7},  {">=", 7}, {"<<", 8}, {">>", 8}, {">>>", 8},
     {"+", 9},   {"-", 9},  {"*", 10}, {"/", 10}, {"%", 10}, {"?:", 0}, {"!", 0},  {"~", 0}}};

constexpr const operator_syntax& syntax_of(operation which) {
  return operator_table[static_cast<std::size_t>(which)];
}

enum class form : std::uint8_t {
  literal,
  name,
  absolute_name,  // .name
  selection,      // operand.name
  subscript,
  prefix,
  chain,        // operands with operators of one precedence between them
  conditional,  // condition, result, condition, result, ..., last resort
  parentheses,
  call,
  list,
  record
};

/// Chains and conditionals are flat, so that their length costs no stack.
struct node {
  form shape = form::literal;
  int height = 0;
  value constant;
  std::string name;
  std::vector<expression> operands;
  std::vector<operation> operators;
  const function* callee = nullptr;  // null if there is none of that name
  ad record;
};

expression literal_of(value constant);
expression record_of(ad attributes);
const node& without_parentheses(const node& outer);
/// Whether this is `MY` or `TARGET`, or another word that stands for an ad.
bool names_a_scope(const node& part);

/// An ad during an evaluation, and where its names lead.
struct scope {
  const ad* attributes;
  const scope* parent;
  const scope* target;
  bool falls_back;  // to the target, for a name that is not found
};

/// A list or an ad. During an evaluation, one that was written out is kept as its source, and its
/// parts are evaluated when they are needed. evaluate() returns only items and names.
struct collection {
  std::vector<value> items;
  std::vector<std::string> names;
  const node* list_source = nullptr;
  const scope* where = nullptr;  // of the list's source, or of the ad itself

  [[nodiscard]] std::size_t list_size() const {
    return list_source != nullptr ? list_source->operands.size() : items.size();
  }
};

}  // namespace faust::classad
