#include "plan/steps/aggregate.h"

#include <algorithm>

namespace headrace {

using cxl::AggregateFunction;

bool Total::can_fail() const {
  if (part != Part::Whole) return part == Part::Late && whole->can_fail();
  const Kind kind = args.empty() ? Kind::Null : args.front().type.kind;
  switch (function) {
    case AggregateFunction::Sum: return kind != Kind::Float && kind != Kind::Null;
    case AggregateFunction::Avg:
    case AggregateFunction::WeightedAvg:
    case AggregateFunction::Quantile: return kind == Kind::Decimal || kind == Kind::Any;
    case AggregateFunction::Stddev:
    case AggregateFunction::Variance: return kind == Kind::Any;
    default: return false;
  }
}

bool Total::keeps_values() const {
  return function == AggregateFunction::Collect || function == AggregateFunction::CountDistinct ||
         function == AggregateFunction::Quantile;
}

bool Total::needs_positions() const {
  if (is_constant || part == Part::Late) return false;
  if (function == AggregateFunction::Min || function == AggregateFunction::Max) {
    // In these kinds, values that tie can be told apart.
    const Kind kind = args.front().type.kind;
    return kind == Kind::Float || kind == Kind::Decimal || is_boxed(kind);
  }
  return cxl::follows_sequence(function);
}

ColumnSet Window::Framed::inputs() const {
  ColumnSet ids(column_ids(args));
  if (key) ids.insert(key->column);
  for (const std::optional<Field>& field : {start, end}) {
    if (field) ids.insert(field->id);
  }
  return ids;
}

bool Aggregate::keeps_values() const { return std::ranges::any_of(totals, &Total::keeps_values); }

bool Aggregate::can_fail() const { return std::ranges::any_of(totals, &Total::can_fail); }

ColumnSet Aggregate::inputs() const {
  ColumnSet ids(key_ids());
  for (const Total& total : totals) {
    for (const Field& arg : total.args) ids.insert(arg.id);
  }
  return ids;
}

}  // namespace headrace
