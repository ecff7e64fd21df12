#include "exec/arrow_memory.h"

#include <algorithm>

#include "base/memory.h"
#include "exec/memory_shares.h"
#include "format/compression.h"
#include "format/file_format.h"
#include "plan/settings.h"
#include "plan/steps/read.h"
#include "plan/steps/write.h"

namespace headrace {

void leave_room_for_arrow(const Plan& plan, RunOptions& options, std::uint64_t set_aside) {
  std::uint64_t libraries = 0;
  std::uint64_t for_worker = 0;
  std::uint64_t for_writers = 0;
  for (const StepId id : plan.schedule) {
    if (const Read* read = plan.steps[id].as<Read>(); read != nullptr && !read->in_memory) {
      const FormatMemory& needs = read->options.format->memory;
      const std::size_t columns =
          plan.settings.errors.continues ? read->fields.size() : read->built.size();
      libraries = std::max(libraries, needs.library);
      for_worker =
          std::max(for_worker, std::max<std::uint64_t>(columns, 1) * needs.per_read_column);
    } else if (const Write* write = plan.steps[id].as<Write>()) {
      const FormatMemory& needs = write->request.options.format->memory;
      libraries = std::max(libraries, needs.library);
      for_writers += needs.per_writer + (write->sources.size() * needs.per_written_column);
    }
  }
  if (libraries + for_worker + for_writers == 0) return;
  if (options.memory_limit < libraries + kLeastMemoryLimit) {
    std::uint64_t least = libraries + kLeastMemoryLimit;
    // A window's room grows with the limit.
    if (set_aside > 0) least += least / (kLimitPerWindowByte - 1);
    const auto has_library = [](const FileFormat& format) { return format.memory.library > 0; };
    Diagnostic::error("E312", formatted("a memory limit of {} is too small for a job with {} "
                                        "files: it covers the whole process",
                                        byte_size(options.memory_limit + set_aside),
                                        format_titles(has_library, "or")))
        .help(formatted("the least that would do is {}M", (least + kMegabyte - 1) / kMegabyte))
        .raise();
  }
  const std::uint64_t spare = options.memory_limit - libraries - kLeastMemoryLimit;
  if (for_worker > 0) {
    options.threads = static_cast<unsigned>(
        std::clamp<std::uint64_t>(spare / 2 / for_worker, 1, options.threads));
  }
  options.memory_limit -= libraries + std::min(spare, for_writers + (options.threads * for_worker));
  options.threads = threads_within(options.memory_limit, options.threads);
}

}  // namespace headrace
