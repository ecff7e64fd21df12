#include "exec/window_memory.h"

#include <algorithm>

#include "exec/memory_shares.h"
#include "format/compression.h"
#include "plan/memory_limit.h"

namespace headrace {

std::uint64_t leave_room_for_windows(const Plan& plan, std::span<const Split> splits,
                                     RunOptions& options) {
  const std::uint64_t most =
      std::max(options.memory_limit / kLimitPerWindowByte, kUsualWindowBytes);
  options.most_window_bytes = most;
  // Only one such file is open at a time.
  std::uint64_t longest = 0;
  for (const Split& split : splits) {
    const InputFile& file = plan.files[split.file].input;
    if (file.size == 0 || compression_of(file.name) != Compression::Zstd) continue;
    longest = std::max(longest, window_bytes(file));
  }
  if (longest <= kUsualWindowBytes) return 0;
  const std::uint64_t whole = options.memory_limit;
  options.memory_limit =
      std::max(options.memory_limit - std::min(longest, most), kLeastMemoryLimit);
  options.threads = threads_within(options.memory_limit, options.threads);
  return whole - options.memory_limit;
}

}  // namespace headrace
