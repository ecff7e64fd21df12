#include "cluster/plan/plan_editor.h"

#include <algorithm>

namespace headrace::cluster {

bool Distribution::has_whole_groups(std::span<const ColumnId> keys) const {
  return std::ranges::any_of(whole_groups,
                             [&](const ColumnSet& each) { return ColumnSet(keys).covers(each); });
}

PlanEditor::PlanEditor(Plan whole) : plan_(std::move(whole)) { plan_.schedule.clear(); }

ColumnId PlanEditor::new_sequence_column() {
  return plan_.columns.add("$position", {Kind::Int, true}).id;
}

Distribution PlanEditor::place(const std::vector<Distribution>& inputs) {
  std::ranges::transform(inputs, step(current_).inputs.begin(), &Distribution::step);
  plan_.schedule.push_back(current_);
  Distribution rows = inputs.empty() ? Distribution{.stage = new_stage()} : inputs.back();
  rows.step = current_;
  rows.is_held = false;
  return rows;
}

Distribution PlanEditor::place_as(Operation operation, const Distribution& from,
                                  const ColumnSet& takes) {
  step(current_).operation = std::move(operation);
  step(current_).needs = {takes};
  return place({from});
}

Distribution PlanEditor::add(Distribution from, Operation operation, const ColumnSet& takes,
                             const std::optional<ColumnSet>& gives) {
  Step added{.node = step(current_).node,
             .inputs = {from.step},
             .operation = std::move(operation),
             .wanted = gives.value_or(takes),
             .needs = {takes}};
  from.step = plan_.steps.size();
  plan_.steps.push_back(std::move(added));
  plan_.schedule.push_back(from.step);
  return from;
}

Distribution PlanEditor::cross(const Distribution& from, const ColumnSet& columns,
                               Exchange exchange, std::optional<StageId> to) {
  exchange.from = from.stage;
  exchange.to = to ? *to : new_stage();
  Distribution rows{.stage = exchange.to,
                    .is_one_task = exchange.route == Exchange::Route::Gather,
                    .is_scattered = exchange.route == Exchange::Route::Hash};
  rows.step = add(from, std::make_shared<Exchange>(std::move(exchange)), columns).step;
  return rows;
}

}  // namespace headrace::cluster
