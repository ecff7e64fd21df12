#include "plan/builder/group_builder.h"

#include <algorithm>

#include "plan/steps/compute.h"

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

Total TotalsBuilder::total_of(const cxl::AggregateCall& call) {
  Total total{.function = call.function,
              .result = call.result,
              .span = call.span,
              .settings = call.settings,
              .has_filter = call.filter != nullptr,
              .has_positions = !call.order.empty()};
  for (const cxl::ExprPtr& arg : call.args) total.args.push_back(argument(arg));
  if (total.has_filter) total.args.push_back(argument(call.filter));
  if (total.has_positions) total.args.push_back(argument(call.order.front().value));
  total.state = builder_.new_column("$state", {Kind::String}).id;
  return total;
}

void TotalsBuilder::add(cxl::AggregateFunction function, std::vector<Field> args, Field result,
                        Span span) {
  totals.push_back({function, std::move(args), std::move(result),
                    builder_.new_column("$state", {Kind::String}).id, std::move(span)});
}

GroupBuilder::GroupBuilder(const PlanBuilder& builder, Relation& rows, std::vector<ColumnId> keys,
                           std::vector<SortKey> order, std::string_view what,
                           std::optional<Field> arrival)
    : builder_(builder), rows_(rows), totals_(builder), position_(std::move(arrival)) {
  ColumnSet known;
  const auto is_known = [&](ColumnId id) {
    const bool is_repeat = known.contains(id);
    known.insert(id);
    return is_repeat;
  };
  std::erase_if(keys, is_known);
  std::erase_if(order, [&](const SortKey& key) { return is_known(key.column); });

  // What follows from the proven order, which must not depend on whether rewrites may use it.
  std::optional<std::vector<SortKey>> together;
  if (builder.separate_files(rows).empty()) together = rows.order.prefix_of(keys);
  const auto rest = std::span(rows.order.keys).subspan(together ? keys.size() : 0);
  const bool is_ordered = together && rest.size() >= order.size() &&
                          std::ranges::equal(rest.first(order.size()), order);
  std::vector<SortKey> by = together.value_or(std::vector<SortKey>());
  for (const ColumnId key : std::span(keys).subspan(by.size())) by.push_back({key});
  by.append_range(order);
  if (!is_ordered && !by.empty()) sorted_order_ = by;

  if (position_) {
    by.push_back({position_->id});
    builder.extend(rows,
                   Sort{.keys = std::move(by), .follows_groups = true, .position = position_->id});
  } else if (keys.empty() || builder.holds_one_group(rows, keys, what)) {
    group_order_ = rows.order.prefix_of(keys);
    if (!order.empty() && !(is_ordered && builder.options().rewrite)) {
      number_rows();
      sort_within_groups({.keys = order, .position = position_->id});
    }
  } else {
    number_rows();
    builder.extend(rows, Sort{.keys = std::move(by), .position = position_->id});
    const Field& first = builder.new_column("$first arrival", {Kind::Int});
    totals_.add(cxl::AggregateFunction::Min, {*position_}, first);
    group_position_ = first.id;
  }
  window_.keys = std::move(keys);
  window_.order = std::move(order);
  window_.place = builder.new_column("$place", {Kind::Int}).id;
}

void GroupBuilder::number_rows() {
  position_ = builder_.new_column("$arrival", {Kind::Int});
  builder_.extend(rows_, Number(position_->id));
}

void GroupBuilder::add_window(const FailureSite& site) {
  builder_.compute(rows_, std::move(totals_.arguments), site);
  window_.totals = std::move(totals_.totals);
  if (window_.totals.empty() && window_.running.empty() && window_.framed.empty()) return;
  builder_.extend(rows_, std::move(window_), site);
}

void GroupBuilder::sort_within_groups(Sort sort) {
  if (!group_order_ || group_order_->empty()) return builder_.extend(rows_, std::move(sort));
  builder_.extend(rows_, SortWithinGroups{.groups = *group_order_, .keys = std::move(sort.keys)});
}

void GroupBuilder::end_in_row_sequence(bool were_rows_repeated) {
  if (!position_) return;
  Sort sort{.keys = {{position_->id}}, .follows_groups = true};
  if (!were_rows_repeated) sort.position = position_->id;
  sort_within_groups(std::move(sort));
}

void GroupBuilder::end_as_sorted() {
  if (sorted_order_) rows_.order = {.keys = *sorted_order_};
}

void GroupBuilder::end_by_first_appearance(std::optional<ColumnId> first) {
  std::vector<SortKey> keys;
  if (group_position_) keys.push_back({*group_position_});
  if (first) keys.push_back({*first});
  if (!keys.empty()) sort_within_groups({.keys = std::move(keys), .follows_groups = true});
  rows_.order = rows_.order.mixed(builder_.loss("reorders rows within each group"));
}

}  // namespace headrace
