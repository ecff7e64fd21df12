// How the memory limit is divided. It covers the whole process, so the program itself and each
// worker's buffers come off first, and the steps that hold rows share the rest. Each is
// guaranteed a share, and borrows from a common pool beyond it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>

#include <span>
#include "base/memory.h"
#include "exec/run_options.h"
#include "plan/plan.h"

namespace headrace {

struct Split;

inline constexpr std::uint64_t kDefaultMemoryLimit = std::uint64_t{512} << 20;
/// Dead letters wait in this much memory, and beyond it on disk.
inline constexpr std::uint64_t kDeadLetterMemory = std::uint64_t{2} << 20;

/// At most `wanted`, and fewer if the limit is tight. Raises if it is too small even for one.
unsigned threads_within(std::uint64_t memory_limit, unsigned wanted);

/// The default batch where memory is short or rows are slow.
inline constexpr std::size_t kSmallBatchRows = 2048;
/// Larger where the workers' buffers then take only a small part of the limit.
std::size_t default_batch_rows(std::uint64_t memory_limit, unsigned threads);

/// At most `wanted`, and fewer if the workers' buffers would take too much of the limit.
std::size_t batch_rows_within(std::uint64_t memory_limit, unsigned threads, std::size_t wanted);

/// For one worker's buffers.
std::uint64_t worker_memory(std::size_t batch_rows);

/// For the ids of failed correlation groups: those of this attempt, and as much for earlier ones.
constexpr std::uint64_t memory_for_failed_groups(std::uint64_t memory_limit) {
  return std::min(memory_limit / 32, std::uint64_t{1} << 30);
}

/// Settles what a zstd window may take, and takes the longest that a `.zst` input has off the
/// limit. Only the files of `splits` count. Returns what it took.
std::uint64_t leave_room_for_windows(const Plan& plan, std::span<const Split> splits,
                                     RunOptions& options);

/// What is left for rows.
std::uint64_t memory_for_rows(const Plan& plan, const RunOptions& options);

class MemoryShares {
 public:
  /// A Source needs a share only if it is `repairing` files.
  MemoryShares(const Plan& plan, const RunOptions& options, bool repairing);

  MemoryAccount& account(StepId step) { return accounts_[step]; }

 private:
  MemoryPool pool_;
  std::deque<MemoryAccount> accounts_;
};

}  // namespace headrace
