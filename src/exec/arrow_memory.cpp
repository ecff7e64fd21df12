#include "exec/arrow_memory.h"

#include <algorithm>

#include "base/memory.h"
#include "exec/memory_shares.h"
#include "format/compression.h"
#include "plan/memory_limit.h"
#include "plan/steps/read.h"
#include "plan/steps/write.h"

namespace headrace {
namespace {

constexpr std::uint64_t kLibraries = 40 * kMegabyte;
/// A worker holds a page of each column that it reads, packed and unpacked, and a dictionary.
constexpr std::uint64_t kReadColumn = 2 * kMegabyte;
/// A writer holds a row group, and an unfinished page of each column.
constexpr std::uint64_t kWriter = 16 * kMegabyte;
constexpr std::uint64_t kWrittenColumn = kMegabyte / 2;

}  // namespace

void leave_room_for_arrow(const Plan& plan, RunOptions& options, std::uint64_t set_aside) {
  std::uint64_t for_worker = 0;
  std::uint64_t for_writers = 0;
  for (const StepId id : plan.schedule) {
    const Read* const read = plan.steps[id].as<Read>();
    if (read != nullptr && !read->in_memory && is_typed(read->options.format)) {
      const std::size_t columns =
          plan.settings.errors.continues ? read->fields.size() : read->built.size();
      for_worker = std::max(for_worker, std::max<std::uint64_t>(columns, 1) * kReadColumn);
    }
    const Write* const write = plan.steps[id].as<Write>();
    if (write != nullptr && is_typed(write->request.options.format)) {
      for_writers += kWriter + (write->sources.size() * kWrittenColumn);
    }
  }
  if (for_worker + for_writers == 0) return;
  if (options.memory_limit < kLibraries + kLeastMemoryLimit) {
    std::uint64_t least = kLibraries + kLeastMemoryLimit;
    // A window's room grows with the limit.
    if (set_aside > 0) least += least / (kLimitPerWindowByte - 1);
    Diagnostic::error("E312", formatted("a memory limit of {} is too small for a job with Parquet "
                                        "or Arrow files: it covers the whole process",
                                        byte_size(options.memory_limit + set_aside)))
        .help(formatted("the least that would do is {}M", (least + kMegabyte - 1) / kMegabyte))
        .raise();
  }
  const std::uint64_t spare = options.memory_limit - kLibraries - kLeastMemoryLimit;
  if (for_worker > 0) {
    options.threads = static_cast<unsigned>(
        std::clamp<std::uint64_t>(spare / 2 / for_worker, 1, options.threads));
  }
  options.memory_limit -=
      kLibraries + std::min(spare, for_writers + (options.threads * for_worker));
  options.threads = threads_within(options.memory_limit, options.threads);
}

}  // namespace headrace
