#include "exec/groups/window_values.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "column/exact_sum.h"
#include "column/nested.h"
#include "exec/batch_bytes.h"

namespace headrace {
namespace {

std::vector<Row> group_of_each_row(Rows ends) {
  std::vector<Row> groups;
  for (Row group = 0; group < ends.size(); ++group) groups.resize(ends[group], group);
  return groups;
}

void add_pairs(const Groups& groups, const Column& values, KeyTable& pairs) {
  Column numbers = Column::allocate(Kind::Int, values.size());
  std::ranges::copy(group_of_each_row(groups.ends), numbers.mutable_values<std::int64_t>().begin());
  const Column keys[] = {numbers, values};
  std::vector<std::uint64_t> hashes(values.size());
  std::vector<Row> found(values.size());
  hash_keys(keys, hashes);
  pairs.insert(keys, hashes, found);
}

/// Each group's values, by first appearance.
Column arrays_of(const KeyTable& pairs, std::size_t groups, const Total& total) {
  std::vector<Row> all(pairs.size());
  std::iota(all.begin(), all.end(), Row{0});
  const std::vector<Column> keys = pairs.keys(all);
  std::vector<Row> sizes(groups);
  for (const std::int64_t group : keys[0].values<std::int64_t>()) ++sizes[group];
  return lists_of(total.result.type, keys[1], sizes);
}

}  // namespace

GroupTotals::Calls::Calls(const Window& window) : place(window.place) {
  for (const Total& total : window.totals) {
    (window.without_repeats.contains(total.result.id) ? without_repeats : folded).push_back(total);
  }
}

GroupTotals::GroupTotals(const Calls& calls, const ValueSpace& space, std::size_t groups)
    : calls_(calls), space_(space), totals_(calls.folded, calls.place, &space), results_(groups) {
  totals_.grow(groups);
  for (const Total& total : calls.without_repeats) {
    distinct_.emplace_back(std::vector{Kind::Int, total.args.front().type.kind});
  }
}

void GroupTotals::add(Groups groups) {
  Column places = Column::allocate(Kind::Int, groups.rows.size());
  const std::span<std::int64_t> values = places.mutable_values<std::int64_t>();
  std::iota(values.begin(), values.end(), std::exchange(rows_, rows_ + std::ssize(values)));
  groups.rows.set(calls_.place, places);
  totals_.add_runs(groups.rows, 0, groups.ends);

  std::size_t bytes = 0;
  for (std::size_t i = 0; i < distinct_.size(); ++i) {
    add_pairs(groups, groups.rows[calls_.without_repeats[i].args.front().id], distinct_[i]);
    // The array is made while the table stands.
    bytes += (2 * distinct_[i].bytes()) + (distinct_[i].size() * sizeof(Value));
  }
  // Several groups come together only if their rows are few.
  if (results_.size() == 1 && bytes > space_.result_bytes) too_large_ = 0;
}

void GroupTotals::finish() {
  failures_ = failures_of(calls_.folded, totals_.finish(0, results_));
  const auto large = std::ranges::find(failures_.all(), kGroupTooLarge, &RowFailure::category);
  if (large != failures_.all().end()) too_large_ = large->row;
  for (std::size_t i = 0; i < distinct_.size(); ++i) {
    const Total& total = calls_.without_repeats[i];
    results_.set(total.result.id, arrays_of(distinct_[i], results_.size(), total));
  }
  distinct_.clear();
  weights_ = row_weights(results_, results_.ids());
}

void GroupTotals::broadcast_to(Groups& groups, RowFailures& failures) const {
  const Batch spread = results_.select(group_of_each_row(groups.ends));
  for (const ColumnId id : spread.ids()) groups.rows.set_from(id, spread, id);
  for (RowFailure failure : failures_.all()) {
    const Row group = failure.row;
    for (failure.row = groups.first_row(group); failure.row < groups.ends[group]; ++failure.row) {
      failures.add(failure);
    }
  }
}

void RunningValues::add_to(Groups& groups) {
  if (window_.running.empty()) return;
  const std::vector<Column> counts = ranks(groups);
  for (const Window::Running& value : window_.running) {
    const int which =
        std::to_underlying(value.function) - std::to_underlying(cxl::WindowFunction::RowNumber);
    groups.rows.set(value.result.id, counts[which]);
  }
}

std::vector<Column> RunningValues::ranks(const Groups& groups) {
  const std::size_t size = groups.rows.size();
  std::vector<std::uint8_t> ends_tie(size);
  std::vector<Column> order;
  order.reserve(window_.order.size());
  for (const SortKey& key : window_.order) order.push_back(groups.rows[key.column]);
  if (!order.empty()) mark_key_changes(order, ends_tie);
  ends_tie[0] =
      number_ > 0 && std::is_neq(compare_rows(last_row_, 0, groups.rows, 0, window_.order));
  last_row_ = groups.rows.slice(size - 1, 1);

  std::vector<Column> counts(3);
  std::ranges::generate(counts, [&] { return Column::allocate(Kind::Int, size); });
  Row row = 0;
  for (const Row end : groups.ends) {
    if (row > 0) number_ = dense_rank_ = 0;
    for (; row < end; ++row) {
      if (++number_ == 1 || ends_tie[row] != 0) {
        rank_ = number_;
        ++dense_rank_;
      }
      counts[0].mutable_values<std::int64_t>()[row] = number_;
      counts[1].mutable_values<std::int64_t>()[row] = rank_;
      counts[2].mutable_values<std::int64_t>()[row] = dense_rank_;
    }
  }
  return counts;
}

}  // namespace headrace
