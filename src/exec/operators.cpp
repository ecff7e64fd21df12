#include "exec/operators.h"

#include "exec/aggregate/aggregate.h"
#include "exec/body/body_operators.h"
#include "exec/demand.h"
#include "exec/failure/gate.h"
#include "exec/groups/group_operators.h"
#include "exec/hold.h"
#include "exec/join/join_operators.h"
#include "exec/rowwise/rowwise.h"
#include "exec/run.h"
#include "exec/sink/write.h"
#include "exec/sort/distinct.h"
#include "exec/sort/limit.h"
#include "exec/sort/sorter.h"
#include "exec/source/source.h"
#include "exec/task_share.h"
#include "plan/steps/aggregate.h"
#include "plan/steps/call.h"
#include "plan/steps/compute.h"
#include "plan/steps/distinct.h"
#include "plan/steps/gate.h"
#include "plan/steps/hold.h"
#include "plan/steps/join.h"
#include "plan/steps/limit.h"
#include "plan/steps/merge.h"
#include "plan/steps/number.h"
#include "plan/steps/read.h"
#include "plan/steps/sort.h"
#include "plan/steps/synthesize.h"
#include "plan/steps/window.h"
#include "plan/steps/write.h"

namespace headrace {

std::unique_ptr<Operator> make_operator(Run& run, const Step& step) {
  if (step.as<Read>() != nullptr) return make_source(run, step);
  if (step.as<Write>() != nullptr) return make_write(run, step);
  if (step.as<Compute>() != nullptr) return make_compute(run, step);
  if (step.as<Call>() != nullptr) return make_call(run, step);
  if (step.as<GroupCall>() != nullptr) return make_group_call(run, step);
  if (step.as<Number>() != nullptr) return make_number(run, step);
  if (step.as<Merge>() != nullptr) return make_merge(run, step);
  if (step.as<Aggregate>() != nullptr) return make_aggregate(run, step);
  if (step.as<Join>() != nullptr) return make_join(run, step);
  if (step.as<PickMatch>() != nullptr) return make_pick_match(run, step);
  if (step.as<CollectMatches>() != nullptr) return make_collect_matches(run, step);
  if (step.as<RowCap>() != nullptr) return make_row_cap(run, step);
  if (step.as<Hold>() != nullptr) return make_hold(run, step);
  if (step.as<Window>() != nullptr) return make_window(run, step);
  if (step.as<SortWithinGroups>() != nullptr) return make_sort_within_groups(run, step);
  if (step.as<Synthesize>() != nullptr) return make_synthesize(run, step);
  if (step.as<Gate>() != nullptr) return make_gate(run, step);
  if (const auto* limit = step.as<Limit>()) return make_limit(*limit);
  if (const auto* sort = step.as<Sort>()) {
    return make_sorter(run, run.memory(step), {.keys = sort->keys, .top = sort->top});
  }
  if (const auto* distinct = step.as<Distinct>()) {
    return distinct->grouped
               ? make_grouped_distinct(distinct->keys)
               : make_distinct(run, run.memory(step), distinct->keys, step.needs.front());
  }
  if (const auto* demand = step.as<Demand>()) return demand->make_operator(run, step);
  if (run.share() != nullptr) return run.share()->make_operator(run, step);
  fail_check("an operator for each kind of step", __FILE_NAME__, __LINE__);
}

}  // namespace headrace
