#include <algorithm>
#include <atomic>
#include <ranges>

#include "exec/groups/group_cutter.h"
#include "exec/operators.h"
#include "exec/ordered_operator.h"
#include "exec/run.h"
#include "exec/sort/row_codec.h"
#include "exec/sort/sorter.h"
#include "plan/steps/aggregate.h"

namespace headrace {
namespace {

/// Sorts the rows of each group, stably.
Batch sort_each_group(const Groups& groups, std::span<const SortKey> keys) {
  if (groups.ends.size() >= groups.rows.size()) return groups.rows;
  Batch key_columns(groups.rows.size());
  for (const SortKey& key : keys) key_columns.set(key.column, groups.rows[key.column]);
  ByteWriter packed;
  RowCodec(key_columns, keys).encode(key_columns, 0, packed);

  std::vector<const char*> starts(groups.rows.size());
  std::vector<SortEntry> entries(starts.size());
  PackedRow row(packed.view().data());
  for (std::size_t i = 0; i < starts.size(); ++i, row = row.next()) {
    starts[i] = row.keys();
    entries[i] = SortEntry::of(row);
  }
  std::vector<SortEntry> scratch(entries.size());
  std::vector<Row> sorted;
  sorted.reserve(entries.size());
  for (const Row end : groups.ends) {
    const std::span group = std::span(entries).first(end).subspan(sorted.size());
    const std::span own = std::span(starts).first(end).subspan(sorted.size());
    radix_sort(group, scratch.data());
    for (const SortEntry& entry : group)
      sorted.push_back(&*std::ranges::lower_bound(own, entry.row.keys()) - starts.data());
  }
  return groups.rows.select(std::move(sorted));
}

struct SortWithinGroupsPiece : PieceState {
  GroupCutter::Cut cut;
  /// The open group, if these rows made it too large.
  StoredGroup too_large;
  /// Whether an earlier group was too large.
  bool overflowed = false;
  std::unique_ptr<Consumer> sorter;
};

/// Streams while each group is small. Past a large one it is an ordinary sort, by the groups' order
/// and then its own.
class SortWithinGroupsOperator final : public OrderedOperator<SortWithinGroupsPiece> {
 public:
  SortWithinGroupsOperator(Run& run, const Step& step)
      : run_(run),
        sort_(*step.as<SortWithinGroups>()),
        group_keys_(
            std::ranges::to<std::vector>(std::views::transform(sort_.groups, &SortKey::column))),
        store_(run.spill(), run.memory(step)),
        cutter_(store_, group_keys_),
        max_bytes_(run.options().force_spill ? kMaxBytesWhenForced
                                             : std::min(kMaxBytes, run.memory(step).limit() / 8)) {
    std::vector<SortKey> keys = sort_.groups;
    keys.append_range(sort_.keys);
    sorter_ = make_sorter(run, run.memory(step), {.keys = std::move(keys)});
  }

  void finish(Outlet& outlet) override {
    sorter_->end_input(0);
    if (overflowed_) return sorter_->finish(outlet);
    outlet.drain(numbered_pieces(1, [this](std::size_t /*index*/, Worker& /*worker*/,
                                           Receiver& out) { give(cutter_.take_open(), out); }));
  }

 private:
  static constexpr std::size_t kMaxBytes = std::size_t{2} << 20;
  static constexpr std::size_t kMaxBytesWhenForced = 4096;

  void start(SortWithinGroupsPiece& piece) override {
    piece.sorter = sorter_->consumer(0, piece.worker, piece.next);
  }

  void prepare(SortWithinGroupsPiece& piece) override {
    if (!overflowed_) piece.cut = cutter_.prepare(find_groups(piece.batches, group_keys_));
  }

  void in_order(SortWithinGroupsPiece& piece) override {
    piece.overflowed = overflowed_;
    if (piece.overflowed) return;
    cutter_.carry(piece.cut);
    if (cutter_.open_bytes() <= max_bytes_) return;
    overflowed_ = true;
    piece.too_large = cutter_.take_open();
  }

  void emit(SortWithinGroupsPiece& piece) override {
    GroupCutter::Cut cut = std::exchange(piece.cut, {});
    if (piece.overflowed) {
      if (cut.last) store_.drop(*cut.last);
      for (Batch& batch : piece.batches) piece.sorter->push(std::move(batch));
      return;
    }
    const Groups whole = cutter_.complete(cut);
    give(cut.closed, piece.next);
    push_in_batches(sort_each_group(whole, sort_.keys), run_, piece.next);
    const StoredGroup too_large = std::exchange(piece.too_large, {});
    for (const BatchStore::Ticket part : too_large.parts) piece.sorter->push(store_.take(part));
  }

  void give(const StoredGroup& group, Receiver& out) {
    push_in_batches(sort_each_group(cutter_.load(group), sort_.keys), run_, out);
  }

  Run& run_;
  const SortWithinGroups& sort_;
  std::vector<ColumnId> group_keys_;
  BatchStore store_;
  std::unique_ptr<Operator> sorter_;

  GroupCutter cutter_;
  std::size_t max_bytes_;
  std::atomic<bool> overflowed_ = false;
};

}  // namespace

std::unique_ptr<Operator> make_sort_within_groups(Run& run, const Step& step) {
  return std::make_unique<SortWithinGroupsOperator>(run, step);
}

}  // namespace headrace
