// The rewrites for joins. They keep the promises of `rewrite/rules.h`, and most go by estimates.
#pragma once

#include <optional>
#include <string>

#include "plan/plan.h"
#include "plan/steps/join.h"

namespace headrace {

/// Whether the plan has a join, and its rules apply. They do not to a sample, whose meaning depends
/// on which side drives, nor where rows fail in groups.
bool may_plan_joins(const Plan& plan);

// Before scheduling, in this sequence. Filters are pushed after the first.

void read_twice(Plan& plan);
void infer_conditions(Plan& plan);
void total_ahead_of_joins(Plan& plan);
void carry_dependent_keys(Plan& plan);
void reorder_joins(Plan& plan);
void reduce_join_inputs(Plan& plan);
void merge_sorted_inputs(Plan& plan);

/// For a finished plan: fills `Read::key_filters`.
void pass_key_filters(Plan& plan);

// What they share.

/// No rule changes a plan to gain less than this many rows' work.
inline constexpr double kRowsWorthPlanning = 20'000;

/// The order in which both inputs of a Join's step come, if that starts with all its equalities.
/// Otherwise none. It needs the steps' properties.
std::vector<Join::MergeKey> common_order(const Plan& plan, const Step& step);

/// Whether it only filters rows and adds columns, and nobody can tell which rows reach it.
bool is_transparent(const Step& step);

/// A new step, which belongs to `node`. It ends all references to steps.
template <class Kind>
StepId add_step(Plan& plan, NodeId node, std::vector<StepId> inputs, Kind operation) {
  plan.steps.push_back({node, std::move(inputs), std::make_shared<Kind>(std::move(operation))});
  return plan.steps.size() - 1;
}

/// An inner join of all matches, without conditions.
Join new_join(Plan& plan);
/// `driver op build`, for operands of one kind.
JoinCondition new_key(const Plan& plan, cxl::Op op, cxl::ExprPtr driver, cxl::ExprPtr build);

/// The node whose rows the step gives, in backticks.
std::string quoted_node(const Plan& plan, StepId step);

}  // namespace headrace
