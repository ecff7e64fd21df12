#include "plan/steps/join.h"

#include <algorithm>

namespace headrace {

bool JoinCondition::is_guarded_key() const {
  return is_key() && (cxl::can_fail(*driver) || cxl::can_fail(*build));
}

bool JoinCondition::tests_pairs() const {
  // The index orders values of any kind, where `<` compares only some.
  const bool orders_any = role == Role::Bound && is_boxed(driver->type.kind);
  return role == Role::Residual || is_guarded_key() || orders_any;
}

ColumnSet DriverLabel::columns() const {
  ColumnSet read;
  for (const Key& key : keys) read.insert(cxl::columns_read(*key.value));
  if (origin) read.insert(*origin);
  return read;
}

std::optional<ColumnId> Join::build_input(ColumnId output) const {
  const auto column = std::ranges::find(build_columns, output, &BuildColumn::output);
  return column == build_columns.end() ? std::nullopt : std::optional(column->input);
}

cxl::ExprPtr Join::on_build_input(const cxl::ExprPtr& expr, const ColumnCatalog& columns) const {
  return cxl::substitute(expr, [&](ColumnId id) {
    const std::optional<ColumnId> input = build_input(id);
    return input ? cxl::column(columns[*input]) : nullptr;
  });
}

bool Join::ignores_unpaired(std::size_t input) const {
  if (can_fail()) return false;
  if (input == kBuild) return !keeps_unpaired_build(kind);
  return !keeps_unpaired_driver(kind) && !rules.requires_match;
}

ColumnSet Join::build_outputs() const {
  ColumnSet outputs;
  for (const BuildColumn& column : build_columns) outputs.insert(column.output);
  return outputs;
}

bool Join::can_fail() const {
  return std::ranges::any_of(conditions, [](const JoinCondition& condition) {
    return condition.tests_pairs() && cxl::can_fail(*condition.test);
  });
}

}  // namespace headrace
