// The steps that work on groups of rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "cxl/calls.h"
#include "plan/step.h"

namespace headrace {

/// One aggregate call, over plain columns.
struct Total {
  cxl::AggregateFunction function{};
  std::vector<Field> args;
  Field result;
  /// Holds its partial state, where that is saved.
  ColumnId state{};
  Span span = {};
  cxl::AggregateSettings settings = {};
  /// The function's own arguments are followed by a Bool column, and only its true rows count.
  bool has_filter = false;
  /// The last argument is an Int column that stands for the rows' positions.
  bool has_positions = false;

  /// A total can be split around a join. The early part's result is the saved state of `whole`,
  /// and the late part's one argument is that state, or null for no rows.
  enum class Part : std::uint8_t { Whole, Early, Late };
  Part part = Part::Whole;
  std::shared_ptr<const Total> whole = {};
  /// Its argument is the same in all rows of a group.
  bool is_constant = false;

  /// A `min` of several Int columns, compared in turn, in all of which no two rows are equal. Its
  /// result is bytes that sort likewise.
  bool is_least_tuple() const { return function == cxl::AggregateFunction::Min && args.size() > 1; }
  bool can_fail() const;
  /// Whether its state grows with the group.
  bool keeps_values() const;
  /// Whether its result can depend on row sequence.
  bool needs_positions() const;
  /// Whether it only takes a column through its Aggregate, under the same id.
  bool carries_column() const { return !args.empty() && args.front().id == result.id; }
};

/// One row for each group: the keys, under their input ids, and the totals. Equal keys can be
/// written differently (1.0 and 1.00, 0 and -0), and a group shows one form for all of them.
struct Aggregate {
  enum class Method : std::uint8_t {
    Streaming,  ///< A group's rows are neighbours.
    Merging,    ///< They are so within each file. The files' partial totals are merged.
    Hash,
  };

  /// On a cluster the step runs in parts, between which rows cross.
  enum class Takes : std::uint8_t {
    Rows,
    PlacedRows,  ///< They bring their `position`.
    States,
    Results,  ///< It only rejects the groups that failed.
  };
  enum class Gives : std::uint8_t {
    Results,
    UncheckedResults,  ///< With their `position` and `fault`.
    States,
    InnerResults,  ///< Those of all but the first and the last group, whose states are set aside.
  };

  Method method = Method::Hash;
  Takes takes = Takes::Rows;
  Gives gives = Gives::Results;
  std::vector<Field> keys;
  /// Each file has groups of its own: the first key is the hidden `$file` column.
  bool per_file = false;
  /// It would be `per_file` if its Source had several files.
  bool keeps_files_apart = false;
  std::vector<Total> totals;
  /// The sequence of the groups. If empty, they come by first appearance.
  std::vector<SortKey> group_order;
  /// For `Hash`: rows that are equal in these of its keys are neighbours, so the groups of such a
  /// run can leave when it ends.
  std::vector<ColumnId> run_keys;
  /// Whether each worker totals its own rows before the crossing.
  bool partial_totals = true;

  /// With no key but the file: each of this range of `Plan::files` that had rows gives a group,
  /// also if none of them arrived.
  std::size_t first_file = 0;
  std::size_t file_count = 0;

  // Int columns that only the operator sees.
  Field position;  ///< Of a row, and of a group's first row.
  ColumnId first_position_state{};
  ColumnId fault{};  ///< Which of a group's totals failed, and how.

  /// Whether the author named no key. Such a step gives a row even for no input.
  bool is_global() const { return keys.size() == (per_file ? 1 : 0); }
  bool keeps_values() const;
  std::vector<ColumnId> key_ids() const { return column_ids(keys); }
  /// All that it reads.
  ColumnSet inputs() const;

  bool can_fail() const;
};

/// Adds to each row values that depend on its group, for a window, a Cull or a Reshape. Rows come
/// with each group together and in `order`, and leave as they came.
struct Window {
  /// The row's number or rank in its group.
  struct Running {
    cxl::WindowFunction function{};
    Field result;

    static bool can_fail() { return false; }
  };

  /// A total of the rows in each row's frame.
  struct Framed : Total {
    cxl::WindowFrame frame;
    /// For a range with a distance: the sort key, and its values at the frame's two ends.
    std::optional<SortKey> key = {};
    std::optional<Field> start = {};
    std::optional<Field> end = {};
    /// For `First`: how many rows of the frame it passes over.
    std::int64_t skipped = 0;

    /// All that it reads.
    ColumnSet inputs() const;
  };

  std::vector<ColumnId> keys;
  std::vector<SortKey> order;
  /// Of the whole group.
  std::vector<Total> totals;
  /// Those of the totals' results, all arrays, that keep each value only once.
  ColumnSet without_repeats;
  std::vector<Running> running;
  std::vector<Framed> framed;
  /// An Int column for its own use.
  ColumnId place{};
};

/// A stable sort by `keys` within each group, for rows that come sorted by `groups`.
struct SortWithinGroups {
  std::vector<SortKey> groups;
  std::vector<SortKey> keys;
};

}  // namespace headrace
