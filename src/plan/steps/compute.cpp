#include "plan/steps/compute.h"

#include <algorithm>

#include "base/strings.h"

namespace headrace {
namespace {

using Action = cxl::Statement::Action;

/// Works backwards: `live` turns from the columns wanted after the statements to those needed
/// before.
void narrow_statements(cxl::Statements& statements, ColumnSet& live, bool keep_failures) {
  cxl::Statements kept;
  for (auto statement = statements.rbegin(); statement != statements.rend(); ++statement) {
    if (statement->action == Action::Assign && !live.contains(statement->target) &&
        !(keep_failures && cxl::can_fail(*statement)) && !cxl::logs(*statement)) {
      continue;
    }
    if (statement->action == Action::Expand)
      narrow_statements(statement->body, live, keep_failures);
    live.insert(cxl::columns_read(*statement));
    for (const ColumnId written : cxl::columns_written(*statement)) live.erase(written);
    if (statement->action == Action::Expand) live.erase(statement->target);
    kept.push_back(std::move(*statement));
  }
  std::ranges::reverse(kept);
  statements = std::move(kept);
}

}  // namespace

std::string Compute::describe(const ColumnCatalog& columns) const {
  std::vector<std::string> texts;
  texts.reserve(statements.size());
  for (const cxl::Statement& statement : statements)
    texts.push_back(cxl::to_text(statement, columns));
  return join(texts, "; ");
}

std::vector<ColumnSet> Compute::narrow(const ColumnSet& wanted, bool keep_failures) {
  ColumnSet live = wanted;
  narrow_statements(statements, live, keep_failures);
  return {live};
}

bool Compute::can_fail() const {
  return std::ranges::any_of(statements, [](const auto& each) { return cxl::can_fail(each); });
}

cxl::Statement assignment(const Field& target, cxl::ExprPtr value) {
  return {.action = Action::Assign, .expr = std::move(value), .target = target.id};
}

cxl::Statement filter(cxl::ExprPtr condition) {
  return {.action = Action::Filter, .expr = std::move(condition)};
}

}  // namespace headrace
