#include "plan/planner.h"

#include "plan/bind/bind_graph.h"
#include "plan/narrow.h"
#include "plan/rewrite/rules.h"
#include "plan/schedule.h"

namespace headrace {

Plan make_plan(const Graph& graph, const PlanOptions& options) {
  Plan plan = bind_graph(graph, options);
  if (options.rewrite) {
    fold_constants(plan);
    push_filters(plan);
    share_expressions(plan);
    keep_top_rows(plan);
    stop_read_at_limit(plan);
  } else {
    unfuse_nodes(plan);
  }
  schedule_steps(plan);
  narrow_columns(plan, !options.rewrite);
  if (options.rewrite) note_built_in_rewrites(plan);
  return plan;
}

}  // namespace headrace
