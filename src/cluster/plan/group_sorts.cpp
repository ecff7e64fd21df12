#include "cluster/plan/group_sorts.h"

#include "plan/steps/all.h"

namespace headrace::cluster {

std::optional<std::size_t> GroupSorts::grouping_keys(StepId sort) const {
  const std::vector<ColumnId> by = column_ids(plan_.steps[sort].as<Sort>()->keys);
  std::optional<std::size_t> fewest;
  std::vector<bool> seen(plan_.steps.size());
  for (std::vector<StepId> open = {sort}; !open.empty();) {
    const StepId from = open.back();
    open.pop_back();
    for (const auto [id, input] : readers_[from]) {
      const Step& step = plan_.steps[id];
      if (seen[id] || !step.operation.streams(input)) continue;
      seen[id] = true;
      open.push_back(id);
      // Most Aggregates can finish a group that several tasks began.
      const Aggregate* const aggregate = step.as<Aggregate>();
      if (aggregate != nullptr && !aggregate->keeps_values()) continue;
      const auto [rows, keys, buffering] = step.operation.need(input);
      if (rows != Need::Runs || keys.empty() || keys.size() > fewest.value_or(by.size())) continue;
      if (ColumnSet(keys) == ColumnSet(std::span(by).first(keys.size()))) fewest = keys.size();
    }
  }
  return fewest;
}

bool GroupSorts::only_groups(StepId sort) const {
  const std::optional<std::size_t> keys = grouping_keys(sort);
  bool has_window = false;
  for (StepId id = sort; keys && readers_[id].size() == 1;) {
    id = readers_[id].front().step;
    const Step& step = plan_.steps[id];
    if (step.node != plan_.steps[sort].node) return false;
    if (step.as<Sort>() != nullptr) return has_window;
    if (const Window* window = step.as<Window>()) {
      if (has_window || window->keys.size() != keys) return false;
      has_window = true;
    } else if (step.as<Compute>() == nullptr && step.as<GroupCall>() == nullptr &&
               step.as<Synthesize>() == nullptr) {
      return false;
    }
  }
  return false;
}

}  // namespace headrace::cluster
