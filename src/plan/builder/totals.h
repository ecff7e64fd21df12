// From aggregate calls to totals over plain columns, for Aggregates, windows and Cull rules.
#pragma once

#include "plan/bind/binder.h"
#include "plan/steps/aggregate.h"

namespace headrace {

/// The column that holds `arg`, assigned in `before` unless it is there already.
Field argument_column(const Binder& binder, const cxl::ExprPtr& arg, cxl::Statements& before);

Total make_total(const Binder& binder, const cxl::AggregateCall& call, cxl::Statements& before);
Total total_of(const Binder& binder, cxl::AggregateFunction function, std::vector<Field> args,
               Field result);

/// A column for saved partial states.
ColumnId state_column(const Binder& binder);

}  // namespace headrace
