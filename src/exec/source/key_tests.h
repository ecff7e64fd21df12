// The key filters that one pass over a Source applies.
#pragma once

#include <atomic>
#include <deque>

#include "column/batch.h"
#include "exec/hash/key_filter.h"
#include "format/reader.h"
#include "plan/steps/read.h"

namespace headrace {

/// One filter on one column. It rests while it rejects little. Thread-safe.
class KeyTest {
 public:
  KeyTest(ColumnId column, std::shared_ptr<const KeyFilter> filter)
      : column_(column), filter_(std::move(filter)) {}

  ColumnId column() const { return column_; }
  const KeyFilter& filter() const { return *filter_; }

  /// Whether to test the next block.
  bool is_due() const;
  /// The rows that pass.
  std::vector<Row> select(const Batch& rows) const;

 private:
  ColumnId column_;
  std::shared_ptr<const KeyFilter> filter_;
  // Since the last verdict.
  mutable std::atomic<std::uint64_t> tested_ = 0;
  mutable std::atomic<std::uint64_t> passed_ = 0;
  mutable std::atomic<std::int64_t> blocks_to_rest_ = 0;
};

/// Those of the Read's key filters that their joins have posted.
std::deque<KeyTest> key_tests_of(const Read& read, const KeyFilterBoard& board);

/// False only if no row within those statistics passes them all.
bool may_pass_keys(const Read& read, const std::deque<KeyTest>& tests, const ColumnRanges& ranges);
/// The same for the `key=value` folders of one of the Read's files.
bool may_pass_keys(const Read& read, const std::deque<KeyTest>& tests, std::size_t file);

}  // namespace headrace
