// The steps that compute no value. They decide which rows go on, when, and in what sequence.
#pragma once

#include <cstdint>
#include <optional>

#include "plan/step.h"

namespace headrace {

/// All rows of the first input, then all of the second, and so on.
struct Merge {
  struct Output {
    ColumnId id{};
    std::vector<ColumnId> from;  ///< For each input, its column of the same kind.
  };

  std::size_t input_count = 0;
  std::vector<Output> outputs;
};

/// Keeps rows until their reader is ready for them.
struct Hold {
  std::string_view until;  ///< Must be a literal.
};

/// Stands after a Source whose rows fail together, and dead-letters the rest of each group in which
/// an earlier attempt saw a row fail. Rows of one key are neighbours here.
struct Gate {
  /// The correlation key. Without one, a group is a file.
  std::vector<Field> key;
};

/// Keeps the first rows, in row sequence.
struct Limit {
  static constexpr std::uint64_t kAllRows = ~std::uint64_t{0} >> 1;

  std::uint64_t rows = 0;
  /// The first so many of those are dropped too.
  std::uint64_t skipped = 0;
  /// Nothing else needs what its stage reads after the last of them, so the stage may stop there.
  bool stops_read = false;
};

/// A stable sort of all rows.
struct Sort {
  std::vector<SortKey> keys;
  /// Only this many rows from the front are wanted.
  std::optional<std::uint64_t> top = {};
  /// It follows work on whole groups, and its result does not depend on the groups' sequence.
  bool follows_groups = false;
  /// A Number's column, if no two rows share its value and it breaks ties as their sequence would.
  /// While the rows have that column, the sort stores no position of its own.
  std::optional<ColumnId> position = {};
};

/// Keeps the first row of each key. Nulls are equal.
struct Distinct {
  std::vector<ColumnId> keys;
  /// Rows with equal keys are neighbours, so only the last key need be held.
  bool grouped = false;
};

}  // namespace headrace
