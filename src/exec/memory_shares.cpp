#include "exec/memory_shares.h"

#include <optional>
#include <vector>

#include "exec/source/split.h"
#include "format/compression.h"
#include "format/memory_table.h"
#include "plan/schedule.h"
#include "plan/settings.h"
#include "plan/steps/aggregate.h"
#include "plan/steps/join.h"
#include "plan/steps/pass_through.h"
#include "plan/steps/read.h"
#include "storage/stores.h"

namespace headrace {
namespace {

/// Code, libraries and a plan of the usual size.
constexpr std::uint64_t kProgramMemory = 16 * kMegabyte;
/// An input's names, and what is known of its order.
constexpr std::uint64_t kFileMemory = 1024;
/// A piece's read buffer, columns and output: this much, or more for large batches.
constexpr std::uint64_t kWorkerMemory = 4 * kMegabyte;
constexpr std::uint64_t kBatchRowMemory = 2048;
/// A row of a few bytes takes this many times its text in a table.
constexpr std::uint64_t kMaxGrowth = 24;
/// With this much, a worker's sorted runs have their full length.
constexpr std::uint64_t kWorkerSortMemory = 24 * kMegabyte;
constexpr std::uint64_t kLeastForRows = 4 * kMegabyte;
static_assert(kLeastMemoryLimit >= kProgramMemory + kWorkerMemory + kLeastForRows);

std::uint64_t max_for_workers(std::uint64_t memory_limit) {
  return std::max((memory_limit - kProgramMemory) / 3, kWorkerMemory);
}

/// The most that a Join's table is likely to take, if the size of its build side is known.
std::optional<std::uint64_t> estimated_table_bytes(const Plan& plan, const Step& step) {
  if (step.as<Join>() == nullptr) return std::nullopt;
  const SizeEstimate& build = plan.steps[step.inputs[Join::kBuild]].properties.size;
  if (!build.is_reliable) return std::nullopt;
  return kMegabyte + (build.bytes() * kMaxGrowth);
}

/// The most of `total` that is worth setting aside for the step.
std::uint64_t useful_bytes(const Plan& plan, const Step& step, std::uint64_t total,
                           unsigned threads) {
  const std::uint64_t little = std::max(total / 16, 6 * kMegabyte);
  if (const Window* window = step.as<Window>()) {
    const bool keeps_values = std::ranges::any_of(window->totals, &Total::keeps_values) ||
                              std::ranges::any_of(window->framed, &Total::keeps_values);
    return keeps_values ? total : little;
  }
  if (const Aggregate* aggregate = step.as<Aggregate>()) {
    if (aggregate->keeps_values()) return total;
    const SizeEstimate& groups = step.properties.size;
    if (groups.likely_rows) return std::max(total / 8, groups.bytes() * kMaxGrowth);
    return aggregate->keys.empty() ? little : total;
  }
  // It borrows the rest from the sort that made the groups, which hands its memory on.
  if (const Sort* sort = step.as<Sort>(); sort != nullptr && sort->follows_groups)
    return std::max(total / 8, threads * kWorkerSortMemory);
  if (step.as<CollectMatches>() != nullptr) return total / 4;
  return std::max(total / 16, estimated_table_bytes(plan, step).value_or(total));
}

/// What the tables that the plan reads hold of the engine's memory.
std::uint64_t memory_of_tables(const Plan& plan) {
  std::uint64_t bytes = 0;
  for (const StepId id : plan.schedule) {
    const Read* const read = plan.steps[id].as<Read>();
    if (read != nullptr && read->table) bytes += read->table->resident_bytes();
  }
  return bytes;
}

/// A step that holds rows.
struct Holder {
  StepId step;
  std::uint64_t useful_bytes;
};

/// Lowers `shares` to an even division, in which those who want less leave the rest to the others.
void divide(std::uint64_t total, std::vector<Holder> holders, std::span<std::uint64_t> shares) {
  std::ranges::stable_sort(holders, {}, &Holder::useful_bytes);
  for (std::size_t left = holders.size(); const Holder& holder : holders) {
    const std::uint64_t even = total / left--;
    const std::uint64_t share = left == 0 ? even : std::min(even, holder.useful_bytes);
    shares[holder.step] = std::min(shares[holder.step], share);
    total -= share;
  }
}

}  // namespace

unsigned threads_within(std::uint64_t memory_limit, unsigned wanted) {
  if (memory_limit < kLeastMemoryLimit) {
    Diagnostic::error("E312", formatted("a memory limit of {} is too small to start: it covers the "
                                        "whole process",
                                        byte_size(memory_limit)))
        .help(formatted("the least that would do is {}M", kLeastMemoryLimit / kMegabyte))
        .raise();
  }
  const std::uint64_t most = max_for_workers(memory_limit) / kWorkerMemory;
  return static_cast<unsigned>(std::min<std::uint64_t>(most, wanted));
}

std::size_t default_batch_rows(std::uint64_t memory_limit, unsigned threads) {
  // More gains nothing, and would push a piece out of the processor's cache.
  constexpr std::size_t kLargeBatchRows = 6144;
  return std::clamp<std::size_t>(memory_limit / 16 / threads / kBatchRowMemory, kSmallBatchRows,
                                 kLargeBatchRows);
}

std::size_t batch_rows_within(std::uint64_t memory_limit, unsigned threads, std::size_t wanted) {
  return std::min(max_for_workers(memory_limit) / threads / kBatchRowMemory, wanted);
}

std::uint64_t worker_memory(std::size_t batch_rows) {
  return std::max(kWorkerMemory, batch_rows * kBatchRowMemory);
}

std::uint64_t leave_room_for_windows(const Plan& plan, std::span<const Split> splits,
                                     RunOptions& options) {
  const std::uint64_t most =
      std::max(options.memory_limit / kLimitPerWindowByte, kUsualWindowBytes);
  options.max_window_bytes = most;
  // Only one such file is open at a time.
  std::uint64_t longest = 0;
  std::vector<const InputFile*> files;
  for (const Split& split : splits) {
    const InputFile& file = plan.files[split.file].input;
    if (file.size > 0 && has_window(compression_of(file.name))) files.push_back(&file);
  }
  FilesAhead ahead(files.size(), [&](std::size_t i) { return first_look(*files[i], false); });
  for (std::size_t i = 0; i < files.size(); ++i) {
    ahead.reach(i);
    longest = std::max(longest, window_bytes(*files[i]));
  }
  if (longest <= kUsualWindowBytes) return 0;
  const std::uint64_t whole = options.memory_limit;
  options.memory_limit =
      std::max(options.memory_limit - std::min(longest, most), kLeastMemoryLimit);
  options.threads = threads_within(options.memory_limit, options.threads);
  return whole - options.memory_limit;
}

std::uint64_t memory_for_rows(const Plan& plan, const RunOptions& options) {
  const std::uint64_t worker = worker_memory(options.batch_rows);
  const bool has_groups = std::ranges::any_of(plan.steps, &Step::as<Gate>);
  const std::uint64_t taken = kProgramMemory + (plan.files.size() * kFileMemory) +
                              (options.threads * worker) +
                              std::min(memory_of_tables(plan), options.memory_limit / 2) +
                              (plan.settings.errors.continues ? kDeadLetterMemory : 0) +
                              (has_groups ? 2 * memory_for_failed_groups(options.memory_limit) : 0);
  const std::uint64_t left = std::max(options.memory_limit, taken + kLeastForRows) - taken;
  // The allocator's own waste is resident too.
  return left - (left / 8);
}

MemoryShares::MemoryShares(const Plan& plan, const RunOptions& options, bool repairing)
    : pool_(memory_for_rows(plan, options), plan.schedule.size()) {
  const std::uint64_t total = memory_for_rows(plan, options);
  const std::vector<Lifetime> lifetimes = step_lifetimes(plan);
  std::vector<std::vector<Holder>> holders_at(plan.schedule.size());
  std::vector<StepId> holding;
  for (const StepId id : plan.schedule) {
    const Step& step = plan.steps[id];
    if (!step.operation.holds_rows() || (step.inputs.empty() && !repairing)) continue;
    holding.push_back(id);
    const Holder holder{id, useful_bytes(plan, step, total, options.threads)};
    for (std::size_t time = lifetimes[id].first; time <= lifetimes[id].last; ++time) {
      holders_at[time].push_back(holder);
    }
  }
  std::vector<std::uint64_t> shares(plan.steps.size(), total);
  for (std::vector<Holder>& holders : holders_at) divide(total, std::move(holders), shares);
  // What is set aside for a Join beyond its estimate goes to the pool, where a larger one finds it.
  for (const StepId id : holding)
    shares[id] = std::min(shares[id], estimated_table_bytes(plan, plan.steps[id]).value_or(total));
  for (const std::uint64_t share : shares) accounts_.emplace_back(share, options.force_spill);
  for (const StepId id : holding)
    accounts_[id].join(pool_, lifetimes[id].first, lifetimes[id].last);
}

}  // namespace headrace
