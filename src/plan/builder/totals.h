#pragma once

#include <unordered_map>

#include "plan/builder/plan_builder.h"
#include "plan/steps/aggregate.h"

namespace headrace {

/// Turns aggregate calls into totals over plain columns, for an Aggregate or a Window.
class TotalsBuilder {
 public:
  /// `earlier` runs on each row first. What it assigns is not computed again.
  explicit TotalsBuilder(const PlanBuilder& builder, cxl::Statements earlier = {});

  /// The column that holds `value`.
  Field argument(const cxl::ExprPtr& value);
  void add(const cxl::AggregateCall& call);
  void add(cxl::AggregateFunction function, std::vector<Field> args, Field result, Span span = {});

  cxl::Statements arguments;  ///< To run before the totals.
  std::vector<Total> totals;

 private:
  /// The hash and the equality of expressions that compute the same.
  struct Same {
    std::size_t operator()(const cxl::ExprPtr& a) const { return cxl::hash_expression(*a); }
    bool operator()(const cxl::ExprPtr& a, const cxl::ExprPtr& b) const {
      return cxl::same_expression(*a, *b);
    }
  };

  const PlanBuilder& builder_;
  std::unordered_map<cxl::ExprPtr, ColumnId, Same, Same> assigned_;
};

}  // namespace headrace
