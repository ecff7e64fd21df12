#include "exec/aggregate/rising_rows.h"

#include <algorithm>
#include <numeric>

#include "exec/run.h"

namespace headrace {
namespace {

/// Rows of long runs take more room than their totals, which a small table finds quickly.
template <class T>
bool rise_in_short_runs(std::span<const T> keys) {
  constexpr std::size_t kLongRun = 16;
  constexpr std::size_t kFewRows = 64;
  if (!std::ranges::is_sorted(keys)) return false;
  std::size_t runs = 1;
  for (std::size_t row = 1; row < keys.size(); ++row) runs += keys[row] != keys[row - 1] ? 1 : 0;
  return keys.size() <= std::max(runs * kLongRun, kFewRows);
}

bool may_rise(const Aggregate& aggregate) {
  return aggregate.partial_totals && aggregate.takes == Aggregate::Takes::Rows &&
         aggregate.gives == Aggregate::Gives::Results && aggregate.group_order.empty() &&
         aggregate.keys.size() == 1 && aggregate.run_keys.empty() && !aggregate.per_file &&
         (aggregate.keys[0].type.kind == Kind::Int || aggregate.keys[0].type.kind == Kind::String);
}

}  // namespace

RisingRows::RisingRows(Grouping& grouping)
    : grouping_(grouping),
      is_rising_(may_rise(grouping.aggregate())),
      store_(std::in_place, grouping.run().spill(), grouping.account()) {}

bool RisingRows::try_keep(const Batch& rows, Numbering& numbering, const Worker& worker) {
  if (!is_rising_) return false;
  const Column& keys = rows[grouping_.aggregate().keys[0].id];
  const bool has_nulls = keys.null_mask() != nullptr &&
                         std::ranges::contains(std::span(keys.null_mask(), keys.size()), 1);
  if (has_nulls || !(keys.kind() == Kind::Int ? rise_in_short_runs(keys.values<std::int64_t>())
                                              : rise_in_short_runs(keys.values<Text>()))) {
    return is_rising_ = false;
  }
  Kept kept{numbering.take(worker, rows.size()), {}, keys.value(0), keys.value(keys.size() - 1)};
  // Half of the account stays free, in case a table is needed after all.
  MemoryAccount& account = grouping_.account();
  kept.ticket = account.try_extend(2 * account.used()) ? store_->put(rows) : store_->spill(rows);

  const std::scoped_lock lock(mutex_);
  // Only workers that overtake each other come out of sequence, and so not by much.
  auto place = kept_.end();
  while (place != kept_.begin() && place[-1].position > kept.position) --place;
  if ((place != kept_.begin() && std::is_gt(compare(place[-1].last, kept.first))) ||
      (place != kept_.end() && std::is_gt(compare(kept.last, place->first)))) {
    is_rising_ = false;
  }
  kept_.insert(place, std::move(kept));
  return true;
}

void RisingRows::give(Outlet& outlet) {
  constexpr std::size_t kBatchesPerPiece = 4;
  const std::size_t pieces = (kept_.size() + kBatchesPerPiece - 1) / kBatchesPerPiece;
  outlet.drain(numbered_pieces(pieces, [&](std::size_t piece, Worker& /*worker*/, Receiver& next) {
    std::uint64_t ordinal = 0;
    const std::size_t end = std::min((piece + 1) * kBatchesPerPiece, kept_.size());
    for (const Kept& kept : std::span(kept_).first(end).subspan(piece * kBatchesPerPiece)) {
      Batch rows = store_->take(kept.ticket);
      rows.set_ordinals(std::exchange(ordinal, ordinal + rows.size()));
      if (!is_rising_) {
        Column positions = Column::allocate(Kind::Int, rows.size());
        std::ranges::iota(positions.mutable_values<std::int64_t>(), kept.position);
        rows.set(grouping_.aggregate().position.id, std::move(positions));
      }
      next.push(std::move(rows));
    }
  }));
  store_.reset();
}

}  // namespace headrace
