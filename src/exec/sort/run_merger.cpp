#include "exec/sort/run_merger.h"

#include <algorithm>
#include <mutex>
#include <utility>

namespace headrace {

class SharedBlock {
 public:
  SharedBlock(const RunStore& store, PackedBlock& block)
      : store_(store), block_(block), memory_(std::move(block.memory)) {}

  const PackedBlock& block() const { return block_; }
  const std::shared_ptr<const void>& memory() const { return memory_; }

  const OpenBlock& open() {
    const std::scoped_lock lock(mutex_);
    if (!open_.owner) open_ = store_.open(block_, memory_);
    return open_;
  }

 private:
  const RunStore& store_;
  const PackedBlock& block_;
  std::shared_ptr<const void> memory_;
  std::mutex mutex_;
  OpenBlock open_;
};

namespace {

using Offsets = std::span<const std::uint32_t>;

/// How many of the rows precede `fence`.
std::size_t count_before(const char* start, Offsets offsets, std::string_view fence) {
  const auto precedes = [&](std::uint32_t offset) {
    return PackedRow(start + offset).precedes(fence);
  };
  return static_cast<std::size_t>(std::ranges::partition_point(offsets, precedes) -
                                  offsets.begin());
}

/// Makes entries for the rows of a bucket that lie in the range, and returns their end.
SortEntry* pick_from_bucket(const PackedBlock& bucket, const KeyRange& range, SortEntry* out) {
  const std::uint64_t low = first_word(range.low);
  const std::uint64_t high = range.high ? first_word(*range.high) : ~std::uint64_t{0};
  for (std::size_t i = 0; i < bucket.pages.size(); ++i) {
    const std::string_view page = bucket.pages[i];
    const char* const page_ahead = bucket.pages[std::min(i + 1, bucket.pages.size() - 1)].data();
    for (const char* next = page.data(); next != page.data() + page.size();) {
      __builtin_prefetch(page_ahead + (next - page.data()));
      const PackedRow row(next);
      next = row.end();
      const std::uint64_t word = row.word(0);
      bool is_inside = word - low < high - low;
      if (word == low || word == high) [[unlikely]]
        is_inside = !row.precedes(range.low) && (!range.high || row.precedes(*range.high));
      *out = {word, row};
      out += is_inside ? 1 : 0;
    }
  }
  return out;
}

}  // namespace

MergedRows KeyRange::merge() const {
  std::vector<std::pair<const char*, Offsets>> slices;
  std::vector<const PackedBlock*> buckets;
  auto owners = std::make_shared<std::vector<std::shared_ptr<const void>>>();
  std::size_t most_rows = 0;
  for (const auto& shared : blocks) {
    if (!shared->block().pages.empty()) {
      most_rows += buckets.emplace_back(&shared->block())->rows;
      owners->push_back(shared->memory());
      continue;
    }
    const OpenBlock& block = shared->open();
    Offsets slice = block.offsets;
    slice = slice.subspan(count_before(block.start, slice, low));
    if (high) slice = slice.first(count_before(block.start, slice, *high));
    if (slice.empty()) continue;
    slices.emplace_back(block.start, slice);
    owners->push_back(block.owner);
    most_rows += slice.size();
  }

  Buffer memory(2 * most_rows * sizeof(SortEntry));
  SortEntry* next = memory.as<SortEntry>();
  for (const auto& [start, slice] : slices) {
    for (const std::uint32_t offset : slice) *next++ = SortEntry::of(PackedRow(start + offset));
  }
  for (const PackedBlock* bucket : buckets) next = pick_from_bucket(*bucket, *this, next);
  const std::span entries(memory.as<SortEntry>(), next);
  if (slices.size() > 1 || !buckets.empty()) radix_sort(entries, next);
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
  if (is_last_in_its_memory) passed_.push_back({block.memory, block.memory->bytes(), &run});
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
  // The range starts at the fence of that run's next block.
  current_[waiting_.front().run] = nullptr;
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
