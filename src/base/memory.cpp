#include "base/memory.h"

#include <algorithm>

/// Null, unless the fault tests have preloaded a library that refuses chosen reservations.
extern "C" [[gnu::weak, gnu::visibility("default")]] bool headrace_refuses_reservation();

namespace headrace {

void MemoryAccount::join(MemoryPool& pool, std::size_t first, std::size_t last) {
  pool_ = &pool;
  free_ = std::span(pool.free_).subspan(first, last + 1 - first);
  for (std::size_t& free : free_) free -= limit_;
}

bool MemoryAccount::try_extend(std::size_t bytes) {
  if (bytes <= limit_) return true;
  if (pool_ == nullptr) return false;
  const std::scoped_lock lock(pool_->mutex_);
  const std::size_t loan = bytes - std::min<std::size_t>(bytes, limit_);
  if (loan > std::ranges::min(free_)) return false;
  for (std::size_t& free : free_) free -= loan;
  limit_ += loan;
  return true;
}

void MemoryAccount::trim() {
  if (pool_ == nullptr) return;
  const std::scoped_lock lock(pool_->mutex_);
  const std::size_t unused = limit_ - std::min<std::size_t>(limit_, used_);
  // Moments that have passed get it too, so that they do not hold back later loans.
  for (std::size_t& free : free_) free += unused;
  limit_ -= unused;
}

bool MemoryAccount::try_reserve(std::size_t bytes) {
  if (refuses_all_) return false;
  if (headrace_refuses_reservation != nullptr && headrace_refuses_reservation()) return false;
  std::size_t used = used_;
  do {
    if (!try_extend(used + bytes)) return false;
  } while (!used_.compare_exchange_weak(used, used + bytes));
  return true;
}

bool Reservation::try_resize(std::size_t bytes) {
  if (bytes > bytes_ && !account_->try_reserve(bytes - bytes_)) return false;
  if (bytes < bytes_) account_->release(bytes_ - bytes);
  bytes_ = bytes;
  return true;
}

void Reservation::resize(std::size_t bytes) {
  if (bytes > bytes_) account_->reserve(bytes - bytes_);
  if (bytes < bytes_) account_->release(bytes_ - bytes);
  bytes_ = bytes;
}

}  // namespace headrace
