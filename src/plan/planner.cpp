#include "plan/planner.h"

#include <cstdlib>
#include <utility>

#include "plan/bind/bind_graph.h"
#include "plan/bind/source/source.h"
#include "plan/estimate/estimator.h"
#include "plan/joins/rules.h"
#include "plan/lineage.h"
#include "plan/properties.h"
#include "plan/rewrite/rules.h"
#include "plan/sample.h"
#include "plan/schedule.h"
#include "plan/steps/write.h"

namespace headrace {

Plan make_plan(const Graph& graph, const PlanOptions& options) {
  Plan plan = bind_graph(graph, options, /*will_write=*/true);
  finish_plan(plan, options.rewrite);
  return plan;
}

std::vector<StepId> analyse_steps(Plan& plan) {
  plan.schedule = live_steps(plan);
  narrow_columns(plan, /*as_written=*/false);
  derive_properties(plan);
  return std::exchange(plan.schedule, {});
}

void finish_plan(Plan& plan, bool rewrite) {
  static const bool verifies = std::getenv("HEADRACE_VERIFY_PLANS") != nullptr;
  const auto apply = [&](void (*pass)(Plan&), std::string_view name) {
    pass(plan);
    if (verifies) verify_plan(plan, name);
  };
  plan.rewritten = rewrite;
  prepare_sample(plan);
  apply(mark_operands, "binding");
  if (rewrite) {
    apply(fold_constants, "fold_constants");
    const bool plans_joins = may_plan_joins(plan);
    if (plans_joins) apply(read_twice, "read_twice");
    apply(push_filters, "push_filters");
    if (plans_joins) apply(infer_conditions, "infer_conditions");
    apply(skip_files, "skip_files");
    if (plans_joins) {
      apply(total_ahead_of_joins, "total_ahead_of_joins");
      apply(carry_dependent_keys, "carry_dependent_keys");
      apply(reorder_joins, "reorder_joins");
      apply(reduce_join_inputs, "reduce_join_inputs");
      apply(merge_sorted_inputs, "merge_sorted_inputs");
    }
    apply(aggregate_by_runs, "aggregate_by_runs");
    apply(drop_restoring_sorts, "drop_restoring_sorts");
    apply(share_expressions, "share_expressions");
    apply(keep_top_rows, "keep_top_rows");
    apply(stop_read_at_limit, "stop_read_at_limit");
  } else {
    apply(unfuse_nodes, "unfuse_nodes");
  }
  schedule_steps(plan);
  narrow_columns(plan, !rewrite);
  derive_properties(plan);
  refuse_lacking_types(plan);
  write_queries(plan);
  if (!rewrite) return;
  if (may_plan_joins(plan)) {
    estimate_held_rows(plan);
    pass_key_filters(plan);
  }
  note_built_in_rewrites(plan);
}

void replace_sinks(Plan& plan, Demand demand, std::vector<StepId> inputs) {
  NodeId sink = 0;
  for (NodeId id = 0; id < plan.nodes.size(); ++id) {
    if (plan.nodes[id].kind != NodeKind::Sink) continue;
    plan.nodes[id].ports.front().step = plan.steps.size();
    sink = id;
  }
  plan.steps.push_back({sink, std::move(inputs), std::make_shared<Demand>(std::move(demand))});
}

}  // namespace headrace
