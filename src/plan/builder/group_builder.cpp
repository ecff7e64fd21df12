#include "plan/builder/group_builder.h"

#include <algorithm>

#include "plan/steps/compute.h"
#include "plan/steps/pass_through.h"

namespace headrace {

TotalsBuilder::TotalsBuilder(const PlanBuilder& builder, cxl::Statements earlier)
    : arguments(std::move(earlier)), builder_(builder) {
  for (const cxl::Statement& each : arguments) {
    if (each.action == cxl::Statement::Action::Assign) assigned_.emplace(each.expr, each.target);
  }
}

Field TotalsBuilder::argument(const cxl::ExprPtr& value) {
  const ColumnCatalog& columns = builder_.plan().columns;
  if (value->op == cxl::Op::Column) return columns[value->column];
  const auto [known, is_new] = assigned_.try_emplace(value);
  if (is_new) {
    known->second = builder_.new_column("$" + cxl::to_text(*value, columns), value->type).id;
    arguments.push_back(assignment(columns[known->second], value));
  }
  return columns[known->second];
}

void TotalsBuilder::add(const cxl::AggregateCall& call) {
  std::vector<Field> args;
  for (const cxl::ExprPtr& arg : call.args) {
    const bool needs_float =
        call.function == cxl::AggregateFunction::Median && arg->type.kind == Kind::Any;
    args.push_back(argument(needs_float ? cxl::convert(arg, Kind::Float) : arg));
  }
  add(call.function, std::move(args), call.result, call.span);
}

void TotalsBuilder::add(cxl::AggregateFunction function, std::vector<Field> args, Field result,
                        Span span) {
  totals.push_back({function, std::move(args), std::move(result),
                    builder_.new_column("$state", {Kind::String}).id, std::move(span)});
}

GroupBuilder::GroupBuilder(const PlanBuilder& builder, Relation& rows, std::vector<ColumnId> keys,
                           std::vector<SortKey> order, std::string_view what)
    : builder_(builder), rows_(rows), totals_(builder) {
  std::erase_if(order, [&](const SortKey& key) { return std::ranges::contains(keys, key.column); });
  if (keys.empty() || builder.holds_one_group(rows, keys, what))
    group_order_ = rows.order.prefix_of(keys);

  bool in_order = group_order_ && order.empty();
  if (group_order_ && builder.options().rewrite && builder.separate_files(rows).empty()) {
    const auto rest = std::span(rows.order.keys).subspan(keys.size());
    in_order = rest.size() >= order.size() && std::ranges::equal(rest.first(order.size()), order);
  }
  if (!in_order) {
    position_ = builder.new_column("$arrival", {Kind::Int});
    builder.extend(rows, Number(position_->id));
  }
  if (!group_order_) {
    std::vector<SortKey> by;
    by.reserve(keys.size() + order.size());
    for (const ColumnId key : keys) by.push_back({key});
    by.append_range(order);
    builder.extend(rows, Sort(std::move(by)));
    const Field& first = builder.new_column("$first arrival", {Kind::Int});
    totals_.add(cxl::AggregateFunction::Min, {*position_}, first);
    group_position_ = first.id;
  } else if (!in_order) {
    sort_within_groups(order);
  }
  window_.keys = std::move(keys);
  window_.order = std::move(order);
  window_.place = builder.new_column("$place", {Kind::Int}).id;
}

void GroupBuilder::add_window(const FailureSite& site) {
  builder_.compute(rows_, std::move(totals_.arguments), site);
  window_.totals = std::move(totals_.totals);
  if (window_.totals.empty() && window_.running.empty()) return;
  builder_.extend(rows_, std::move(window_), site);
}

void GroupBuilder::sort_within_groups(std::vector<SortKey> keys) {
  if (!group_order_ || group_order_->empty()) return builder_.extend(rows_, Sort(std::move(keys)));
  builder_.extend(rows_, SortWithinGroups{.groups = *group_order_, .keys = std::move(keys)});
}

void GroupBuilder::end_in_row_sequence() {
  if (position_) sort_within_groups({{position_->id}});
}

void GroupBuilder::end_by_first_appearance(std::optional<ColumnId> first) {
  std::vector<SortKey> keys;
  if (group_position_) keys.push_back({*group_position_});
  if (first) keys.push_back({*first});
  if (!keys.empty()) sort_within_groups(std::move(keys));
  rows_.order = rows_.order.mixed(builder_.loss("reorders rows within each group"));
}

}  // namespace headrace
