#include "plan/builder/groups.h"

#include <algorithm>

#include "plan/builder/totals.h"
#include "plan/rewrite/one_group.h"
#include "plan/steps/number.h"
#include "plan/steps/sort.h"

namespace headrace {

GroupSteps::GroupSteps(const Binder& binder, const Stream& input, std::vector<ColumnId> keys,
                       std::vector<SortKey> order, std::string_view what)
    : binder_(binder), step_(input.step), window_(std::make_unique<Window>()) {
  std::erase_if(order, [&](const SortKey& key) { return std::ranges::contains(keys, key.column); });
  if (keys.empty() || holds_one_group(binder, input, keys, what))
    group_order_ = input.order.prefix_of(keys);

  bool in_order = group_order_ && order.empty();
  if (group_order_ && binder.options().rewrite && !spans_files(binder.plan(), input)) {
    const auto rest = std::span(input.order.keys).subspan(keys.size());
    in_order = rest.size() >= order.size() && std::ranges::equal(rest.first(order.size()), order);
  }
  if (!in_order) {
    position_ = binder.new_column("$arrival", {Kind::Int});
    add(std::make_unique<Number>(position_->id));
  }
  if (!group_order_) {
    std::vector<SortKey> by;
    by.reserve(keys.size() + order.size());
    for (const ColumnId key : keys) by.push_back({key});
    by.insert(by.end(), order.begin(), order.end());
    add(std::make_unique<Sort>(std::move(by)));
    const Field& first = binder.new_column("$first arrival", {Kind::Int});
    window_->totals.push_back(total_of(binder, cxl::AggregateFunction::Min, {*position_}, first));
    group_position_ = first.id;
  } else if (!in_order) {
    sort_within_groups(order);
  }
  window_->keys = std::move(keys);
  window_->order = std::move(order);
  window_->place = binder.new_column("$place", {Kind::Int}).id;
}

void GroupSteps::add(Operation operation, FailureSite site) {
  step_ = binder_.add(std::move(operation), {step_}, std::move(site));
}

void GroupSteps::compute(cxl::Statements statements, const FailureSite& site) {
  step_ = binder_.compute(step_, std::move(statements), site);
}

void GroupSteps::add_window(cxl::Statements arguments, const FailureSite& site) {
  compute(std::move(arguments), site);
  if (window_->totals.empty() && window_->running.empty()) return;
  step_ = binder_.add(std::move(window_), {step_}, site);
}

void GroupSteps::sort_within_groups(std::vector<SortKey> keys) {
  if (!group_order_ || group_order_->empty()) return add(std::make_unique<Sort>(std::move(keys)));
  auto sort = std::make_unique<SortWithinGroups>();
  sort->groups = *group_order_;
  sort->keys = std::move(keys);
  add(std::move(sort));
}

StepId GroupSteps::in_row_sequence() {
  if (position_) sort_within_groups({{position_->id}});
  return step_;
}

StepId GroupSteps::by_first_appearance(std::optional<ColumnId> first) {
  std::vector<SortKey> keys;
  if (group_position_) keys.push_back({*group_position_});
  if (first) keys.push_back({*first});
  if (!keys.empty()) sort_within_groups(std::move(keys));
  return step_;
}

Order order_after_regrouping(const Binder& binder, const Order& input) {
  Order order = input.dropped(binder.loss(
      "reorders rows within each group", formatted("add a `sort` node after `{}`", binder.name())));
  order.per_file = false;
  return order;
}

}  // namespace headrace
