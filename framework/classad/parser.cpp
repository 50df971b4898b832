#include "framework/classad/parser.hpp"

#include <charconv>

#include "framework/classad/complaints.hpp"
#include "framework/classad/conversions.hpp"
#include "framework/classad/functions.hpp"
#include "framework/classad/limits.hpp"

namespace faust::classad {
namespace {

/// Recursive descent. Finished operands wait on a stack of their own, and nodes are made out of
/// line, which keeps the frames of the recursion small.
class parser {
 public:
  parser(std::string_view text, bool long_form, int deepest)
      : tokens_(text, long_form), deepest_(deepest) {}

  expression whole_expression() {
    conditional();
    expect_end();
    return operands_.back();
  }

  ad bracketed_ad() {
    attributes();
    expect_end();
    return take_attributes(0);
  }

  ad long_form_ad() {
    while (!at(token_kind::end)) {
      if (!at(token_kind::line_end) && !at(';')) attribute();
      if (!at(token_kind::end) && !at(token_kind::line_end) && !at(';'))
        refuse_after_operand(tokens_, "a new line");
      tokens_.advance();
    }
    return take_attributes(0);
  }

 private:
  using rule = void (parser::*)();

  [[nodiscard]] bool at(token_kind kind) const { return tokens_.current().kind == kind; }
  [[nodiscard]] bool at(char mark) const {
    return at(token_kind::punctuation) && tokens_.current().spelling[0] == mark;
  }
  [[nodiscard]] bool at(operation which) const {
    return at(token_kind::symbol) && tokens_.current().meaning == which;
  }
  [[nodiscard]] int precedence() const {
    return at(token_kind::symbol) ? syntax_of(tokens_.current().meaning).precedence : 0;
  }

  bool take(char mark) {
    if (!at(mark)) return false;
    tokens_.advance();
    return true;
  }

  /// Steps over a bracket, and tells where it was.
  std::size_t open() {
    const auto place = tokens_.current().at;
    tokens_.advance();
    return place;
  }

  void close(char mark, std::size_t opened_at) {
    if (!take(mark)) refuse_unclosed(tokens_, mark, opened_at);
  }

  void expect_end() const {
    if (!at(token_kind::end)) refuse_after_operand(tokens_, "the end");
  }

  void take_operator() {
    operators_.push_back(tokens_.current().meaning);
    tokens_.advance();
  }

  void take_name() {
    if (!at(token_kind::name)) refuse_as_name(tokens_);
    names_.push_back(tokens_.current().name);
    tokens_.advance();
  }

  void descend() {
    if (++depth_ > deepest_) refuse_nesting(tokens_, deepest_);
  }

  void nested(rule part) {
    descend();
    (this->*part)();
    --depth_;
  }

  void conditional() {
    const auto first = operands_.size();
    binary(1);
    while (at('?')) {
      const auto opened_at = open();
      if (take(':')) {
        loose_default();
        break;
      }
      nested(&parser::conditional);
      close(':', opened_at);
      binary(1);
    }
    if (operands_.size() > first + 1) reduce(form::conditional, first);
  }

  // With a blank in it, `a ? : b` binds as loosely as a conditional.
  void loose_default() {
    reduce(form::parentheses, operands_.size() - 1);
    nested(&parser::conditional);
    reduce(form::parentheses, operands_.size() - 1);
    operators_.push_back(operation::otherwise);
    reduce(form::chain, operands_.size() - 2);
  }

  void binary(int loosest) {
    const auto first = operands_.size();
    unary();
    while (precedence() >= loosest) {
      const int level = precedence();
      descend();
      while (precedence() == level) {
        take_operator();
        binary(level + 1);
      }
      --depth_;
      reduce(form::chain, first);
    }
  }

  [[nodiscard]] bool at_prefix() const {
    return at(operation::plus) || at(operation::logical_not) || at(operation::bit_not) ||
           (at(operation::minus) && !tokens_.digit_follows());
  }

  void unary() {
    const auto first = operands_.size();
    if (at_prefix()) {
      take_operator();
      nested(&parser::unary);
      reduce(form::prefix, first);
      return;
    }
    postfix();
    while (at(operation::otherwise)) {
      take_operator();
      nested(at_prefix() ? &parser::unary : &parser::postfix);
    }
    if (operands_.size() > first + 1) reduce(form::chain, first);
  }

  void postfix() {
    const auto first = operands_.size();
    primary();
    while (at('.') || at('[')) {
      if (take('.')) {
        take_name();
        reduce(form::selection, first);
      } else {
        enclosed(']');
        reduce(form::subscript, first);
      }
    }
  }

  void primary() {
    const auto first = operands_.size();
    form shape = form::name;
    if (at(token_kind::name)) {
      take_name();
      if (at('(')) {
        sequence(')');
        shape = form::call;
      }
    } else if (take('.')) {
      take_name();
      shape = form::absolute_name;
    } else if (at('(')) {
      enclosed(')');
      shape = form::parentheses;
    } else if (at('{')) {
      sequence('}');
      shape = form::list;
    } else if (at('[')) {
      nested(&parser::attributes);
      shape = form::record;
    } else {
      return literal();
    }
    reduce(shape, first);
  }

  void enclosed(char closer) {
    const auto opened_at = open();
    nested(&parser::conditional);
    close(closer, opened_at);
  }

  void sequence(char closer) {
    const auto opened_at = open();
    if (take(closer)) return;
    do {
      nested(&parser::conditional);
    } while (take(',') || (closer == ')' && take(';')));
    close(closer, opened_at);
  }

  void attributes() {
    const auto opened_at = open();
    while (!at(']') && !at(token_kind::end)) {
      attribute();
      if (!at(';')) break;
      while (at(';')) tokens_.advance();
    }
    close(']', opened_at);
  }

  void attribute() {
    if (at(token_kind::name) && tokens_.current().name.empty()) refuse_as_name(tokens_);
    take_name();
    if (!take('=')) refuse_as_assignment(tokens_);
    conditional();
  }

  [[gnu::noinline]] void literal() {
    const bool negative = at(operation::minus);
    if (negative) tokens_.advance();
    if (!at(token_kind::number) && !at(token_kind::literal)) refuse_as_operand(tokens_);
    operands_.push_back(
        literal_of(at(token_kind::number) ? number(negative) : tokens_.current().constant));
    tokens_.advance();
  }

  [[nodiscard]] value number(bool negative) const {
    const token& found = tokens_.current();
    const std::string text = (negative ? "-" : "") + std::string(found.spelling);
    if (text.find_first_of(".eE") != std::string::npos)
      return value::real(leading_number(text).value_or(0));
    if (text.size() > 1 && text[0] == '0')
      tokens_.refuse(found.at, "an integer cannot start with 0; remove the zero");
    std::int64_t whole = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), whole).ec != std::errc())
      tokens_.refuse(found.at, "this integer does not fit 64 bits; add .0 to make it a real");
    return value::integer(whole);
  }

  template <class Item>
  static std::vector<Item> take_last(std::vector<Item>& stack, std::size_t count) {
    const auto from = stack.end() - static_cast<std::ptrdiff_t>(count);
    std::vector<Item> taken(std::make_move_iterator(from), std::make_move_iterator(stack.end()));
    stack.erase(from, stack.end());
    return taken;
  }

  ad take_attributes(std::size_t first) {
    auto definitions = take_last(operands_, operands_.size() - first);
    auto names = take_last(names_, definitions.size());
    std::vector<ad::attribute> all;
    for (std::size_t n = 0; n < names.size(); ++n)
      all.push_back({std::move(names[n]), std::move(definitions[n])});
    return ad(std::move(all));
  }

  /// Replaces the operands from `first` on with one node.
  [[gnu::noinline]] void reduce(form shape, std::size_t first) {
    node made;
    made.shape = shape;
    if (shape == form::record) made.record = take_attributes(first);
    made.operands = take_last(operands_, operands_.size() - first);
    if (shape == form::prefix) made.operators = take_last(operators_, 1);
    if (shape == form::chain) made.operators = take_last(operators_, made.operands.size() - 1);
    if (shape == form::name || shape == form::absolute_name || shape == form::selection ||
        shape == form::call) {
      made.name = std::move(names_.back());
      names_.pop_back();
    }
    if (shape == form::call) made.callee = function_named(made.name);
    if (operands_.emplace_back(std::move(made)).root().height > deepest_)
      refuse_nesting(tokens_, deepest_);
  }

  lexer tokens_;
  int deepest_;
  int depth_ = 0;
  std::vector<expression> operands_;
  std::vector<operation> operators_;
  std::vector<std::string> names_;
};

}  // namespace

expression parse_expression(std::string_view text, int deepest_nesting) {
  return parser(text, false, deepest_nesting).whole_expression();
}

ad parse_ad(std::string_view text) {
  lexer probe(text, true);
  while (probe.current().kind == token_kind::line_end) probe.advance();
  const bool long_form = probe.current().spelling != "[";
  parser reader(text, long_form, limits::nesting);
  return long_form ? reader.long_form_ad() : reader.bracketed_ad();
}

}  // namespace faust::classad
