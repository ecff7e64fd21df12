#include "exec/operators.h"

#include "exec/body/body_operators.h"
#include "exec/run.h"
#include "exec/sink/write.h"
#include "exec/source/source.h"
#include "exec/task.h"
#include "plan/steps/all.h"

namespace headrace {

std::unique_ptr<Operator> make_operator(Run& run, const Step& step) {
  return step.operation.visit(Overloaded{
      [&](const Read&) { return make_source(run, step); },
      [&](const Write&) { return make_write(run, step); },
      [&](const Compute&) { return make_compute(run, step); },
      [&](const Call&) { return make_call(run, step); },
      [&](const GroupCall&) { return make_group_call(run, step); },
      [&](const Number&) { return make_number(step); },
      [&](const Merge&) { return make_merge(step); },
      [&](const Aggregate&) { return make_aggregate(run, step); },
      [&](const Join&) { return make_join(run, step); },
      [&](const PickMatch&) { return make_pick_match(run, step); },
      [&](const CollectMatches&) { return make_collect_matches(run, step); },
      [&](const RowCap&) { return make_row_cap(run, step); },
      [&](const Hold&) { return make_hold(run, step); },
      [&](const Window&) { return make_window(run, step); },
      [&](const SortWithinGroups&) { return make_sort_within_groups(run, step); },
      [&](const Synthesize&) { return make_synthesize(step); },
      [&](const Gate&) { return make_gate(run, step); },
      [&](const Limit& limit) { return make_limit(limit); },
      [&](const Sort&) { return make_sort(run, step); },
      [&](const Distinct& distinct) {
        return distinct.grouped ? make_grouped_distinct(distinct.keys)
                                : make_hash_distinct(run, step);
      },
      [&](const Demand& demand) { return demand.make_operator(run, step); },
      [&](const Exchange&) { return run.task().make_exchange(run, step); },
  });
}

}  // namespace headrace
