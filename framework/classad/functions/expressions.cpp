// Functions that take expressions rather than values, or make them.
#include <set>

#include "framework/classad/conversions.hpp"
#include "framework/classad/functions.hpp"
#include "framework/classad/letters.hpp"
#include "framework/classad/operators.hpp"
#include "framework/classad/parser.hpp"
#include "framework/classad/pattern.hpp"
#include "framework/classad/unparser.hpp"

namespace faust::classad {
namespace {

using kind = value_kind;

value if_then_else(const call& given) {
  value condition = as_condition(given[0]);
  if (!condition.is(kind::boolean)) return condition;
  return given.run.evaluate(given.unevaluated(condition.is_true() ? 1 : 2), given.where);
}

value unchanged(const call& given) { return given[0]; }

value evaluate_text(const call& given) {
  const evaluator::descent deeper(given.run, 2);
  const node* parsed = nullptr;
  try {
    const auto text = to_text(given[0]);
    given.run.spend(20 + 8 * text.size());  // for the memory
    parsed = &given.run.keep(parse_expression(text, std::max(given.run.depth_left() / 2, 1)));
  } catch (const syntax_error& problem) {
    given.run.spend(1000);
    return given.failure(problem.what());
  }
  return given.run.evaluate(*parsed, given.where);
}

bool is_reference(const node& part) {
  return part.shape == form::name || part.shape == form::absolute_name ||
         part.shape == form::selection;
}

/// What `name` or `SCOPE.name` refers to.
evaluator::binding referent(const call& given, const node& reference) {
  if (!is_reference(reference)) return {};
  if (reference.shape != form::selection) return given.run.find(reference.name, given.where);
  const evaluator::descent deeper(given.run, 2);
  const value owner = given.run.evaluate(reference.operands[0].root(), given.where);
  if (!owner.is(kind::ad)) return {};
  return given.run.find(reference.name, *owner.contents().where);
}

value unparse(const call& given) {
  if (!is_reference(given.unevaluated(0))) return given.failure("needs an attribute's name");
  const auto found = referent(given, given.unevaluated(0));
  if (found.definition == nullptr) return value::string("");
  const auto text = unparsed(found.definition->root(), dialect::htcondor);
  given.run.spend(text.size() / 2);
  return given.run.string(text);
}

/// The names that an attribute needs, through others too, and that its own ad does not define.
class unresolved_names {
 public:
  unresolved_names(evaluator& run, evaluator::binding start) : run_(run) {
    follow(start);
    while (!pending_.empty()) {
      const auto [part, where] = pending_.back();
      pending_.pop_back();
      inspect(*part, *where);
    }
  }

  std::set<std::string, folded_order> names;

 private:
  void follow(evaluator::binding found) {
    if (followed_.insert(found.definition).second)
      pending_.emplace_back(&found.definition->root(), found.where);
  }

  void inspect(const node& part, const scope& where) {
    run_.spend(2);
    if (is_reference(part) && inspect_path(part, where)) return;
    for (const auto& operand : part.operands) pending_.emplace_back(&operand.root(), &where);
    if (part.shape != form::record) return;
    const scope& inside = run_.keep({&part.record, &where, where.target, false});
    for (const auto& each : part.record.attributes()) follow({&each.definition, &inside});
  }

  /// False unless it is a path such as TARGET.a.b.
  bool inspect_path(const node& last, const scope& where) {
    std::vector<const node*> path{&last};
    while (path.back()->shape == form::selection) path.push_back(&path.back()->operands[0].root());
    run_.spend(path.size());
    if (!is_reference(*path.back())) return false;
    const bool foreign =
        same_folded(path.back()->name, "target") || same_folded(path.back()->name, "other");
    if (names_a_scope(*path.back())) path.pop_back();
    if (path.empty()) return true;
    if (const auto found = run_.find(path.back()->name, where);
        found.definition != nullptr && !foreign) {
      follow(found);
      return true;
    }
    std::string name;
    std::ranges::reverse(path);
    for (const node* step : path) run_.append(name, (name.empty() ? "" : ".") + step->name);
    names.insert(std::move(name));
    return true;
  }

  evaluator& run_;
  std::vector<std::pair<const node*, const scope*>> pending_;
  std::set<const expression*> followed_;
};

[[gnu::noinline]] value report_unresolved(const call& given, evaluator::binding found) {
  const unresolved_names needed(given.run, found);
  if (given.size() == 1) {
    std::string text;
    for (const auto& name : needed.names) given.run.append(text, (text.empty() ? "" : ",") + name);
    return value::string(std::move(text));
  }
  pattern sought(given.run, given.text(1), "i");
  for (const auto& name : needed.names) {
    value matched = sought.search(name);
    if (matched.is(kind::error) || matched.is_true()) return matched;
  }
  return value::boolean(false);
}

value unresolved(const call& given) {
  if (!is_reference(given.unevaluated(0))) return given.failure("needs an attribute's name");
  const auto found = referent(given, given.unevaluated(0));
  return found.definition == nullptr ? value() : report_unresolved(given, found);
}

// A first argument that names an attribute stands for that attribute's expression. Names that a
// context lacks are sought in the ads round it, and then in their target.
value evaluate_in_each(const call& given) {
  const evaluator::descent deeper(given.run, 3);
  const auto named = referent(given, given.unevaluated(0));
  const node& what = named.definition != nullptr ? named.definition->root() : given.unevaluated(0);
  std::vector<value> results;
  for (std::size_t n = 0; n < given[1].contents().list_size(); ++n) {
    value result = given.run.item(given[1], n);
    if (result.is(kind::ad)) {
      scope context = *result.contents().where;
      context.falls_back = true;
      result = given.run.evaluate(what, given.run.keep(context));
    } else if (!result.is(kind::undefined)) {
      result = given.refusal(result, "ads");
    }
    given.run.append(results, std::move(result));
  }
  return value::list(std::move(results));
}

value count_matches(const call& given) {
  if (given[1].is(kind::undefined)) return value::integer(0);
  if (!given[1].is(kind::list)) return given.refusal(given[1], "a list");
  return value::integer(std::ranges::count_if(evaluate_in_each(given).items(), &value::is_true));
}

constexpr auto table = std::to_array<function>({
    {"ifThenElse", "aee", if_then_else},
    {"debug", "a", unchanged},
    {"eval", "V", evaluate_text, never},
    {"unparse", "e", unparse},
    {"unresolved", "e|S", unresolved},
    {"evalInEachContext", "el", evaluate_in_each},
    {"countMatches", "ea", count_matches},
});

}  // namespace

std::span<const function> expression_functions() { return table; }

}  // namespace faust::classad
