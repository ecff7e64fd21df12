#include "exec/join/build_table.h"

#include <algorithm>

#include "exec/batch_bytes.h"
#include "exec/run.h"

namespace headrace {
namespace {

Batch load_rows(Run& run, BatchStore& store, std::span<const BatchStore::Ticket> batches) {
  std::vector<Batch> parts(batches.size());
  const std::size_t lanes = std::min<std::size_t>(run.threads(), parts.size());
  parallel_for(&run, lanes, [&](std::size_t lane) {
    for (std::size_t i = lane; i < parts.size(); i += lanes) {
      parts[i] = store.take(batches[i]);
    }
  });
  const ColumnSet id_set = parts.front().ids();
  const std::vector<ColumnId> ids(id_set.begin(), id_set.end());
  std::vector<Column> columns(ids.size());
  parallel_for(&run, ids.size(), [&](std::size_t i) {
    std::vector<Column> pieces;
    pieces.reserve(parts.size());
    for (const Batch& part : parts) pieces.push_back(part[ids[i]]);
    columns[i] = concat(pieces);
  });
  Batch rows(columns.front().size());
  for (std::size_t i = 0; i < ids.size(); ++i) rows.set(ids[i], std::move(columns[i]));
  return rows;
}

}  // namespace

BuildTable::BuildTable(Run& run, const JoinShape& shape, BatchStore& store,
                       std::span<const BatchStore::Ticket> batches)
    : shape_(shape),
      batch_rows_(run.batch_rows()),
      batch_bytes_(batch_bytes(run)),
      rows_(batches.empty() ? shape.null_rows(shape.build_held, 0)
                            : load_rows(run, store, batches)),
      keys_(shape.evaluate_keys(rows_, JoinSide::Build)),
      paired_(keeps_unpaired_build(shape.join.kind) ? rows_.size() : 0) {
  for (const ColumnId id : shape.build_held) short_weight_ += max_weight(rows_[id]);
  if (short_weight_ * batch_rows_ > batch_bytes_) {
    weights_ = row_weights(rows_, shape.build_held);
    short_weight_ = slot_bytes(shape.build_held, shape.columns);
  }
  index_.emplace(shape, shape.keys, keys_, rows_outside(keys_.excluded, rows_.size()), &run);
  if (!keys_.doubtful.empty()) {
    doubtful_index_.emplace(shape, shape.unguarded_keys, keys_, keys_.doubtful, &run);
  }
}

std::vector<Row> BuildTable::only_matches(const Batch& driver) const {
  const SideKeys keys = shape_.evaluate_keys(driver, JoinSide::Driver);
  std::vector<Row> matches = index_->only_candidates(keys, driver.size());
  for (std::size_t row = 0; row < keys.excluded.size(); ++row) {
    if (keys.excluded[row] != 0) matches[row] = kNoRow;
  }
  return matches;
}

Searches BuildTable::start_searches(const Batch& driver) const {
  const SideKeys keys = shape_.evaluate_keys(driver, JoinSide::Driver);
  Searches searches{index_->start_searches(keys, driver.size()),
                    std::vector(driver.size(), &*index_)};
  for (std::size_t row = 0; row < keys.excluded.size(); ++row) {
    if (keys.excluded[row] != 0) searches.slots[row] = {};
  }
  const std::vector<Row> in_doubt = rows_in_doubt(keys, driver.size());
  if (in_doubt.empty()) return searches;
  const JoinIndex& index = unguarded_index();
  const std::vector<SlotSearch> wider = index.start_searches(keys, driver.size());
  for (const Row row : in_doubt) {
    searches.slots[row] = wider[row];
    searches.indexes[row] = &index;
  }
  return searches;
}

/// The driver rows that are doubtful themselves, or may meet a doubtful build row.
std::vector<Row> BuildTable::rows_in_doubt(const SideKeys& driver, std::size_t size) const {
  std::vector<Row> rows = driver.doubtful;
  if (!doubtful_index_) return rows;
  std::vector<SlotSearch> searches = doubtful_index_->start_searches(driver, size);
  for (Row row = 0; row < size; ++row) {
    Row found = 0;
    if (driver.ruled_out[row] == 0 && !searches[row].done() &&
        doubtful_index_->next(searches[row], {&found, 1}) > 0) {
      rows.push_back(row);
    }
  }
  return rows;
}

const JoinIndex& BuildTable::unguarded_index() const {
  std::call_once(unguarded_built_, [this] {
    unguarded_index_.emplace(shape_, shape_.unguarded_keys, keys_,
                             rows_outside(keys_.ruled_out, rows_.size()), nullptr);
  });
  return *unguarded_index_;
}

void BuildTable::give_unpaired(std::size_t batch, Receiver& next) const {
  const std::size_t first = batch * batch_rows_;
  std::vector<Row> unpaired;
  for (std::size_t row = first; row < std::min(first + batch_rows_, rows_.size()); ++row) {
    if (!paired_[row].load(std::memory_order_relaxed)) unpaired.push_back(static_cast<Row>(row));
  }
  if (unpaired.empty()) return;
  Batch output = shape_.null_rows(shape_.step.needs[Join::kDriver], unpaired.size());
  std::vector<std::size_t> weights(unpaired.size());
  std::ranges::transform(unpaired, weights.begin(), [this](Row row) { return weight(row); });
  const Batch build = rows_.select(std::move(unpaired));
  for (const ColumnId id : shape_.build_given) output.set_from(id, build, id);
  output.set_from(shape_.join.position, build, shape_.join.position);
  for (const auto [start, count] : cut_by_weight(weights, batch_bytes_))
    next.push(output.slice(start, count));
}

}  // namespace headrace
