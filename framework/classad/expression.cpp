#include <set>

#include "framework/classad/functions.hpp"
#include "framework/classad/letters.hpp"
#include "framework/classad/limits.hpp"
#include "framework/classad/node.hpp"
#include "framework/classad/parser.hpp"
#include "framework/classad/unparser.hpp"

namespace faust::classad {
namespace {

template <class Visit>
void for_each_child(const node& parent, Visit&& visit) {
  for (const auto& operand : parent.operands) visit(operand.root());
  for (const auto& each : parent.record.attributes()) visit(each.definition.root());
}

void gather_clauses(const expression& whole, std::vector<expression>& clauses) {
  const node& inner = without_parentheses(whole.root());
  if (inner.shape != form::chain || inner.operators.front() != operation::logical_and) {
    clauses.push_back(whole);
    return;
  }
  for (const auto& operand : inner.operands) gather_clauses(operand, clauses);
}

/// Empty unless this very node names an attribute.
std::string_view attribute_named_by(const node& part) {
  if (part.shape == form::name || part.shape == form::absolute_name)
    return names_a_scope(part) ? std::string_view() : part.name;
  if (part.operands.empty() || !names_a_scope(part.operands.front().root())) return {};
  if (part.shape == form::selection) return names_a_scope(part) ? std::string_view() : part.name;
  if (part.shape != form::subscript) return {};
  const value& key = part.operands.back().root().constant;
  return key.is(value_kind::string) ? key.bytes() : std::string_view();
}

struct reference_gatherer {
  std::set<std::string_view, folded_order> seen;
  std::vector<std::string> names;

  void operator()(const node& part) {
    const auto name = attribute_named_by(part);
    if (!name.empty() && seen.insert(name).second) names.emplace_back(name);
    for_each_child(part, *this);
  }
};

bool may_vary(const node& part) {
  bool found = same_folded(part.name, "CurrentTime") ||
               (part.callee != nullptr && part.operands.size() < part.callee->steady_from);
  for_each_child(part, [&](const node& child) { found = found || may_vary(child); });
  return found;
}

}  // namespace

expression literal_of(value constant) {
  node made;
  made.constant = std::move(constant);
  return expression(std::move(made));
}

expression record_of(ad attributes) {
  node made;
  made.shape = form::record;
  made.record = std::move(attributes);
  return expression(std::move(made));
}

const node& without_parentheses(const node& outer) {
  const node* inner = &outer;
  while (inner->shape == form::parentheses) inner = &inner->operands.front().root();
  return *inner;
}

bool names_a_scope(const node& part) {
  static constexpr std::array<std::string_view, 7> words{"my",     "target", "self",    "other",
                                                         "parent", "root",   "toplevel"};
  const bool stands_first = part.shape == form::name || (part.shape == form::selection &&
                                                         names_a_scope(part.operands[0].root()));
  return stands_first && std::any_of(words.begin(), words.end(), [&](std::string_view word) {
           return same_folded(word, part.name);
         });
}

expression::expression(node&& root) {
  for_each_child(root,
                 [&](const node& child) { root.height = std::max(root.height, child.height + 1); });
  root_ = std::make_shared<const node>(std::move(root));
}

expression expression::parse(std::string_view text) {
  return parse_expression(text, limits::nesting);
}

expression expression::literal(bool truth) { return literal_of(value::boolean(truth)); }

expression expression::literal(std::int64_t number) { return literal_of(value::integer(number)); }

expression expression::literal(double number) { return literal_of(value::real(number)); }

expression expression::literal(std::string bytes) {
  std::erase(bytes, '\0');
  return literal_of(value::string(std::move(bytes)));
}

expression expression::list(std::vector<expression> items) {
  node made;
  made.shape = form::list;
  made.operands = std::move(items);
  return expression(std::move(made));
}

std::string expression::text() const { return unparsed(*root_, dialect::exact); }

std::vector<expression> expression::clauses() const {
  std::vector<expression> found;
  gather_clauses(*this, found);
  return found;
}

std::vector<std::string> expression::references() const {
  reference_gatherer gather;
  gather(*root_);
  return std::move(gather.names);
}

bool expression::varies() const { return may_vary(*root_); }

}  // namespace faust::classad
