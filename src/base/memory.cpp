#include "base/memory.h"

/// Null, unless the fault tests have preloaded a library that refuses chosen reservations.
extern "C" [[gnu::weak, gnu::visibility("default")]] bool headrace_refuses_reservation();

namespace headrace {

bool MemoryAccount::try_reserve(std::size_t bytes) {
  if (refuses_all_) return false;
  if (headrace_refuses_reservation != nullptr && headrace_refuses_reservation()) return false;
  std::size_t used = used_;
  do {
    if (used + bytes > limit_) return false;
  } while (!used_.compare_exchange_weak(used, used + bytes));
  note_peak(used + bytes);
  return true;
}

void MemoryAccount::reserve(std::size_t bytes) { note_peak(used_ += bytes); }

void MemoryAccount::note_peak(std::size_t used) {
  std::size_t peak = peak_;
  while (used > peak && !peak_.compare_exchange_weak(peak, used)) {
  }
}

bool Reservation::try_resize(std::size_t bytes) {
  if (bytes <= bytes_) {
    account_->release(bytes_ - bytes);
  } else if (!account_->try_reserve(bytes - bytes_)) {
    return false;
  }
  bytes_ = bytes;
  return true;
}

void Reservation::resize(std::size_t bytes) {
  if (bytes <= bytes_) {
    account_->release(bytes_ - bytes);
  } else {
    account_->reserve(bytes - bytes_);
  }
  bytes_ = bytes;
}

}  // namespace headrace
