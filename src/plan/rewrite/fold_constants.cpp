// An expression that reads no column is computed once, here. One that fails is left as it is, to
// fail only the rows that reach it.
#include <algorithm>
#include <map>

#include "cxl/evaluate.h"
#include "plan/rewrite/rules.h"
#include "plan/schedule.h"
#include "plan/steps/compute.h"

namespace headrace {
namespace {

using cxl::ExprPtr;
using cxl::Op;

bool is_literal(const ExprPtr& expr) { return expr->op == Op::Literal; }

class Folder {
 public:
  explicit Folder(const ColumnCatalog& columns) : columns_(columns) {}

  void fold(cxl::Statements& statements) {
    for (cxl::Statement& statement : statements) {
      statement.expr = fold(statement.expr);
      if (statement.guard) statement.guard = fold(statement.guard);
      fold(statement.body);
      if (statement.action == cxl::Statement::Action::Assign && is_literal(statement.expr)) {
        constants_[statement.target] = statement.expr;
      }
    }
  }

  /// The last one that an author would recognise as folded.
  const std::string& example() const { return example_; }

 private:
  ExprPtr fold(const ExprPtr& expr) {
    if (expr->op == Op::Column) {
      const auto known = constants_.find(expr->column);
      return known == constants_.end() ? expr : known->second;
    }
    if (expr->op == Op::Literal) return expr;
    cxl::Expr folded = *expr;
    for (ExprPtr& arg : folded.args) arg = fold(arg);
    if (expr->op != Op::Closure && std::ranges::all_of(folded.args, is_literal) &&
        !cxl::logs(folded)) {
      RowFailures failures;
      const Column result = cxl::evaluate(folded, Batch(1), failures);
      if (failures.empty()) {
        if (expr->op != Op::Convert && expr->op != Op::Negate)
          example_ = cxl::to_text(*expr, columns_);
        folded = {.type = expr->type, .span = expr->span, .literal = result.value(0)};
      }
    }
    return folded.op == expr->op && folded.args == expr->args
               ? expr
               : std::make_shared<const cxl::Expr>(std::move(folded));
  }

  const ColumnCatalog& columns_;
  std::map<ColumnId, ExprPtr> constants_;
  std::string example_;
};

}  // namespace

void fold_constants(Plan& plan) {
  for (const StepId id : live_steps(plan)) {
    Compute* compute = plan.steps[id].as<Compute>();
    if (compute == nullptr) continue;
    Folder folder(plan.columns);
    folder.fold(compute->statements);
    if (folder.example().empty()) continue;
    plan.rewrites.push_back({"fold_constants", plan.steps[id].node, true,
                             formatted("constants such as `{}` are computed once, not for each row",
                                       printable(folder.example(), 60))});
  }
}

}  // namespace headrace
