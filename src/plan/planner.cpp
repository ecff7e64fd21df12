#include "plan/planner.h"

#include "plan/bind/bind_graph.h"
#include "plan/narrow.h"
#include "plan/schedule.h"

namespace headrace {

Plan make_plan(const Graph& graph, const PlanOptions& options) {
  Plan plan = bind_graph(graph, options);
  schedule_steps(plan);
  narrow_columns(plan, !options.rewrite);
  return plan;
}

}  // namespace headrace
