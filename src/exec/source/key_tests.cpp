#include "exec/source/key_tests.h"

#include <algorithm>

namespace headrace {

bool KeyTest::is_due() const { return blocks_to_rest_ <= 0 || blocks_to_rest_.fetch_sub(1) <= 0; }

std::vector<Row> KeyTest::select(const Batch& rows) const {
  constexpr std::uint64_t kTrialRows = 8192;
  // Later rows may differ, so it is tried again.
  constexpr std::int64_t kRestingBlocks = 64;
  std::vector<Row> passing = filter_->select(rows.encoded(column_));
  passed_ += passing.size();
  tested_ += rows.size();
  if (tested_ >= kTrialRows && passed_.exchange(0) > tested_.exchange(0) / 8 * 7)
    blocks_to_rest_ = kRestingBlocks;
  return passing;
}

std::deque<KeyTest> key_tests_of(const Read& read, const KeyFilterBoard& board) {
  std::deque<KeyTest> tests;
  for (const Read::KeyFilter& planned : read.key_filters) {
    std::shared_ptr<const KeyFilter> filter = board.find(planned.join, planned.condition);
    if (filter && std::ranges::all_of(planned.checking_joins,
                                      [&](StepId join) { return board.is_unique(join); }))
      tests.emplace_back(planned.column, std::move(filter));
  }
  return tests;
}

bool may_pass_keys(const Read& read, const std::deque<KeyTest>& tests, const ColumnRanges& ranges) {
  return std::ranges::all_of(tests, [&](const KeyTest& test) {
    const auto field = std::ranges::find(read.fields, test.column(), &Field::id);
    return field == read.fields.end() ||
           test.filter().may_match(ranges(field - read.fields.begin()));
  });
}

bool may_pass_keys(const Read& read, const std::deque<KeyTest>& tests, std::size_t file) {
  for (const KeyTest& test : tests) {
    for (const Read::PartitionKey& key : read.partition_keys) {
      if (key.field.id != test.column()) continue;
      const Column value =
          Column::constant(key.field.type.kind, key.values[file - read.first_file], 1);
      if (test.filter().select({value}).empty()) return false;
    }
  }
  return true;
}

}  // namespace headrace
