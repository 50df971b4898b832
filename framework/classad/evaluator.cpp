// Every level of an expression puts frames of this file on the stack. They are kept apart, and
// small, by `noinline`.
#include "framework/classad/evaluator.hpp"

#include <ctime>

#include "framework/classad/conversions.hpp"
#include "framework/classad/functions.hpp"
#include "framework/classad/letters.hpp"
#include "framework/classad/operators.hpp"
#include "framework/formats/text.hpp"

namespace faust::classad {
namespace {

using kind = value_kind;

value ad_at(const scope& where) {
  auto contents = std::make_shared<collection>();
  contents->where = &where;
  return value::of(kind::ad, std::move(contents));
}

const scope& outermost(const scope& from) {
  const scope* top = &from;
  while (top->parent != nullptr) top = top->parent;
  return *top;
}

const scope* scope_named(std::string_view name, const scope& from) {
  if (same_folded(name, "target") || same_folded(name, "other")) return from.target;
  if (same_folded(name, "my") || same_folded(name, "self")) return &from;
  if (same_folded(name, "parent")) return from.parent;
  if (same_folded(name, "root") || same_folded(name, "toplevel")) return &outermost(from);
  return nullptr;
}

/// What a name means if no attribute has it.
[[gnu::noinline]] value predefined(std::string_view name, const scope& from) {
  if (const scope* meant = scope_named(name, from)) return ad_at(*meant);
  return same_folded(name, "CurrentTime") ? value::integer(std::time(nullptr)) : value();
}

[[gnu::noinline]] value without_members(const value& owner, const std::string& name) {
  if (owner.is(kind::undefined) || owner.is(kind::error)) return owner;
  return value::error(described(owner) + " has no attribute " + formats::in_quotes(name));
}

[[gnu::noinline]] value without_element(const value& owner, const value& key) {
  if (owner.is(kind::error)) return owner;
  if (key.is(kind::error)) return key;
  if (owner.is(kind::undefined) || key.is(kind::undefined)) return {};
  if (owner.is(kind::list) && key.is(kind::integer)) {
    return value::error("a list of " + std::to_string(owner.contents().list_size()) +
                        " has no element " + key.text() + "; the first is 0");
  }
  return value::error(described(owner) + " cannot be indexed by " + described(key));
}

}  // namespace

/// An attribute that is being evaluated.
struct evaluator::visit {
  visit(evaluator& in, std::string_view attribute, const expression* defined_as)
      : owner(in), outer(in.innermost_), name(attribute), definition(defined_as) {
    owner.innermost_ = this;
  }
  visit(const visit&) = delete;
  visit& operator=(const visit&) = delete;
  ~visit() { owner.innermost_ = outer; }

  evaluator& owner;
  const visit* outer;
  std::string_view name;
  const expression* definition;
};

value evaluator::evaluate(const node& part, const scope& where) {
  spend(1);
  if (part.shape == form::literal) return part.constant;
  const descent deeper(*this, 1);
  switch (part.shape) {
    case form::name:
    case form::absolute_name:
      return named(part, where);
    case form::selection:
      return selection(part, where);
    case form::subscript:
      return subscript(part, where);
    case form::prefix:
      return prefix(part, where);
    case form::chain:
      return chain(part, where);
    case form::conditional:
      return conditional(part, where);
    case form::parentheses:
      return evaluate(part.operands[0].root(), where);
    case form::call:
      return call_function(*this, part, where);
    default:
      return unevaluated(part, where);
  }
}

[[gnu::noinline]] evaluator::binding evaluator::find(std::string_view name, const scope& from) {
  for (const scope* where = &from; where != nullptr; where = where->parent) {
    spend(1 + name.size() / limits::bytes_per_step);
    if (const auto* definition = where->attributes->find(name)) return {definition, where};
  }
  return {};
}

[[gnu::noinline]] value evaluator::named(const node& part, const scope& where) {
  auto found = find(part.name, part.shape == form::name ? where : outermost(where));
  if (found.definition == nullptr && part.shape == form::name && where.falls_back)
    found = find(part.name, *where.target);
  return found.definition != nullptr ? attribute(part.name, found) : predefined(part.name, where);
}

value evaluator::attribute(std::string_view name, binding found) {
  const visit visiting(*this, name, found.definition);
  return evaluate(found.definition->root(), *found.where);
}

[[gnu::noinline]] value evaluator::selection(const node& part, const scope& where) {
  const descent deeper(*this, 1);
  return member(evaluate(part.operands[0].root(), where), part.name);
}

value evaluator::member(const value& owner, const std::string& name) {
  if (owner.is(kind::list)) return member_of_each(owner, name);
  if (!owner.is(kind::ad)) return without_members(owner, name);
  const scope& inside = *owner.contents().where;
  const auto found = find(name, inside);
  return found.definition != nullptr ? attribute(name, found) : predefined(name, inside);
}

[[gnu::noinline]] value evaluator::member_of_each(const value& list, const std::string& name) {
  const descent deeper(*this, 2);
  std::vector<value> members;
  for (std::size_t n = 0; n < list.contents().list_size(); ++n)
    append(members, member(item(list, n), name));
  return value::list(std::move(members));
}

[[gnu::noinline]] value evaluator::subscript(const node& part, const scope& where) {
  const descent deeper(*this, 1);
  const value owner = evaluate(part.operands[0].root(), where);
  const value key = evaluate(part.operands[1].root(), where);
  if (owner.is(kind::ad) && key.is(kind::string)) {
    spend_on(key);
    const scope* inside = owner.contents().where;
    const auto* definition = inside->attributes->find(key.bytes());
    return definition != nullptr ? attribute(key.bytes(), {definition, inside}) : value();
  }
  const auto position = static_cast<std::size_t>(key.whole());
  if (owner.is(kind::list) && key.is(kind::integer) && position < owner.contents().list_size())
    return item(owner, position);
  return without_element(owner, key);
}

[[gnu::noinline]] value evaluator::prefix(const node& part, const scope& where) {
  return apply(part.operators[0], evaluate(part.operands[0].root(), where));
}

[[gnu::noinline]] value evaluator::chain(const node& part, const scope& where) {
  value left = evaluate(part.operands[0].root(), where);
  for (std::size_t n = 0; n < part.operators.size(); ++n) {
    const operation infix = part.operators[n];
    const bool decided = decides_alone(infix, left);
    const value right = decided ? value() : evaluate(part.operands[n + 1].root(), where);
    spend_on(right);
    left = apply(infix, left, right);
    if (left.is(kind::error)) spend(4);  // for its reason
    if (decided) break;
  }
  return left;
}

[[gnu::noinline]] value evaluator::conditional(const node& part, const scope& where) {
  for (std::size_t n = 0; n + 1 < part.operands.size(); n += 2) {
    value condition = as_condition(evaluate(part.operands[n].root(), where));
    if (!condition.is(kind::boolean)) return condition;
    if (condition.is_true()) return evaluate(part.operands[n + 1].root(), where);
  }
  return evaluate(part.operands.back().root(), where);
}

[[gnu::noinline]] value evaluator::unevaluated(const node& part, const scope& where) {
  if (part.shape == form::record) return ad_at(keep({&part.record, &where, where.target, false}));
  auto contents = std::make_shared<collection>();
  contents->list_source = &part;
  contents->where = &where;
  return value::of(kind::list, std::move(contents));
}

value evaluator::item(const value& list, std::size_t position) {
  const collection& contents = list.contents();
  value found = contents.list_source == nullptr
                    ? contents.items[position]
                    : evaluate(contents.list_source->operands[position].root(), *contents.where);
  spend(1);
  spend_on(found);
  return found;
}

// A circular attribute spoils only itself, not the list or the ad that is being shown.
[[gnu::noinline]] value evaluator::part_of(const value& whole, std::size_t position) {
  try {
    if (whole.is(kind::list)) return item(whole, position);
    const scope* inside = whole.contents().where;
    const auto& [name, definition] = inside->attributes->attributes()[position];
    spend_on(name);
    value found = attribute(name, {&definition, inside});
    spend_on(found);
    return found;
  } catch (const abandoned& stop) {
    spend(limits::steps / 50);  // unwinding is slow
    return value::error(stop.reason);
  }
}

value evaluator::settled(const value& unsettled) {
  if (!unsettled.is(kind::list) && !unsettled.is(kind::ad)) return unsettled;
  if (depth_ > limits::nesting)
    throw abandoned{"the result contains itself, or is nested too deep"};
  const descent deeper(*this, 1);
  auto contents = std::make_shared<collection>();
  if (unsettled.is(kind::ad)) contents->names = unsettled.contents().where->attributes->names();
  const auto size =
      unsettled.is(kind::ad) ? contents->names.size() : unsettled.contents().list_size();
  for (std::size_t n = 0; n < size; ++n) append(contents->items, settled(part_of(unsettled, n)));
  return value::of(unsettled.kind(), std::move(contents));
}

const scope& evaluator::keep(const scope& made) {
  spend(8);  // for the memory
  return scopes_.emplace_front(made);
}

const node& evaluator::keep(expression made) {
  return expressions_.emplace_back(std::move(made)).root();
}

// Looking for a circle only here makes references cheap.
void evaluator::too_deep() const {
  std::vector<const visit*> trail;
  for (const visit* each = innermost_; each != nullptr; each = each->outer) trail.push_back(each);
  for (auto last = trail.rbegin(); last != trail.rend(); ++last) {
    auto step = std::find_if(trail.rbegin(), last, [&](const visit* earlier) {
      return earlier->definition == (*last)->definition;
    });
    if (step == last) continue;
    std::string circle = "circular reference: ";
    for (; step != last; ++step) circle += formats::printable((*step)->name, 40) + " -> ";
    throw abandoned{circle + formats::printable((*last)->name, 40)};
  }
  throw abandoned{"the evaluation goes more than " + std::to_string(limits::evaluation_depth) +
                  " levels deep, the limit"};
}

value evaluate(const expression& what, const ad& my, const ad& target) {
  scope mine{&my, nullptr, nullptr, true};
  const scope theirs{&target, nullptr, &mine, true};
  mine.target = &theirs;
  try {
    evaluator evaluation;
    return evaluation.settled(evaluation.evaluate(what.root(), mine));
  } catch (const abandoned& stop) {
    return value::error(stop.reason);
  }
}

}  // namespace faust::classad
