#pragma once

#include <forward_list>

#include "framework/classad/budget.hpp"
#include "framework/classad/node.hpp"

namespace faust::classad {

/// One evaluation. Lists and ads that it returns point into it until they are settled.
class evaluator : public budget {
 public:
  /// Counts towards the limit on depth while it lives. Heavy frames count as several levels.
  class descent {
   public:
    descent(evaluator& owner, int levels) : owner_(owner), levels_(levels) {
      if (owner.depth_left() < levels) owner.too_deep();
      owner.depth_ += levels;
    }
    descent(const descent&) = delete;
    descent& operator=(const descent&) = delete;
    ~descent() { owner_.depth_ -= levels_; }

   private:
    evaluator& owner_;
    int levels_;
  };

  /// Both are null if there is no such attribute.
  struct binding {
    const expression* definition = nullptr;
    const scope* where = nullptr;
  };

  value evaluate(const node& part, const scope& where);
  value item(const value& list, std::size_t position);
  /// With all the parts of a list or an ad evaluated.
  value settled(const value& unsettled);

  /// In this ad, or else the nearest one round it that has the name.
  binding find(std::string_view name, const scope& from);
  /// Both last as long as the evaluator.
  const scope& keep(const scope& made);
  const node& keep(expression made);

  [[nodiscard]] int depth_left() const { return limits::evaluation_depth - depth_; }

 private:
  struct visit;

  value named(const node& part, const scope& where);
  value attribute(std::string_view name, binding found);
  value member(const value& owner, const std::string& name);
  value member_of_each(const value& list, const std::string& name);
  value selection(const node& part, const scope& where);
  value subscript(const node& part, const scope& where);
  value prefix(const node& part, const scope& where);
  value chain(const node& part, const scope& where);
  value conditional(const node& part, const scope& where);
  value unevaluated(const node& part, const scope& where);
  value part_of(const value& whole, std::size_t position);
  [[noreturn]] void too_deep() const;

  int depth_ = 0;
  const visit* innermost_ = nullptr;
  std::forward_list<scope> scopes_;
  std::vector<expression> expressions_;
};

}  // namespace faust::classad
