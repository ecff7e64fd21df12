#include "api/expr/inner_windows.h"

#include <algorithm>

#include "api/expr/lowering.h"

namespace headrace::api {

std::vector<Term> InnerWindows::taken_from(const std::vector<NamedExpr>& columns) {
  outputs_ = columns;
  std::vector<Term> outer;
  outer.reserve(columns.size());
  for (const auto& [name, expr] : columns) outer.emplace_back(taken_from(expr).alias(name));
  return outer;
}

Expr InnerWindows::rewritten(const Expr& expr, const ExprNode* over, bool is_inner) {
  const ExprNode& node = expr.node();
  const bool is_over = node.function == "over";
  // Lowering refuses one `over` inside another.
  if (is_over && over != nullptr) return expr;
  if (is_inner && (is_over || spans_rows(node.function))) return as_column(expr, over);
  // A total of a total is over one value, and not over one for each row.
  is_inner = is_inner || (spans_rows(node.function) && !node.arguments.empty() &&
                          level_of(node.arguments.front(), place_) == Level::Row);
  const std::size_t taken = terms_.size();
  std::vector<Expr> arguments;
  arguments.reserve(node.arguments.size());
  for (const Expr& argument : node.arguments)
    arguments.push_back(rewritten(argument, is_over ? &node : over, is_inner));
  return terms_.size() == taken ? expr : Expr(node.function, std::move(arguments), node.detail);
}

Expr InnerWindows::as_column(const Expr& expr, const ExprNode* over) {
  std::string name;
  while (name.empty() || input_.find(name) != nullptr ||
         std::ranges::contains(outputs_, name, &NamedExpr::name))
    name = formatted("_inner_window_{}", ++last_number_);
  terms_.emplace_back((over != nullptr ? Expr("over", {expr}, over->detail) : expr).alias(name));
  return col(names_.emplace_back(std::move(name)));
}

}  // namespace headrace::api
