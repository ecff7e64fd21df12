#include "plan/planner.h"

#include "plan/bind/bind_graph.h"
#include "plan/bind/source/source_columns.h"
#include "plan/finish.h"
#include "plan/lineage.h"
#include "plan/narrow.h"
#include "plan/rewrite/rules.h"
#include "plan/rewrite/skip_files.h"
#include "plan/sample.h"
#include "plan/schedule.h"

namespace headrace {

Plan make_plan(const Graph& graph, const PlanOptions& options) {
  Plan plan = bind_graph(graph, options);
  finish_plan(plan, options.rewrite);
  return plan;
}

void finish_plan(Plan& plan, bool rewrite) {
  plan.rewritten = rewrite;
  prepare_sample(plan);
  mark_operands(plan);
  if (rewrite) {
    fold_constants(plan);
    push_filters(plan);
    skip_files(plan);
    share_expressions(plan);
    keep_top_rows(plan);
    stop_read_at_limit(plan);
  } else {
    unfuse_nodes(plan);
  }
  schedule_steps(plan);
  narrow_columns(plan, !rewrite);
  refuse_lacking_types(plan);
  if (rewrite) note_built_in_rewrites(plan);
}

}  // namespace headrace
