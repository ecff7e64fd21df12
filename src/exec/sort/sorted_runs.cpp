#include "exec/sort/sorted_runs.h"

#include <algorithm>
#include <utility>

namespace headrace {

namespace {

std::size_t index_bytes(const std::vector<PackedBlock>& blocks) {
  std::size_t bytes = blocks.capacity() * sizeof(PackedBlock);
  for (const PackedBlock& block : blocks) bytes += block.fence.capacity();
  return bytes;
}

std::size_t memory_bytes(const std::vector<PackedBlock>& blocks) {
  std::size_t bytes = 0;
  const RunMemory* last = nullptr;
  for (const PackedBlock& block : blocks) {
    if (std::exchange(last, block.memory.get()) != block.memory.get()) bytes += last->bytes();
  }
  return bytes;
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
  std::shared_ptr<RunMemory> memory;
  char* start = nullptr;
  std::size_t room = bytes_in_memory > 0 ? 0 : ~std::size_t{0};
  for (std::size_t next = 0; next < rows.size();) {
    if (const std::size_t size = rows[next].row.size(); size > room) {
      room = std::clamp(kHugePageBuffer, size, bytes_in_memory);
      memory = std::make_shared<RunMemory>();
      start = memory->add(room);
    }
    const std::size_t target = blocks.empty() ? first_bytes : block_bytes();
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
    block.bytes = bytes;
    block.rows = next - first;
    if (memory) {
      block.memory = memory;
      block.start = std::exchange(start, start + bytes);
      room -= bytes;
      bytes_in_memory -= bytes;
    } else {
      block.place = file_.append(for_disk.view());
      for_disk.clear();
    }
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

OpenBlock RunStore::open(const PackedBlock& block, std::shared_ptr<const void> memory) const {
  OpenBlock open{.owner = std::move(memory), .start = block.start};
  if (!open.owner) {
    const auto read = std::make_shared<const Buffer>(file_.read(block.place));
    open = {.owner = read, .start = read->data()};
  }
  open.offsets.resize(block.rows);
  std::size_t next = 0;
  for (std::uint32_t& offset : open.offsets) {
    offset = static_cast<std::uint32_t>(next);
    next += PackedRow(open.start + next).size();
  }
  return open;
}

}  // namespace headrace
