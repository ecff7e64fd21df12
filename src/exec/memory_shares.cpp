#include "exec/memory_shares.h"

#include <algorithm>
#include <vector>

#include "plan/memory_limit.h"
#include "plan/schedule.h"

namespace headrace {
namespace {

constexpr std::uint64_t kMegabyte = std::uint64_t{1} << 20;
/// Code, libraries and the plan.
constexpr std::uint64_t kProgramMemory = 14 * kMegabyte;
/// A piece's read buffer, columns and output.
constexpr std::uint64_t kWorkerMemory = 4 * kMegabyte;
static_assert(kLeastMemoryLimit > kProgramMemory + kWorkerMemory);

}  // namespace

unsigned threads_within(std::uint64_t memory_limit, unsigned wanted) {
  if (memory_limit < kLeastMemoryLimit) {
    Diagnostic::error("E312", formatted("a memory limit of {} is too small to start: it covers the "
                                        "whole process",
                                        byte_size(memory_limit)))
        .help(formatted("the least that would do is {}M", kLeastMemoryLimit / kMegabyte))
        .raise();
  }
  const std::uint64_t for_workers = (memory_limit - kProgramMemory) / 3;
  return static_cast<unsigned>(std::clamp<std::uint64_t>(for_workers / kWorkerMemory, 1, wanted));
}

std::uint64_t memory_for_rows(const RunOptions& options) {
  const std::uint64_t left =
      options.memory_limit - kProgramMemory - (options.threads * kWorkerMemory);
  // The allocator's own waste is resident too.
  return left - (left / 8);
}

MemoryShares::MemoryShares(const Plan& plan, const RunOptions& options, bool repairing) {
  const std::vector<Lifetime> lifetimes = step_lifetimes(plan);
  std::vector<std::uint64_t> holders(plan.schedule.size());
  for (const StepId id : plan.schedule) {
    const Step& step = plan.steps[id];
    if (!step.operation->holds_rows() || (step.inputs.empty() && !repairing)) continue;
    for (std::size_t time = lifetimes[id].first; time <= lifetimes[id].last; ++time)
      ++holders[time];
  }
  for (const Lifetime& lifetime : lifetimes) {
    std::uint64_t sharers = 1;
    for (std::size_t time = lifetime.first; time <= lifetime.last; ++time) {
      sharers = std::max(sharers, holders[time]);
    }
    accounts_.emplace_back(memory_for_rows(options) / sharers, options.force_spill);
  }
}

}  // namespace headrace
