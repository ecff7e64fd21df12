#include "exec/spill/batch_store.h"

#include <algorithm>
#include <limits>

#include "column/codec.h"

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

std::uint64_t BatchStore::write(const Batch& batch, std::size_t bytes) {
  ByteWriter encoded;
  encoded.reserve(bytes);
  encode_batch(batch, encoded);
  return file_.append(encoded.view());
}

Batch BatchStore::load(Slot slot) const {
  return slot.batch ? *std::move(slot.batch) : decode_batch(file_.read(slot.place));
}

BatchStore::~BatchStore() {
  for (const Slot& slot : slots_) account_.release(slot.reserved);
}

BatchStore::Ticket BatchStore::put(const Batch& batch) {
  const std::size_t bytes = batch.bytes();
  if (!account_.try_reserve(bytes)) return make_ticket(write(batch, bytes) | kOnDisk, batch, bytes);
  Slot slot{.batch = batch.compacted(), .reserved = bytes};

  const std::scoped_lock lock(mutex_);
  std::size_t index = slots_.size();
  if (free_slots_.empty()) {
    slots_.emplace_back();
  } else {
    index = free_slots_.back();
    free_slots_.pop_back();
  }
  slots_[index] = std::move(slot);
  return make_ticket(index, batch, bytes);
}

BatchStore::Ticket BatchStore::spill(const Batch& batch) {
  const std::size_t bytes = batch.bytes();
  return make_ticket(write(batch, bytes) | kOnDisk, batch, bytes);
}

Batch BatchStore::get(Ticket ticket) const {
  if ((ticket.place & kOnDisk) != 0) return load({.place = ticket.place & ~kOnDisk});
  std::unique_lock lock(mutex_);
  Slot slot = slots_[ticket.place];
  lock.unlock();
  return load(std::move(slot));
}

Batch BatchStore::take(Ticket ticket) {
  if ((ticket.place & kOnDisk) != 0) return get(ticket);
  std::unique_lock lock(mutex_);
  Slot slot = std::exchange(slots_[ticket.place], {});
  account_.release(slot.reserved);
  free_slots_.push_back(ticket.place);
  lock.unlock();
  return load(std::move(slot));
}

void BatchStore::drop(Ticket ticket) {
  if ((ticket.place & kOnDisk) == 0) take(ticket);
}

void BatchStore::spill_all() {
  const std::scoped_lock lock(mutex_);
  for (Slot& slot : slots_) {
    if (!slot.batch) continue;
    slot.place = write(*slot.batch, slot.reserved);
    slot.batch.reset();
    account_.release(std::exchange(slot.reserved, 0));
  }
}

}  // namespace headrace
