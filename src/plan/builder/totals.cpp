#include "plan/builder/totals.h"

#include "plan/steps/compute.h"

namespace headrace {

Field argument_column(const Binder& binder, const cxl::ExprPtr& arg, cxl::Statements& before) {
  const ColumnCatalog& columns = binder.plan().columns;
  if (arg->op == cxl::Op::Column) return columns[arg->column];
  for (const cxl::Statement& earlier : before) {
    if (earlier.action == cxl::Statement::Action::Assign &&
        cxl::same_expression(*earlier.expr, *arg)) {
      return columns[earlier.target];
    }
  }
  const Field& field = binder.new_column("$" + cxl::to_text(*arg, columns), arg->type);
  before.push_back(assignment(field, arg));
  return field;
}

Total make_total(const Binder& binder, const cxl::AggregateCall& call, cxl::Statements& before) {
  Total total{call.function, {}, call.result, state_column(binder), call.span};
  for (cxl::ExprPtr arg : call.args) {
    if (call.function == cxl::AggregateFunction::Median && arg->type.kind == Kind::Any) {
      arg = cxl::convert(arg, Kind::Float);
    }
    total.args.push_back(argument_column(binder, arg, before));
  }
  return total;
}

Total total_of(const Binder& binder, cxl::AggregateFunction function, std::vector<Field> args,
               Field result) {
  return {function, std::move(args), std::move(result), state_column(binder)};
}

ColumnId state_column(const Binder& binder) {
  return binder.new_column("$state", {Kind::String}).id;
}

}  // namespace headrace
