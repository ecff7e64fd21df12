#include "exec/failure/id_set.h"

#include <algorithm>
#include <cstring>
#include <queue>
#include <utility>

namespace headrace {
namespace {

constexpr std::size_t kBlockIds = 128;

}  // namespace

IdSet::IdSet(SpillSpace& space, std::uint64_t memory)
    : max_held_(std::max<std::size_t>(memory / sizeof(WideId), 1)), file_(space) {}

void IdSet::add(std::span<const WideId> ids) {
  for (const WideId id : ids) {
    // Pages that are only reserved are not resident, and growing would hold two copies.
    held_.reserve(max_held_);
    held_.push_back(id);
    if (held_.size() == max_held_) spill_held();
  }
}

void IdSet::seal() {
  if (runs_.empty()) return sort_held();
  spill_held();
  held_.shrink_to_fit();
  if (runs_.size() > 1) runs_ = {merged_runs()};
}

bool IdSet::contains(WideId id) const {
  if (runs_.empty()) return std::ranges::binary_search(held_, id);
  const SortedRun& run = runs_.front();
  const auto after = std::ranges::upper_bound(run, id, {}, &Block::first);
  return after != run.begin() && std::ranges::binary_search(read(*(after - 1)), id);
}

void IdSet::for_each(const std::function<void(std::span<const WideId>)>& take) const {
  for (const SortedRun& run : runs_) {
    for (const Block& block : run) take(read(block));
  }
  if (!held_.empty()) take(held_);
}

void IdSet::sort_held() {
  std::ranges::sort(held_);
  held_.erase(std::ranges::unique(held_).begin(), held_.end());
}

void IdSet::spill_held() {
  if (held_.empty()) return;
  sort_held();
  write_blocks(held_, runs_.emplace_back());
  held_.clear();
}

void IdSet::write_blocks(std::span<const WideId> sorted, SortedRun& run) {
  for (std::size_t start = 0; start < sorted.size(); start += kBlockIds) {
    const auto ids = sorted.subspan(start, std::min(kBlockIds, sorted.size() - start));
    run.push_back(
        {ids.front(), file_.append({reinterpret_cast<const char*>(ids.data()), ids.size_bytes()})});
  }
}

std::vector<WideId> IdSet::read(const Block& block) const {
  const Buffer bytes = file_.read(block.place);
  std::vector<WideId> ids(bytes.size() / sizeof(WideId));
  std::memcpy(ids.data(), bytes.data(), bytes.size());
  return ids;
}

IdSet::SortedRun IdSet::merged_runs() {
  struct Cursor {
    std::vector<WideId> ids;
    std::size_t next_id = 0;
    std::size_t next_block = 0;
  };
  using Head = std::pair<WideId, std::size_t>;  // And its run.
  std::vector<Cursor> cursors(runs_.size());
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
  const auto advance = [&](std::size_t run) {
    Cursor& cursor = cursors[run];
    if (cursor.next_id == cursor.ids.size()) {
      if (cursor.next_block == runs_[run].size()) return;
      cursor.ids = read(runs_[run][cursor.next_block++]);
      cursor.next_id = 0;
    }
    heads.emplace(cursor.ids[cursor.next_id++], run);
  };
  for (std::size_t run = 0; run < runs_.size(); ++run) advance(run);

  SortedRun merged;
  std::vector<WideId> block;
  while (!heads.empty()) {
    const auto [id, run] = heads.top();
    heads.pop();
    advance(run);
    if (!block.empty() && block.back() == id) continue;
    if (block.size() == kBlockIds) write_blocks(std::exchange(block, {}), merged);
    block.push_back(id);
  }
  write_blocks(block, merged);
  return merged;
}

}  // namespace headrace
