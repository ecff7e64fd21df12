#include "exec/sort/sorted_runs.h"

#include <algorithm>
#include <limits>
#include <mutex>
#include <utility>

namespace headrace {

class SharedBlock {
 public:
  SharedBlock(const RunStore& store, PackedBlock& block)
      : store_(store), block_(block), memory_(std::move(block.memory)) {}

  const OpenBlock& open() {
    const std::scoped_lock lock(mutex_);
    if (!open_.owner) open_ = store_.open(block_, memory_);
    return open_;
  }

 private:
  const RunStore& store_;
  const PackedBlock& block_;
  std::shared_ptr<const Buffer> memory_;
  std::mutex mutex_;
  OpenBlock open_;
};

namespace {

std::size_t index_bytes(const std::vector<PackedBlock>& blocks) {
  std::size_t bytes = blocks.capacity() * sizeof(PackedBlock);
  for (const PackedBlock& block : blocks) bytes += block.fence.capacity();
  return bytes;
}

std::size_t memory_bytes(const std::vector<PackedBlock>& blocks) {
  std::size_t bytes = 0;
  for (const PackedBlock& block : blocks) {
    if (block.memory && block.place == 0) bytes += block.memory->size();
  }
  return bytes;
}

std::string shortest_fence(PackedRow before, PackedRow after) {
  return std::string(after.content().substr(0, after.shared_bytes(before) + 1));
}

/// While it is sorted, a row needs an entry and room to move that to.
constexpr std::size_t kEntryBytesPerRow = 2 * sizeof(SortEntry);
/// Rows beyond the top are dropped no more often than this, so that a small top is cheap too.
constexpr std::size_t kLeastRowsBetweenCuts = 1024;

using Offsets = std::span<const std::uint32_t>;

/// How many of the rows precede `fence`.
std::size_t count_before(const char* start, Offsets offsets, std::string_view fence) {
  const auto precedes = [&](std::uint32_t offset) {
    return PackedRow(start + offset).precedes(fence);
  };
  return static_cast<std::size_t>(std::ranges::partition_point(offsets, precedes) -
                                  offsets.begin());
}

}  // namespace

std::size_t PackedRun::open_bytes() const {
  std::size_t most = 0;
  for (const PackedBlock& block : blocks) {
    most = std::max(most, (block.memory ? 0 : block.bytes) + (block.rows * sizeof(std::uint32_t)));
  }
  return most;
}

/// The list of blocks stays in memory. Once it is large, blocks double whenever it has grown a
/// little more, so it grows with the logarithm of the input.
std::size_t RunStore::block_bytes() const {
  constexpr std::size_t kFreeSteps = 3;
  constexpr std::size_t kMaxDoublings = 6;
  const std::size_t steps = index_bytes_ / ((account_.limit() / 32) + 1);
  return first_block_bytes_ << std::min(steps - std::min(steps, kFreeSteps), kMaxDoublings);
}

/// On disk, if `bytes_in_memory` is 0. Otherwise that is the size of the rows.
std::vector<PackedBlock> RunStore::write(std::span<const SortEntry> rows, std::string fence,
                                         std::size_t first_bytes, std::size_t bytes_in_memory) {
  constexpr std::size_t kRowsAhead = 16;
  std::vector<PackedBlock> blocks;
  ByteWriter for_disk;
  std::shared_ptr<Buffer> memory;
  std::size_t filled = 0;
  for (std::size_t next = 0; next < rows.size();) {
    const std::size_t first_row_bytes = rows[next].row.size();
    if (bytes_in_memory > 0 && (!memory || filled + first_row_bytes > memory->size())) {
      memory =
          std::make_shared<Buffer>(std::clamp(kHugePageBuffer, first_row_bytes, bytes_in_memory));
      filled = 0;
    }
    const std::size_t target = blocks.empty() ? first_bytes : block_bytes();
    const std::size_t room = memory ? memory->size() - filled : ~std::size_t{0};
    char* const start = memory ? memory->data() + filled : nullptr;
    PackedBlock& block = blocks.emplace_back();
    block.fence =
        next == 0 ? std::exchange(fence, {}) : shortest_fence(rows[next - 1].row, rows[next].row);
    const std::size_t first = next;
    std::size_t bytes = 0;
    do {
      rows[std::min(next + kRowsAhead, rows.size() - 1)].row.prefetch();
      const PackedRow row = rows[next].row;
      const std::size_t size = row.size();
      if (bytes + size > room) break;
      if (start != nullptr) {
        copy_padded(start + bytes, row.start(), size);
      } else {
        for_disk.commit(copy_padded(for_disk.reserve(size), row.start(), size));
      }
      bytes += size;
    } while (++next < rows.size() && bytes < target);
    block.memory = memory;
    block.place = memory ? std::exchange(filled, filled + bytes) : file_.append(for_disk.view());
    for_disk.clear();
    block.bytes = bytes;
    block.rows = next - first;
    if (memory) bytes_in_memory -= bytes;
  }
  blocks.shrink_to_fit();
  return blocks;
}

PackedRun RunStore::add(std::span<const SortEntry> rows, std::size_t bytes) {
  constexpr std::size_t kFirstFenceBytes = 64;
  // The merge needs some of the account.
  const bool has_room = account_.try_extend((account_.used() + bytes) / 7 * 8);
  PackedRun run{{}, Reservation(account_)};
  const bool stays = has_room && run.reservation.try_resize(bytes);

  // Runs of random rows would all start their blocks at about the same keys, and the merge would
  // get a few huge pieces. First blocks of many sizes spread the fences evenly.
  const std::size_t first_bytes = block_bytes() * (runs_added_++ * 159 % 256) / 256;
  run.blocks = write(rows, std::string(rows.front().row.content().substr(0, kFirstFenceBytes)),
                     first_bytes, stays ? bytes : 0);
  const std::size_t index = index_bytes(run.blocks);
  index_bytes_ += index;
  run.reservation.resize(memory_bytes(run.blocks) + index);
  return run;
}

std::vector<PackedBlock> RunStore::spill(std::span<const SortEntry> rows, std::string fence) {
  return write(rows, std::move(fence), block_bytes(), 0);
}

PackedRun RunStore::run_on_disk(std::vector<PackedBlock> blocks) {
  PackedRun run{std::move(blocks), Reservation(account_)};
  run.reservation.resize(index_bytes(run.blocks));
  return run;
}

OpenBlock RunStore::open(const PackedBlock& block, std::shared_ptr<const Buffer> memory) const {
  OpenBlock open;
  const std::size_t place = memory ? block.place : 0;
  open.owner = memory ? std::move(memory) : std::make_shared<const Buffer>(file_.read(block.place));
  open.start = open.owner->data() + place;
  open.offsets.resize(block.rows);
  std::size_t next = 0;
  for (std::uint32_t& offset : open.offsets) {
    offset = static_cast<std::uint32_t>(next);
    next += PackedRow(open.start + next).size();
  }
  return open;
}

void RunBuilder::add(const Batch& batch, std::int64_t position) {
  const Batch wanted = cutoff_ ? without_rows_past_cutoff(batch) : batch;
  if (wanted.empty()) return;
  make_room();
  const std::size_t before = rows_.size() + (row_count_ * kEntryBytesPerRow);
  codec_.encode(wanted, position, rows_);
  row_count_ += wanted.size();
  const std::size_t held = rows_.size() + (row_count_ * kEntryBytesPerRow);

  const bool next_batch_fits = held + (held - before) <= run_bytes_;
  const bool far_past_top =
      options_.top && row_count_ >= kLeastRowsBetweenCuts && row_count_ / 2 >= *options_.top;
  if (!next_batch_fits || far_past_top) flush(true);
}

std::vector<PackedRun> RunBuilder::finish() {
  if (row_count_ > 0) flush(false);
  rows_ = {};
  room_.resize(0);
  return std::move(runs_);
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

MergedRows KeyRange::merge() const {
  std::vector<std::pair<const char*, Offsets>> slices;
  auto owners = std::make_shared<std::vector<std::shared_ptr<const Buffer>>>();
  std::size_t count = 0;
  for (const auto& shared : blocks) {
    const OpenBlock& block = shared->open();
    Offsets slice = block.offsets;
    slice = slice.subspan(count_before(block.start, slice, low));
    if (high) slice = slice.first(count_before(block.start, slice, *high));
    if (slice.empty()) continue;
    slices.emplace_back(block.start, slice);
    owners->push_back(block.owner);
    count += slice.size();
  }

  Buffer memory(2 * count * sizeof(SortEntry));
  const std::span entries(memory.as<SortEntry>(), count);
  SortEntry* next = entries.data();
  for (const auto& [start, slice] : slices) {
    for (const std::uint32_t offset : slice) *next++ = SortEntry::of(PackedRow(start + offset));
  }
  if (slices.size() > 1) radix_sort(entries, next);
  return {std::move(memory), entries, std::move(owners)};
}

RunMerger::RunMerger(const RunStore& store, std::span<PackedRun> runs, std::size_t range_bytes)
    : store_(store), runs_(runs), range_bytes_(range_bytes), current_(runs.size()) {
  for (std::size_t run = 0; run < runs.size(); ++run) waiting_.push_back({run, 0});
  // A sorted list is a heap.
  std::ranges::sort(waiting_,
                    [&](Cursor a, Cursor b) { return block_at(a).fence < block_at(b).fence; });
}

std::shared_ptr<SharedBlock> RunMerger::take(Cursor cursor) {
  PackedRun& run = runs_[cursor.run];
  PackedBlock& block = block_at(cursor);
  const bool is_last_in_its_memory =
      block.memory &&
      (&block == &run.blocks.back() || run.blocks[cursor.block + 1].memory != block.memory);
  if (is_last_in_its_memory) passed_.push_back({block.memory, block.memory->size(), &run});
  return std::make_shared<SharedBlock>(store_, block);
}

std::optional<KeyRange> RunMerger::next() {
  std::erase_if(passed_, [](const Passed& passed) {
    if (!passed.memory.expired()) return false;
    passed.run->reservation.resize(passed.run->reservation.bytes() - passed.bytes);
    return true;
  });
  if (waiting_.empty()) return std::nullopt;
  KeyRange range;
  range.low = block_at(waiting_.front()).fence;
  for (const auto& block : current_) {
    if (block) range.blocks.push_back(block);
  }

  const auto is_later = [&](Cursor a, Cursor b) { return block_at(b).fence < block_at(a).fence; };
  for (std::size_t bytes = 0; bytes < range_bytes_ && !waiting_.empty();) {
    std::ranges::pop_heap(waiting_, is_later);
    Cursor& cursor = waiting_.back();
    const PackedRun& run = runs_[cursor.run];
    bytes += block_at(cursor).bytes;
    current_[cursor.run] = take(cursor);
    range.blocks.push_back(current_[cursor.run]);
    if (++cursor.block == run.blocks.size()) {
      waiting_.pop_back();
    } else {
      std::ranges::push_heap(waiting_, is_later);
    }
  }
  if (!waiting_.empty()) range.high = block_at(waiting_.front()).fence;
  return range;
}

}  // namespace headrace
