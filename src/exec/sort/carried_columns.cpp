#include "exec/sort/carried_columns.h"

#include <algorithm>
#include <utility>

#include "exec/batch_bytes.h"
#include "exec/run.h"
#include "exec/sort/sorter.h"

namespace headrace {

/// Puts the stored columns back into rows that are in sequence.
class CarriedColumns::Fetcher final : public Consumer {
 public:
  Fetcher(const CarriedColumns& owner, Receiver& next) : owner_(owner), next_(next) {}

  /// Pushes a batch for each stored one that it meets.
  void push(Batch batch) override {
    const auto positions = batch[owner_.position_].values<std::int64_t>();
    for (std::size_t first = 0; first < positions.size();) {
      const std::int64_t start = open_at(positions[first]);
      std::vector<Row> rows;
      for (const std::int64_t position : positions.subspan(first)) {
        if (std::cmp_greater_equal(position - start, open_.size())) break;
        rows.push_back(static_cast<Row>(position - start));
      }
      HEADRACE_CHECK(!rows.empty());
      give(batch.slice(first, rows.size()), rows);
      first += rows.size();
    }
  }

 private:
  /// A join repeats rows, so they may come to far more than was stored.
  void give(const Batch& batch, Rows rows) {
    std::vector<RowRange> ranges = {{0, rows.size()}};
    if (std::ranges::adjacent_find(rows) != rows.end()) {
      if (open_weights_.empty()) open_weights_ = row_weights(open_, owner_.carried_);
      std::vector<std::size_t> weights(rows.size());
      std::ranges::transform(rows, weights.begin(), [&](Row row) { return open_weights_[row]; });
      ranges = cut_by_weight(weights, batch_bytes(owner_.run_));
    }
    for (const auto [first, count] : ranges) {
      Batch part = batch.slice(first, count);
      Batch columns = open_.select({rows.begin() + first, rows.begin() + first + count});
      // A few rows must not pin all the others.
      if (columns.size() < open_.size() / 2) columns = columns.compacted();
      for (const ColumnId id : owner_.carried_) part.set_from(id, columns, id);
      next_.push(std::move(part));
    }
  }

  /// Fetches the batch that holds `position`, and returns its first.
  std::int64_t open_at(std::int64_t position) {
    const Stored& stored =
        *std::prev(std::ranges::upper_bound(owner_.stored_, position, {}, &Stored::first_position));
    if (std::exchange(opened_, &stored) != &stored) {
      open_ = owner_.store_->get(stored.ticket);
      open_weights_.clear();
    }
    return stored.first_position;
  }

  const CarriedColumns& owner_;
  Receiver& next_;
  const Stored* opened_ = nullptr;
  Batch open_;
  std::vector<std::size_t> open_weights_;  // Empty until they are needed.
};

CarriedColumns::CarriedColumns(Run& run, MemoryAccount& account, ColumnSet carried,
                               ColumnId position)
    : run_(run),
      carried_(std::move(carried)),
      position_(position),
      store_(std::make_unique<BatchStore>(run.spill(), account)),
      sorter_(make_sorter(run, account, {.keys = {{position}}, .bytes_to_come = &bytes_})) {}

void CarriedColumns::set_aside(Batch& batch) {
  if (carried_.empty()) return;
  Batch columns = batch;
  columns.keep(carried_);
  for (const ColumnId id : carried_) batch.erase(id);
  const Stored stored{batch[position_].values<std::int64_t>().front(), store_->spill(columns)};
  bytes_ += stored.ticket.bytes;
  const std::scoped_lock lock(mutex_);
  stored_.push_back(stored);
}

void CarriedColumns::finish(Outlet& outlet) {
  if (carried_.empty()) return sorter_->finish(outlet);
  std::ranges::sort(stored_, {}, &Stored::first_position);
  const auto fetch =
      stateless_operator([this](std::size_t /*input*/, Worker& /*worker*/, Receiver& next) {
        return std::make_unique<Fetcher>(*this, next);
      });
  sorter_->finish(*run_.outlet_through(*fetch, 0, outlet));
  store_.reset();
}

}  // namespace headrace
