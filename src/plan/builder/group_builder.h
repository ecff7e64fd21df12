// Builds the steps that work on groups of rows.
#pragma once

#include <unordered_map>

#include "plan/builder/plan_builder.h"
#include "plan/steps/aggregate.h"
#include "plan/steps/pass_through.h"

namespace headrace {

/// Whether an operator can take the call as it is.
inline bool is_simple(const cxl::AggregateCall& call) {
  return !call.is_distinct && call.order.empty() && call.function != cxl::AggregateFunction::Mode;
}

/// Adds the windows that number each group's rows for a call that is not simple, and makes it one
/// that reads those numbers. Its `order` is then the rows' positions, if it has one.
void simplify_call(const PlanBuilder& builder, Relation& rows, const WindowKeys& groups,
                   cxl::AggregateCall& call, const FailureSite& site);

/// Turns aggregate calls into totals over plain columns, for an Aggregate or a Window.
class TotalsBuilder {
 public:
  /// `earlier` runs on each row first. What it assigns is not computed again.
  explicit TotalsBuilder(const PlanBuilder& builder, cxl::Statements earlier = {});

  /// The column that holds `value`.
  Field argument(const cxl::ExprPtr& value);
  /// Both take a call that `simplify_call` has seen.
  Total total_of(const cxl::AggregateCall& call);
  void add(const cxl::AggregateCall& call) { totals.push_back(total_of(call)); }
  void add(cxl::AggregateFunction function, std::vector<Field> args, Field result, Span span = {});

  cxl::Statements arguments;  ///< To run before the totals.
  std::vector<Total> totals;

 private:
  /// The hash and the equality of expressions that compute the same.
  struct Same {
    std::size_t operator()(const cxl::ExprPtr& a) const { return cxl::hash_expression(*a); }
    bool operator()(const cxl::ExprPtr& a, const cxl::ExprPtr& b) const {
      return cxl::same_expression(*a, *b);
    }
  };

  const PlanBuilder& builder_;
  std::unordered_map<cxl::ExprPtr, ColumnId, Same, Same> assigned_;
};

/// Builds an operation on whole groups. The constructor sorts `rows` so that each group is together
/// and in `order`, unless their proven order has done so. The caller then asks for totals, calls
/// `add_window`, works on `rows` with the PlanBuilder, and ends by choosing a sequence.
class GroupBuilder {
 public:
  /// `what` names the operation in the plan's notes, as in "the window". `arrival` is that of
  /// an earlier builder, which has not brought the rows back into their sequence.
  GroupBuilder(const PlanBuilder& builder, Relation& rows, std::vector<ColumnId> keys,
               std::vector<SortKey> order, std::string_view what,
               std::optional<Field> arrival = {});

  TotalsBuilder& totals() { return totals_; }
  Window& window() { return window_; }
  /// Gives each row its group's totals and its running values.
  void add_window(const FailureSite& site);

  /// If any rows were moved, each one's first position.
  const std::optional<Field>& arrival() const { return position_; }

  void end_in_row_sequence(bool were_rows_repeated);
  /// Leaves the rows in the order of the keys, and then in the groups' own.
  void end_as_sorted();
  /// Groups by first appearance. Within one, by `first` if given, and then in the group's order.
  void end_by_first_appearance(std::optional<ColumnId> first = {});

 private:
  void number_rows();
  void sort_within_groups(Sort sort);

  const PlanBuilder& builder_;
  Relation& rows_;
  TotalsBuilder totals_;
  Window window_;
  /// If the groups came together, their order.
  std::optional<std::vector<SortKey>> group_order_;
  std::optional<Field> position_;
  /// Unless the rows came in it, the order that the first sort gives them.
  std::optional<std::vector<SortKey>> sorted_order_;
  /// If groups were moved, the position of each one's first row.
  std::optional<ColumnId> group_position_;
};

}  // namespace headrace
