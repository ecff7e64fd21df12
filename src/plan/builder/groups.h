#pragma once

#include "plan/bind/binder.h"
#include "plan/steps/window.h"

namespace headrace {

/// Builds the steps of a node that works on whole groups. Unless the proven order has done so, it
/// first sorts the rows so that each group is together and in order; the last call puts them back.
class GroupSteps {
 public:
  /// `what` is for the plan: "the window".
  GroupSteps(const Binder& binder, const Stream& input, std::vector<ColumnId> keys,
             std::vector<SortKey> order, std::string_view what);

  /// For the caller to fill, before `add_window`.
  Window& window() { return *window_; }
  /// Runs `arguments`, and then the window.
  void add_window(cxl::Statements arguments, const FailureSite& site);
  void compute(cxl::Statements statements, const FailureSite& site);
  void add(Operation operation, FailureSite site = {});

  /// Both return the last step.
  StepId in_row_sequence();
  /// Groups by first appearance. Within one, by `first` if given, and then in the group's order.
  StepId by_first_appearance(std::optional<ColumnId> first = {});

 private:
  void sort_within_groups(std::vector<SortKey> keys);

  const Binder& binder_;
  StepId step_;
  std::unique_ptr<Window> window_;
  /// If the groups came together, their order.
  std::optional<std::vector<SortKey>> group_order_;
  /// If any rows were moved, each one's first position.
  std::optional<Field> position_;
  /// If groups were moved, the position of each one's first row.
  std::optional<ColumnId> group_position_;
};

/// The order of a node that gives groups by first appearance.
Order order_after_regrouping(const Binder& binder, const Order& input);

}  // namespace headrace
