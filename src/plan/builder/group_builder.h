#pragma once

#include "plan/builder/totals.h"
#include "plan/steps/window.h"

namespace headrace {

/// Builds an operation on whole groups. The constructor sorts `rows` so that each group is together
/// and in `order`, unless their proven order has done so. The caller then asks for totals, calls
/// `add_window`, works on `rows` with the PlanBuilder, and ends by choosing a sequence.
class GroupBuilder {
 public:
  /// `what` names the operation in the plan's notes, as in "the window".
  GroupBuilder(const PlanBuilder& builder, Relation& rows, std::vector<ColumnId> keys,
               std::vector<SortKey> order, std::string_view what);

  TotalsBuilder& totals() { return totals_; }
  Window& window() { return window_; }
  /// Gives each row its group's totals and its running values.
  void add_window(const FailureSite& site);

  void end_in_row_sequence();
  /// Groups by first appearance. Within one, by `first` if given, and then in the group's order.
  void end_by_first_appearance(std::optional<ColumnId> first = {});

 private:
  void sort_within_groups(std::vector<SortKey> keys);

  const PlanBuilder& builder_;
  Relation& rows_;
  TotalsBuilder totals_;
  Window window_;
  /// If the groups came together, their order.
  std::optional<std::vector<SortKey>> group_order_;
  /// If any rows were moved, each one's first position.
  std::optional<Field> position_;
  /// If groups were moved, the position of each one's first row.
  std::optional<ColumnId> group_position_;
};

}  // namespace headrace
