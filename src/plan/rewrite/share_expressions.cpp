// An expression that a step computes more than once gets a column of its own. It is computed where
// it is first needed for every row, so never outside its guard.
#include <unordered_map>

#include "column/print.h"
#include "cxl/operators.h"
#include "plan/rewrite/rules.h"
#include "plan/schedule.h"
#include "plan/steps/compute.h"

namespace headrace {
namespace {

using Action = cxl::Statement::Action;
using cxl::ExprPtr;
using cxl::Op;

bool guards_later_arguments(Op op) {
  return op == Op::And || op == Op::Or || op == Op::Coalesce || op == Op::If;
}

/// The later arguments of a `match` or a comprehension read a column that exists only inside it.
std::size_t open_arguments(const cxl::Expr& expr) {
  return cxl::binds_column(expr.op) ? 1 : expr.args.size();
}

/// A Trace swallows failures.
bool takes_part(const cxl::Statement& statement) { return statement.action != Action::Trace; }

class Sharer {
 public:
  Sharer(Plan& plan, NodeId node) : plan_(plan), node_(node) {}

  cxl::Statements share(cxl::Statements statements) {
    for (const cxl::Statement& statement : statements) {
      if (takes_part(statement)) count(statement.expr);
    }
    for (cxl::Statement& statement : statements) {
      if (takes_part(statement)) {
        current_ = &statement;
        may_have_failed_ = false;
        statement.expr = rewrite(statement.expr, false);
      }
      result_.push_back(std::move(statement));
    }
    return std::move(result_);
  }

 private:
  struct Shared {
    ExprPtr first;
    std::size_t uses_left = 0;
    ExprPtr column;
  };

  static bool is_candidate(const cxl::Expr& expr) {
    return !expr.args.empty() && expr.op != Op::Closure;
  }

  static std::size_t hash_of(const cxl::Expr& expr) {
    std::size_t hash =
        (static_cast<std::size_t>(expr.column) << 8) + static_cast<std::size_t>(expr.op);
    if (expr.op == Op::Literal) hash ^= std::hash<std::string>()(to_text(expr.literal));
    for (const ExprPtr& arg : expr.args) hash = (hash * 1'000'003) + hash_of(*arg);
    return hash;
  }

  Shared& entry(const ExprPtr& expr) {
    const std::size_t hash = hash_of(*expr);
    for (auto [each, end] = entries_.equal_range(hash); each != end; ++each) {
      if (cxl::same_expression(*each->second.first, *expr)) return each->second;
    }
    return entries_.emplace(hash, Shared{expr})->second;
  }

  /// The parts of a repeated expression count once, as they are shared along with it.
  void count(const ExprPtr& expr) {
    if (!is_candidate(*expr) || ++entry(expr).uses_left > 1) return;
    for (std::size_t i = 0; i < open_arguments(*expr); ++i) count(expr->args[i]);
  }

  ExprPtr rewrite(const ExprPtr& expr, bool guarded) {
    if (!is_candidate(*expr)) return expr;
    Shared& shared = entry(expr);
    if (shared.column) return shared.column;

    const bool is_used_again = shared.uses_left > 1;
    if (is_used_again) --shared.uses_left;
    const bool failure_came_first = may_have_failed_;
    cxl::Expr rewritten = *expr;
    for (std::size_t i = 0; i < open_arguments(*expr); ++i) {
      rewritten.args[i] =
          rewrite(expr->args[i], guarded || (i > 0 && guards_later_arguments(expr->op)));
    }
    ExprPtr value = std::make_shared<const cxl::Expr>(std::move(rewritten));
    const bool can_fail = cxl::can_fail(*value);
    // A row reports its first failure, so no failure may overtake another.
    if (!is_used_again || guarded || (can_fail && failure_came_first)) {
      may_have_failed_ = may_have_failed_ || can_fail;
      return value;
    }
    may_have_failed_ = failure_came_first;
    shared.column = hoist(*expr, std::move(value));
    return shared.column;
  }

  ExprPtr hoist(const cxl::Expr& written, ExprPtr value) {
    const std::string text = printable(cxl::to_text(written, plan_.columns), 60);
    const Field& field = plan_.columns.add(formatted("({})", text), written.type);
    cxl::Statement& assign = result_.emplace_back(assignment(field, std::move(value)));
    assign.field = current_->field;
    assign.route = current_->route;
    assign.category = current_->category;
    if (written.op != Op::Convert) {
      plan_.rewrites.push_back(
          {"share_expressions", node_, true, formatted("`{}` is computed once", text)});
    }
    return std::make_shared<const cxl::Expr>(
        cxl::Expr{.op = Op::Column, .type = field.type, .span = written.span, .column = field.id});
  }

  Plan& plan_;
  NodeId node_;
  std::unordered_multimap<std::size_t, Shared> entries_;
  cxl::Statements result_;
  const cxl::Statement* current_ = nullptr;
  /// Whether what is left of the current statement, so far, can fail.
  bool may_have_failed_ = false;
};

}  // namespace

void share_expressions(Plan& plan) {
  for (const StepId id : live_steps(plan)) {
    if (Compute* compute = plan.steps[id].as<Compute>()) {
      compute->statements = Sharer(plan, plan.steps[id].node).share(std::move(compute->statements));
    }
  }
}

}  // namespace headrace
