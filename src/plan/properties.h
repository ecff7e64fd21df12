// What is known of each step's rows, worked out in one pass over a finished plan.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "plan/plan.h"

namespace headrace {

/// A guess from the sizes of files and the types of columns. It may change a plan, never an output.
/// It errs high, as a filter is taken to keep every row.
struct SizeEstimate {
  double rows = 0;
  /// The bytes that a row's wanted columns would take as text.
  double width = 0;
  /// False if the rows may be many more: their files are packed or piped, or a step multiplies
  /// them.
  bool is_reliable = false;

  std::uint64_t bytes() const;
};

struct StepProperties {
  /// The order that the rows really have. It can be stronger than `PlannedNode::order`, which
  /// follows the dialect's rules and decides what streams.
  Order order;
  /// Columns that number the driver rows of a Join, and so never fall from one row to the next.
  ColumnSet rising;
  /// No two rows are equal in all columns of one of these. An empty set means at most one row.
  std::vector<ColumnSet> unique_keys;
  SizeEstimate size;
  /// Set if each row is a row of this Read, with the undeclared columns that it had there.
  std::optional<StepId> sole_read;
  /// Whether any output depends on the sequence of its rows.
  bool sequence_matters = true;

  bool is_unique(const ColumnSet& columns) const;
};

/// By StepId. The plan must be scheduled and narrowed. What a step needs of its input does not
/// depend on the plan, and is `Operation::need`.
std::vector<StepProperties> derive_properties(const Plan& plan);

/// Whether a Sink's rows may bring columns that the first did not, so that its header must widen.
bool may_widen(const Plan& plan, StepId write, const StepProperties& properties);

}  // namespace headrace
