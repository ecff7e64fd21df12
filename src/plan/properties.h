// What is known of each step's rows: their order, their keys and their size.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/span.h"
#include "column/schema.h"

namespace headrace {

struct Plan;
struct Step;

struct OrderLoss {
  std::string node;
  std::string why;  ///< Follows the node's name: "writes dept".
  std::string fix;
  Span span;
};

/// The sort order that the planner can prove, or why it has none.
struct Order {
  std::vector<SortKey> keys;
  /// The rows are still those of a Source's separate files, and `keys` hold within each file only.
  bool per_file = false;
  /// Set while there are no keys because a node dropped them.
  std::optional<OrderLoss> lost;

  /// After a node that keeps no order. If there was none to lose, the earlier reason stands.
  Order dropped(OrderLoss loss) const;
  /// The same after a node that also mixes the rows of separate files.
  Order mixed(OrderLoss loss) const { return {.lost = dropped(std::move(loss)).lost}; }

  /// The front of the order, if that is exactly `columns` in some sequence: then rows that are
  /// equal in those columns are neighbours.
  std::optional<std::vector<SortKey>> prefix_of(std::span<const ColumnId> columns) const;
};

/// A guess from the sizes of files and the types of columns. It may change a plan, never an output.
struct SizeEstimate {
  /// It errs high, as a filter is taken to keep every row.
  double rows = 0;
  /// From samples, in a plan with joins. See `estimate/estimator.h`.
  std::optional<double> likely_rows = {};
  /// The bytes that a row's wanted columns would take as text.
  double width = 0;
  /// False if the rows may be many more: their files are packed or piped, or a step multiplies
  /// them.
  bool is_reliable = false;

  /// By the likely rows, if those are known.
  std::uint64_t bytes() const;
};

/// The bytes that a value of that kind is taken to have as text.
double text_width(Kind kind);

/// What depends on the sequence of a step's rows.
enum class SequenceNeed : std::uint8_t {
  None,
  Waived,    ///< They go straight to a Sink with `row_order: any`.
  Failures,  ///< Only which failure is the first. So any sequence will do, if it is repeatable.
  Outputs,
};

struct StepProperties {
  /// The order that the rows really have. It can be stronger than `PlannedNode::order`, which
  /// follows the dialect's rules and decides what streams.
  Order order;
  /// The wanted columns that are copies of a key of `order`, each with that key.
  std::map<ColumnId, ColumnId> key_copies;
  /// Columns that number rows, such as the driver rows of a Join, and so never fall from one row to
  /// the next.
  ColumnSet rising;
  /// No two rows are equal in all columns of one of these. An empty set means at most one row.
  std::vector<ColumnSet> unique_keys;
  SizeEstimate size;
  /// All rows come from one file with a header, and so have the same undeclared columns.
  bool has_one_header = false;
  SequenceNeed sequence = SequenceNeed::Outputs;

  bool is_unique(const ColumnSet& columns) const;
  /// Whether rows that are equal in these columns are neighbours, in each file if `order.per_file`.
  bool is_grouped_by(std::vector<ColumnId> columns) const;
  /// The key of `order` that the column is a copy of, or else the column.
  ColumnId key_behind(ColumnId column) const;
};

/// Fills `Step::properties` in a plan that is scheduled and narrowed. What a step needs of its
/// input does not depend on the plan, and is `Operation::need`.
void derive_properties(Plan& plan);
/// Its last part, which fills `StepProperties::sequence`.
void derive_sequence_needs(Plan& plan);

/// Whether values of that kind that are equal as keys cannot be told apart, as 1.0 and 1.00 can.
bool has_one_form(Kind kind);
/// Whether no driver row of a Join's step can leave twice.
bool matches_at_most_once(const Plan& plan, const Step& step);

/// Whether a later row can add a column to the header of a Write step's file.
bool may_widen(const Step& write);

}  // namespace headrace
