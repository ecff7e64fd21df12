#include "plan/builder/totals.h"

#include "plan/steps/compute.h"

namespace headrace {

TotalsBuilder::TotalsBuilder(const PlanBuilder& builder, cxl::Statements earlier)
    : arguments(std::move(earlier)), builder_(builder) {
  for (const cxl::Statement& each : arguments) {
    if (each.action == cxl::Statement::Action::Assign) assigned_.emplace(each.expr, each.target);
  }
}

Field TotalsBuilder::argument(const cxl::ExprPtr& value) {
  const ColumnCatalog& columns = builder_.plan().columns;
  if (value->op == cxl::Op::Column) return columns[value->column];
  const auto [known, is_new] = assigned_.try_emplace(value);
  if (is_new) {
    known->second = builder_.new_column("$" + cxl::to_text(*value, columns), value->type).id;
    arguments.push_back(assignment(columns[known->second], value));
  }
  return columns[known->second];
}

void TotalsBuilder::add(const cxl::AggregateCall& call) {
  std::vector<Field> args;
  for (const cxl::ExprPtr& arg : call.args) {
    const bool needs_float =
        call.function == cxl::AggregateFunction::Median && arg->type.kind == Kind::Any;
    args.push_back(argument(needs_float ? cxl::convert(arg, Kind::Float) : arg));
  }
  add(call.function, std::move(args), call.result, call.span);
}

void TotalsBuilder::add(cxl::AggregateFunction function, std::vector<Field> args, Field result,
                        Span span) {
  totals.push_back({function, std::move(args), std::move(result),
                    builder_.new_column("$state", {Kind::String}).id, std::move(span)});
}

}  // namespace headrace
