// The checker's records of assigned columns, and of how large expressions have grown.
#include "cxl/checker/checker.h"

#include <algorithm>

#include "cxl/checker/typing.h"
#include "cxl/limits.h"

namespace headrace::cxl {
namespace {

const Expr* find_read(const Expr& expr, const ColumnSet& columns) {
  if (expr.op == Op::Column && columns.contains(expr.column)) return &expr;
  for (const ExprPtr& arg : expr.args) {
    if (const Expr* found = find_read(*arg, columns)) return found;
  }
  return nullptr;
}

}  // namespace

void fail_too_large(const Span& span) {
  Diagnostic::error("E202", "this expression is too large")
      .at(span)
      .note(formatted("the limit is {} levels and {}; each arm of a `match` is a level, and module "
                      "functions count in full wherever they are called",
                      kMaxDepth, counted(kMaxOperations, "operation")))
      .help("compute a part of it in an earlier statement or node")
      .raise();
}

Checker::Checker(const Scope& scope, std::span<const syntax::Use> uses, Lifted lifted,
                 std::string_view combine_code)
    : scope_(scope),
      lifted_(lifted),
      names_(scope, combine_code),
      modules_(scope.rules_path, scope.modules_read),
      pipeline_(modules_.importing(uses)),
      frame_{&pipeline_, {}} {}

ExprPtr Checker::expression(const syntax::NodePtr& node) {
  steps_ = 0;
  return check(node);
}

ExprPtr Checker::condition(const syntax::NodePtr& node, std::string_view user) {
  return require(expression(node), Kind::Bool, user);
}

Statement Checker::assign(const std::string& name, const ExprPtr& value) {
  const ColumnId target = scope_.columns.add(name, value->type).id;
  if (find_beyond_row(*value) == nullptr) {
    definitions_[target] = try_inline(value);
  } else {
    beyond_row_.insert(target);
  }
  return {.expr = value, .target = target, .field = name};
}

ExprPtr Checker::reader(const Statement& assignment) const {
  // A literal stays one, so that it is still exact beside a decimal and never fills a column.
  if (assignment.expr->op == Op::Literal) return assignment.expr;
  return column(scope_.columns[assignment.target]);
}

const Expr* Checker::find_beyond_row(const Expr& expr) const {
  ColumnSet beyond;
  for (const ColumnId id : columns_read(expr)) {
    if (beyond_row_.contains(id)) beyond.insert(id);
  }
  return find_read(expr, beyond);
}

ExprPtr Checker::for_group(const ExprPtr& value, const ColumnSet& keys) {
  ExprPtr whole = inlined(value);
  ColumnSet ungrouped;
  for (const ColumnId id : columns_read(*whole)) {
    if (!keys.contains(id) && !beyond_row_.contains(id)) ungrouped.insert(id);
  }
  const Expr* loose = find_read(*whole, ungrouped);
  if (loose == nullptr) return whole;
  const std::string name = printable(written_text(*loose));
  Diagnostic::error("E200", formatted("`{}` has no single value for a group", name))
      .at(loose->span)
      .help(formatted("group by it, or put it in a call such as `sum({0})` or `first({0})`", name))
      .raise();
}

ExprPtr Checker::inlined(const ExprPtr& expr) {
  ExprPtr whole = try_inline(expr);
  if (!whole) fail_too_large(expr->span);
  return whole;
}

ExprPtr Checker::try_inline(const ExprPtr& expr) {
  bool complete = true;
  ExprPtr whole = substitute(expr, [&](ColumnId id) -> ExprPtr {
    const auto found = definitions_.find(id);
    if (found == definitions_.end()) return nullptr;
    complete &= found->second != nullptr;
    return found->second;
  });
  return complete && fits(whole) ? whole : nullptr;
}

// Expressions share parts, so that one may be far larger than the work that made it. Each part is
// measured once.
Checker::Extent Checker::measure(const ExprPtr& expr) {
  if (expr->args.empty()) return {};
  if (const auto known = extents_.find(expr); known != extents_.end()) return known->second;
  Extent extent;
  for (const ExprPtr& arg : expr->args) {
    const Extent inner = measure(arg);
    extent.depth = std::max(extent.depth, inner.depth + 1);
    extent.operations += inner.operations;
  }
  return extents_[expr] = extent;
}

bool Checker::fits(const ExprPtr& expr) {
  const Extent extent = measure(expr);
  return extent.depth <= kMaxDepth && extent.operations <= kMaxOperations;
}

}  // namespace headrace::cxl
