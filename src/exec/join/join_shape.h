// A Join's conditions and columns, sorted by the use that the operator has for them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "column/batch.h"
#include "column/row_failures.h"
#include "plan/steps/join.h"

namespace headrace {

enum class JoinSide : std::uint8_t { Build, Driver };

/// Equalities, then bounds.
using JoinKeys = std::vector<const JoinCondition*>;

/// 1 for each row in a set. It may be empty if the set is.
using RowMask = std::vector<std::uint8_t>;

/// The rows below `size` that are not in the set.
std::vector<Row> rows_outside(const RowMask& mask, std::size_t size);

/// The keys of a batch of one side.
struct SideKeys {
  /// One for each of `JoinShape::keys`.
  std::vector<Column> values;
  /// The rows that can match nothing.
  RowMask excluded;
  /// Only if there are guarded keys: the rows that are excluded whatever those hold.
  RowMask ruled_out;
  /// The other rows in which a guarded key failed, ascending. They may yet fail a pair.
  std::vector<Row> doubtful;
};

struct JoinShape {
  JoinShape(const Step& join_step, const ColumnCatalog& catalog);

  SideKeys evaluate_keys(const Batch& rows, JoinSide side) const;
  /// Hashes that agree for any two rows that can match, or fail, as a pair.
  std::vector<std::uint64_t> partition_hashes(const Batch& rows, JoinSide side) const;
  /// The pairs that pass `pair_tests`, each of which sees only those that passed the ones before.
  std::vector<Row> test_pairs(Batch pairs, RowFailures& failures) const;

  /// The place in `keys` of one of the Join's conditions.
  std::size_t place_of(std::size_t condition) const;
  /// A build batch under the output's ids.
  Batch renamed(const Batch& input) const;
  /// About the most that a table takes, for build rows that take `bytes` themselves.
  std::size_t table_bytes(std::size_t rows, std::size_t bytes) const;
  /// Rows that hold only nulls, in the columns `ids`.
  Batch null_rows(const ColumnSet& ids, std::size_t size) const;

  const Step& step;
  const Join& join;
  const ColumnCatalog& columns;

  JoinKeys keys;
  JoinKeys unguarded_keys;
  JoinKeys partition_keys;
  std::vector<cxl::ExprPtr> pair_tests;
  ColumnSet pair_reads;
  bool can_fail = false;
  /// The driver's columns that decide its keys. Empty if they must be computed for every row.
  std::vector<ColumnId> key_reads;

  /// The build side's columns, and those of them that leave with a pair.
  ColumnSet build_held;
  ColumnSet build_given;
  /// No more matches than this are looked for.
  Row max_matches = 0;
};

}  // namespace headrace
