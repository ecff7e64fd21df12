#include "exec/spill/batch_store.h"

#include <algorithm>
#include <deque>
#include <limits>
#include <mutex>
#include <optional>
#include <vector>

#include "column/codec.h"
#include "exec/spill/spill_file.h"

namespace headrace {
namespace {

/// Marks a ticket's place as one in the file. Without it, the place is a slot's index.
constexpr std::uint64_t kOnDisk = std::uint64_t{1} << 63;

BatchStore::Ticket make_ticket(std::uint64_t place, const Batch& batch, std::size_t bytes) {
  constexpr std::size_t kMax = std::numeric_limits<std::uint32_t>::max();
  return {place, static_cast<std::uint32_t>(batch.size()),
          static_cast<std::uint32_t>(std::min(bytes, kMax))};
}

}  // namespace

struct BatchStore::State {
  /// A batch that was put in memory.
  struct Slot {
    std::optional<Batch> batch;
    std::size_t reserved = 0;
    std::uint64_t place = 0;  ///< In the file, after `spill_all`.
  };

  State(SpillSpace& space, MemoryAccount& memory) : account(memory), file(space) {}

  std::uint64_t write(const Batch& batch, std::size_t bytes) {
    ByteWriter encoded;
    encoded.reserve(bytes);
    encode_batch(batch, encoded);
    return file.append(encoded.view());
  }

  /// The slot's batch or, having none, its place in the file. With `last`, the slot is freed.
  Slot look_up(std::uint64_t place, bool last) {
    if ((place & kOnDisk) != 0) return {.batch = {}, .place = place & ~kOnDisk};
    const std::scoped_lock lock(mutex);
    if (!last) return slots[place];
    account.release(slots[place].reserved);
    free_slots.push_back(place);
    return std::exchange(slots[place], {});
  }

  Batch fetch(Ticket ticket, bool last) {
    Slot slot = look_up(ticket.place, last);
    return slot.batch ? std::move(*slot.batch) : decode_batch(file.read(slot.place));
  }

  MemoryAccount& account;
  SpillFile file;
  std::mutex mutex;
  std::deque<Slot> slots;
  std::vector<std::size_t> free_slots;
};

BatchStore::BatchStore(SpillSpace& space, MemoryAccount& account)
    : state_(std::make_unique<State>(space, account)) {}

BatchStore::~BatchStore() {
  for (const State::Slot& slot : state_->slots) state_->account.release(slot.reserved);
}

BatchStore::Ticket BatchStore::put(const Batch& batch) {
  const std::size_t bytes = batch.bytes();
  if (!state_->account.try_reserve(bytes)) {
    return make_ticket(state_->write(batch, bytes) | kOnDisk, batch, bytes);
  }
  State::Slot slot{.batch = batch.compacted(), .reserved = bytes};

  const std::scoped_lock lock(state_->mutex);
  std::size_t index = state_->slots.size();
  if (state_->free_slots.empty()) {
    state_->slots.emplace_back();
  } else {
    index = state_->free_slots.back();
    state_->free_slots.pop_back();
  }
  state_->slots[index] = std::move(slot);
  return make_ticket(index, batch, bytes);
}

BatchStore::Ticket BatchStore::spill(const Batch& batch) {
  const std::size_t bytes = batch.bytes();
  return make_ticket(state_->write(batch, bytes) | kOnDisk, batch, bytes);
}

Batch BatchStore::get(Ticket ticket) const { return state_->fetch(ticket, false); }

Batch BatchStore::take(Ticket ticket) { return state_->fetch(ticket, true); }

void BatchStore::spill_all() {
  const std::scoped_lock lock(state_->mutex);
  for (State::Slot& slot : state_->slots) {
    if (!slot.batch) continue;
    slot.place = state_->write(*slot.batch, slot.reserved);
    slot.batch.reset();
    state_->account.release(std::exchange(slot.reserved, 0));
  }
}

bool BatchStore::has_spilled() const { return !state_->file.empty(); }

}  // namespace headrace
