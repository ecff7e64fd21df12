#include "exec/sort/run_builder.h"

#include <limits>
#include <utility>

namespace headrace {
namespace {

/// While it is sorted, a row needs an entry and room to move that to.
constexpr std::size_t kEntryBytesPerRow = 2 * sizeof(SortEntry);
/// Rows beyond the top are dropped no more often than this, so that a small top is cheap too.
constexpr std::size_t kLeastRowsBetweenCuts = 1024;

}  // namespace

void RunBuilder::add(const Batch& batch, std::int64_t position) {
  const Batch wanted = cutoff_ ? without_rows_past_cutoff(batch) : batch;
  if (wanted.empty()) return;
  make_room();
  const std::size_t offset = rows_.size();
  codec_.encode(wanted, position, rows_);
  row_count_ += wanted.size();
  const std::size_t added = rows_.size() - offset + (wanted.size() * kEntryBytesPerRow);
  if (is_scattering_) is_scattering_ = scatter(offset, wanted.size());

  const bool next_batch_fits =
      rows_.size() + (row_count_ * kEntryBytesPerRow) + added <= run_bytes_;
  const bool far_past_top =
      options_.top && row_count_ >= kLeastRowsBetweenCuts && row_count_ / 2 >= *options_.top;
  if (next_batch_fits && !far_past_top) return;
  if (!start_scattering() && row_count_ > 0) flush(true);
  is_scattering_ = scatterer_.has_value();
}

std::vector<PackedRun> RunBuilder::finish() {
  if (scatterer_) scatterer_->finish();
  if (row_count_ > 0) flush(false);
  rows_ = {};
  room_.resize(0);
  return std::move(runs_);
}

bool RunBuilder::scatter(std::size_t offset, std::size_t count) {
  const std::size_t taken = count - scatterer_->scatter(rows_, offset);
  row_count_ -= taken;
  return taken > count / 4;
}

bool RunBuilder::start_scattering() {
  if (scatterer_ || options_.top) return false;
  Buckets* const buckets = buckets_for_(rows_.view(), row_count_);
  if (buckets == nullptr) return false;
  scatterer_.emplace(*buckets);
  return scatter(0, row_count_);
}

/// A small input stays small. A larger one gets all its room at once, which spares the copies.
void RunBuilder::make_room() {
  constexpr std::size_t kSmallInput = std::size_t{512} << 10;
  if (room_.bytes() == 0) room_.resize(run_bytes_);
  if (rows_.size() > kSmallInput && rows_.capacity() < run_bytes_) {
    rows_.reserve(run_bytes_ - rows_.size());
  }
}

Batch RunBuilder::first_key_of(Batch batch) const {
  batch.keep({options_.keys.front().column});
  return batch;
}

Batch RunBuilder::without_rows_past_cutoff(const Batch& batch) const {
  ByteWriter keys;
  cutoff_->codec.encode(first_key_of(batch), 0, keys);
  const PackedRow cutoff(cutoff_->row.view().data());
  std::vector<Row> kept;
  PackedRow key(keys.view().data());
  for (Row row = 0; row < batch.size(); ++row, key = key.next()) {
    if (key.precedes(cutoff)) kept.push_back(row);
  }
  return batch.select(std::move(kept));
}

void RunBuilder::set_cutoff(const SortEntry& last) {
  const Batch key = first_key_of(codec_.decode({&last, 1}, nullptr));
  cutoff_ = Cutoff{RowCodec(key, std::span(options_.keys).first(1)), {}};
  // So late a position that rows which tie with it are kept.
  cutoff_->codec.encode(key, std::numeric_limits<std::int64_t>::max() / 2, cutoff_->row);
}

/// The entries lie behind the rows, so one buffer serves long and short rows alike.
std::span<const SortEntry> RunBuilder::sort() {
  char* const end = rows_.reserve(alignof(SortEntry) + (row_count_ * kEntryBytesPerRow));
  const std::span entries(reinterpret_cast<SortEntry*>(end + (-rows_.size() % alignof(SortEntry))),
                          row_count_);
  PackedRow row(rows_.view().data());
  for (SortEntry& entry : entries) entry = SortEntry::of(std::exchange(row, row.next()));
  radix_sort(entries, entries.data() + entries.size());
  return entries;
}

void RunBuilder::flush(bool may_keep) {
  std::span<const SortEntry> sorted = sort();
  std::size_t bytes = rows_.size();
  if (options_.top && sorted.size() >= *options_.top) {
    for (const SortEntry& entry : sorted.subspan(*options_.top)) bytes -= entry.row.size();
    sorted = sorted.first(*options_.top);
    if (!options_.keys.empty()) set_cutoff(sorted.back());
  }

  ByteWriter kept;
  if (may_keep && sorted.size() < row_count_ && bytes <= run_bytes_ / 8) {
    kept.reserve(bytes);
    for (const SortEntry& entry : sorted) kept.append({entry.row.start(), entry.row.size()});
    row_count_ = sorted.size();
  } else {
    runs_.push_back(store_.add(sorted, bytes));
    row_count_ = 0;
  }
  rows_.clear();
  rows_.append(kept.view());
}

}  // namespace headrace
