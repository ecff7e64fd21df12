#include "cxl/statement.h"

#include <algorithm>

namespace headrace::cxl {

using Action = Statement::Action;

bool can_fail(const Statement& statement) {
  switch (statement.action) {
    case Action::Require:
    case Action::Expand: return true;
    case Action::Trace: return false;
    default: return can_fail(*statement.expr);
  }
}

bool logs(const Statement& statement) {
  if (statement.action == Action::Trace) return statement.occasion == Statement::Occasion::EachRow;
  return logs(*statement.expr) ||
         std::ranges::any_of(statement.body, [](const Statement& inner) { return logs(inner); });
}

ColumnSet columns_read(const Statement& statement) {
  ColumnSet columns = columns_read(*statement.expr);
  if (statement.guard) columns.insert(columns_read(*statement.guard));
  if (statement.action != Action::Expand) return columns;
  for (const Statement& inner : statement.body) columns.insert(columns_read(inner));
  for (const ColumnId id : columns_written(statement)) columns.erase(id);
  return columns;
}

ColumnSet columns_written(const Statement& statement) {
  if (statement.action != Action::Assign && statement.action != Action::Expand) return {};
  ColumnSet columns{statement.target};
  for (const Statement& inner : statement.body) columns.insert(columns_written(inner));
  return columns;
}

}  // namespace headrace::cxl
