// Accounting for the memory that steps hold between batches.
#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

namespace headrace {

inline constexpr std::size_t kKilobyte = 1024;
inline constexpr std::size_t kMegabyte = 1024 * kKilobyte;

/// The memory that no account has, at each moment of a run. Steps finish in a fixed sequence, so a
/// moment is a place in that sequence, and a loan can leave room for steps that start later.
class MemoryPool {
 public:
  MemoryPool(std::size_t bytes, std::size_t moments) : free_(moments, bytes) {}

 private:
  friend class MemoryAccount;

  std::mutex mutex_;
  std::vector<std::size_t> free_;
};

/// One step's part of the run's memory limit. Thread-safe.
class MemoryAccount {
 public:
  /// With `refuses_all`, `try_reserve` always fails, so that tests reach every spill path.
  explicit MemoryAccount(std::size_t limit, bool refuses_all = false)
      : limit_(limit), refuses_all_(refuses_all) {}

  /// Takes the limit out of `pool`, which must have it, for the moments from `first` to `last`.
  /// The account can then borrow from the pool. Call it before the account is used.
  void join(MemoryPool& pool, std::size_t first, std::size_t last);
  /// Makes sure of a limit of at least `bytes`, by borrowing if it must. The loan lasts until
  /// `trim`.
  [[nodiscard]] bool try_extend(std::size_t bytes);
  /// Gives the pool all that is not in use, for a step that will need no more.
  void trim();

  /// Fails if the account would pass its limit and cannot borrow. The caller then spills.
  [[nodiscard]] bool try_reserve(std::size_t bytes);
  /// For the small working set without which a step cannot move on. Never fails.
  void reserve(std::size_t bytes) { used_ += bytes; }
  void release(std::size_t bytes) { used_ -= bytes; }

  /// It starts as the step's guaranteed share.
  std::size_t limit() const { return limit_; }
  std::size_t used() const { return used_; }

 private:
  std::atomic<std::size_t> limit_;
  bool refuses_all_;
  MemoryPool* pool_ = nullptr;
  /// What the pool has at each moment of the step's life.
  std::span<std::size_t> free_;
  std::atomic<std::size_t> used_ = 0;
};

/// Bytes held against an account, returned on destruction. Used by one thread at a time.
class Reservation {
 public:
  explicit Reservation(MemoryAccount& account) : account_(&account) {}
  Reservation(Reservation&& other) noexcept
      : account_(other.account_), bytes_(std::exchange(other.bytes_, 0)) {}
  Reservation& operator=(Reservation&& other) noexcept {
    std::swap(account_, other.account_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Reservation() { account_->release(bytes_); }

  /// Shrinking always succeeds. On failure the reservation stays as it was.
  [[nodiscard]] bool try_resize(std::size_t bytes);
  /// As `MemoryAccount::reserve`.
  void resize(std::size_t bytes);
  std::size_t bytes() const { return bytes_; }

 private:
  MemoryAccount* account_;
  std::size_t bytes_ = 0;
};

}  // namespace headrace
