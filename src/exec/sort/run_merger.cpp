#include "exec/sort/run_merger.h"

#include <algorithm>
#include <mutex>

namespace headrace {

class SharedBlock {
 public:
  SharedBlock(const RunStore& store, const PackedRun& run, const PackedBlock& block)
      : store_(store), run_(run), block_(block) {}

  const OpenBlock& open() {
    const std::scoped_lock lock(mutex_);
    if (!open_.owner) open_ = store_.open(run_, block_);
    return open_;
  }

 private:
  const RunStore& store_;
  const PackedRun& run_;
  const PackedBlock& block_;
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

}  // namespace

MergedRows KeyRange::merge() const {
  std::vector<std::pair<const char*, Offsets>> shares;
  auto owners = std::make_shared<std::vector<std::shared_ptr<const Buffer>>>();
  std::size_t count = 0;
  for (const auto& shared : blocks) {
    const OpenBlock& block = shared->open();
    Offsets share = block.offsets;
    share = share.subspan(count_before(block.start, share, low));
    if (high) share = share.first(count_before(block.start, share, *high));
    if (share.empty()) continue;
    shares.emplace_back(block.start, share);
    owners->push_back(block.owner);
    count += share.size();
  }

  Buffer memory(2 * count * sizeof(SortEntry));
  const std::span entries(memory.as<SortEntry>(), count);
  SortEntry* next = entries.data();
  for (const auto& [start, share] : shares) {
    for (const std::uint32_t offset : share) *next++ = SortEntry::of(PackedRow(start + offset));
  }
  if (shares.size() > 1) radix_sort(entries, next);
  return {std::move(memory), entries, std::move(owners)};
}

RunMerger::RunMerger(const RunStore& store, std::span<const PackedRun> runs,
                     std::size_t range_bytes)
    : store_(store), runs_(runs), range_bytes_(range_bytes), current_(runs.size()) {
  for (std::size_t run = 0; run < runs.size(); ++run) waiting_.push_back({run, 0});
  // A sorted list is a heap.
  std::ranges::sort(waiting_,
                    [&](Cursor a, Cursor b) { return block_at(a).fence < block_at(b).fence; });
}

std::optional<KeyRange> RunMerger::next() {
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
    current_[cursor.run] = std::make_shared<SharedBlock>(store_, run, block_at(cursor));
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
