#include "exec/sink/turns.h"

#include <algorithm>
#include <utility>

namespace headrace {
namespace {

/// Even a few rows take a buffer.
std::size_t room_for(const Pending& pending) {
  constexpr std::size_t kLeast = std::size_t{64} << 10;
  return pending.bytes == 0 ? 0 : std::max(pending.bytes, kLeast);
}

}  // namespace

bool Turns::try_park(const Worker& worker, Pending& pending) {
  const std::scoped_lock lock(mutex_);
  if (is_open(worker) || room_for(pending) > room_) return false;
  room_ -= room_for(pending);
  Parked& parked = parked_.emplace(worker.piece(), Parked{worker, {}}).first->second;
  if (pending.bytes == 0) return true;
  parked.pending = std::exchange(pending, {});
  if (!spare_.empty()) {
    pending = std::move(spare_.back());
    spare_.pop_back();
  }
  return true;
}

std::optional<Turns::Parked> Turns::leave(const Worker& worker) {
  const std::scoped_lock lock(mutex_);
  turnstile_.leave(worker);
  const auto next = parked_.extract(worker.piece() + 1);
  if (!next) return std::nullopt;
  room_ += room_for(next.mapped().pending);
  return std::move(next.mapped());
}

void Turns::recycle(Pending pending) {
  const std::scoped_lock lock(mutex_);
  if (!pending.shares.empty()) spare_.push_back(std::move(pending));
}

}  // namespace headrace
