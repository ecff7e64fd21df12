// From a reader's block to a batch, building no more than is needed.
#pragma once

#include <cstddef>
#include <vector>

#include "column/batch.h"
#include "column/row_failures.h"
#include "exec/source/key_tests.h"
#include "format/reader.h"
#include "plan/plan.h"
#include "plan/steps/read.h"

namespace headrace {

/// A block, and where it stands.
struct PlacedBlock {
  RowBlock& rows;
  std::size_t file;
  std::uint64_t first_ordinal;
  /// Rows past this many are ignored.
  std::size_t limit;
};

struct DecodedBlock {
  /// The rows that passed their checks and the filters, with the built columns.
  Batch passed;
  /// The rows that passed their checks, with the order's columns and the rows' numbers.
  Batch ordered;
  /// The rows that failed, with the columns of the FailureSite, and why.
  Batch failed;
  RowFailures failures;
  /// Rows with nothing in them, which would have failed and were passed over.
  std::size_t empty_rows = 0;
  std::size_t dropped_by_keys = 0;
};

/// Thread-safe.
class BlockDecoder {
 public:
  /// With `order_only`, every type is checked but only `DecodedBlock::ordered` is made.
  BlockDecoder(const Plan& plan, const Step& step, bool order_only,
               const std::deque<KeyTest>& key_tests);

  DecodedBlock decode(const PlacedBlock& block, Conventions& conventions) const;

  /// As in `ReadRequest`.
  std::vector<bool> built_fields() const;
  bool builds_extras() const;
  /// The column of `DecodedBlock::ordered` that holds the rows' numbers.
  ColumnId row_numbers() const { return row_numbers_; }

 private:
  class BlockColumns;

  /// With `applies_all`, no key filter rests.
  DecodedBlock decode(const PlacedBlock& block, Conventions& conventions, bool applies_all) const;
  void check_folder_keys(const PlacedBlock& block, const RowFailures& of_rows,
                         Conventions& conventions) const;
  Column hidden_column(const Field& field, const PlacedBlock& block, const Rows* rows) const;
  void set_aside(const PlacedBlock& block, const Batch& all, RowFailures failures,
                 DecodedBlock& decoded) const;

  const Plan& plan_;
  const Step& step_;
  const Read& read_;
  bool order_only_;
  ColumnId row_numbers_{};
  const std::deque<KeyTest>& key_tests_;
  /// The columns that are built for every row, and those that are built at all.
  ColumnSet in_every_row_;
  ColumnSet built_;
  /// One for each of the Read's filters.
  std::vector<ColumnSet> filter_reads_;
  /// Those that the readers look for in their files.
  std::vector<const Read::PartitionKey*> keys_;
};

}  // namespace headrace
