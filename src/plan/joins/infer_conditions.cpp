// A row can match only if its key passes the conditions that the other side's key has passed, and
// those that the join has on its side alone. Both become filters, which travel to the read.
#include <algorithm>

#include "base/strings.h"
#include "plan/joins/rules.h"
#include "plan/lineage.h"
#include "plan/rewrite/filter_move.h"
#include "plan/rewrite/rules.h"
#include "plan/schedule.h"
#include "plan/steps/all.h"

namespace headrace {
namespace {

/// The conditions on that column alone that the step's rows have passed, unless it is null in them.
/// They are given as conditions on `subject`.
std::vector<cxl::ExprPtr> known_conditions(const Plan& plan, Traced column,
                                           const cxl::ExprPtr& subject) {
  std::vector<cxl::ExprPtr> known;
  const auto add = [&](const cxl::ExprPtr& test, const cxl::ExprPtr& tested) {
    if (!tested || tested->op != cxl::Op::Column || cxl::can_fail(*test) || cxl::logs(*test) ||
        cxl::columns_read(*test) != ColumnSet{tested->column} || can_split_a_group(plan, *test)) {
      return;
    }
    known.push_back(cxl::substitute(
        test, [&](ColumnId id) { return id == tested->column ? subject : nullptr; }));
  };
  for (std::optional<Traced> at = std::move(column); at && at->expr->op == cxl::Op::Column;
       at = trace_back(plan, *at)) {
    const Step& step = plan.steps[at->step];
    if (step.as<Merge>() != nullptr) break;
    if (const Read* read = step.as<Read>()) {
      for (const cxl::ExprPtr& filter : read->filters) add(filter, at->expr);
    } else if (const Compute* compute = step.as<Compute>()) {
      cxl::ExprPtr tested = at->expr;
      for (auto each = compute->statements.rbegin(); tested && each != compute->statements.rend();
           ++each) {
        if (each->action == cxl::Statement::Action::Filter) add(each->expr, tested);
        tested = before({&*each, 1}, tested);
      }
    }
  }
  return known;
}

/// What the equalities imply for one input, in its own columns, beyond what is known of it.
std::vector<cxl::ExprPtr> implied_conditions(const Plan& plan, const Step& step,
                                             std::size_t input) {
  const Join& join = *step.as<Join>();
  std::vector<cxl::ExprPtr> implied;
  for (const JoinCondition& key : join.conditions) {
    if (!key.is_plain_equality()) continue;
    const cxl::ExprPtr operands[] = {join.on_build_input(key.build, plan.columns), key.driver};
    const cxl::ExprPtr& own = operands[input];
    const cxl::ExprPtr& other = operands[1 - input];
    // A function may see a width, a scale or a zone that equality does not.
    if (own->op != cxl::Op::Column || other->op != cxl::Op::Column ||
        own->type.with_nulls(false) != other->type.with_nulls(false)) {
      continue;
    }
    std::vector<cxl::ExprPtr> known = known_conditions(plan, {step.inputs[input], own}, own);
    for (const cxl::ExprPtr& test : known_conditions(plan, {step.inputs[1 - input], other}, own)) {
      const auto is_same = [&](const cxl::ExprPtr& each) {
        return cxl::same_expression(*each, *test);
      };
      if (std::ranges::any_of(known, is_same)) continue;
      known.push_back(test);
      implied.push_back(test);
    }
  }
  return implied;
}

std::vector<cxl::ExprPtr> one_sided_conditions(const Plan& plan, const Join& join,
                                               std::size_t input) {
  using enum JoinCondition::Role;
  std::vector<cxl::ExprPtr> tests;
  for (const JoinCondition& condition : join.conditions) {
    if (condition.role != (input == Join::kBuild ? BuildOnly : DriverOnly) ||
        cxl::logs(*condition.test))
      continue;
    tests.push_back(input == Join::kBuild ? join.on_build_input(condition.test, plan.columns)
                                          : condition.test);
  }
  return tests;
}

void note_declined(Plan& plan, StepId id, std::size_t input, const cxl::Expr& test) {
  const Step& step = plan.steps[id];
  plan.rewrites.push_back(
      {"infer_conditions", step.node, false,
       formatted("{} is not filtered by `{}`: {}", quoted_node(plan, step.inputs[input]),
                 cxl::to_text(test, plan.columns),
                 step.as<Join>()->can_fail() ? "the join's condition can fail"
                                             : "its rows that match nothing count too")});
}

/// Returns whether it has added any.
bool add_inferred_filters(Plan& plan, bool is_first_round) {
  bool has_added = false;
  for (const StepId id : live_steps(plan)) {
    const Join* const join = plan.steps[id].as<Join>();
    for (std::size_t input = 0; join != nullptr && input < 2; ++input) {
      std::vector<cxl::ExprPtr> tests = implied_conditions(plan, plan.steps[id], input);
      if (!join->ignores_unpaired(input)) {
        if (is_first_round && !tests.empty()) note_declined(plan, id, input, *tests.front());
        continue;
      }
      if (is_first_round) tests.append_range(one_sided_conditions(plan, *join, input));
      if (tests.empty()) continue;
      const NodeId node = plan.steps[id].node;
      const StepId from = plan.steps[id].inputs[input];
      Compute filters;
      for (const cxl::ExprPtr& test : tests) {
        filters.statements.push_back(filter(test));
        plan.rewrites.push_back(
            {"infer_conditions", node, true,
             formatted("{} is filtered by `{}`, as no other row can match", quoted_node(plan, from),
                       cxl::to_text(*test, plan.columns))});
      }
      const StepId filtered = add_step(plan, node, {from}, std::move(filters));
      plan.steps[id].inputs[input] = filtered;
      has_added = true;
    }
  }
  return has_added;
}

}  // namespace

void infer_conditions(Plan& plan) {
  // Each round takes a condition back across one more join.
  constexpr int kRounds = 4;
  for (int round = 0; round < kRounds && add_inferred_filters(plan, round == 0); ++round)
    push_added_filters(plan);
}

}  // namespace headrace
