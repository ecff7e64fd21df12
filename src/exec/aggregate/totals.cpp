#include "exec/aggregate/totals.h"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "base/strings.h"
#include "exec/raw_memory.h"
#include "exec/run.h"

namespace headrace {
namespace {

using Function = cxl::AggregateFunction;

/// A fault's code is its total's index times this, plus the Fault.
constexpr std::int64_t kFaultKinds = 4;
/// States of up to this size stay in cache.
constexpr std::size_t kCachedBytes = std::size_t{256} << 10;

std::unique_ptr<Accumulator> accumulator_of_function(const Total& total, const ValueSpace* space) {
  if (total.is_least_tuple()) return make_least_tuple_accumulator(total);
  if (total.keeps_values()) return make_holistic_accumulator(total, space);
  switch (total.function) {
    case Function::Count:
    case Function::Sum:
    case Function::Avg:
    case Function::WeightedAvg: return make_sum_accumulator(total);
    case Function::Stddev:
    case Function::Variance:
    case Function::Covariance:
    case Function::Correlation: return make_spread_accumulator(total);
    default: return make_selection_accumulator(total);
  }
}

std::unique_ptr<Accumulator> make_accumulator(const Total& total, const ValueSpace* space) {
  if (total.whole) return make_part_accumulator(total, make_accumulator(*total.whole, space));
  std::unique_ptr<Accumulator> plain = accumulator_of_function(total, space);
  if (!total.has_filter && !total.has_positions) return plain;
  return make_choosing_accumulator(total, std::move(plain));
}

bool is_plain_quantile(const Total& total) {
  return total.function == Function::Quantile && !total.whole && !total.has_filter &&
         !total.has_positions;
}

/// Calls `use` with the total's arguments in `rows`.
void with_arguments(const Total& total, const Batch& rows, ColumnId position, auto use) {
  std::vector<Column> columns;
  columns.reserve(total.args.size());
  for (const Field& arg : total.args) columns.push_back(rows[arg.id]);
  use(Arguments{columns,
                total.needs_positions() ? rows[position].values<std::int64_t>().data() : nullptr});
}

std::string describe(Fault fault, const Total& total) {
  const std::string& call = total.result.name;
  if (fault == Fault::TooLarge) return formatted("`{}` does not fit in memory", call);
  if (fault == Fault::NotANumber) return formatted("`{}` has a value that is not a number", call);
  switch (total.result.type.kind) {
    case Kind::Int: return formatted("`{}` overflows the 64 bits of an int", call);
    case Kind::Duration: return formatted("`{}` overflows the 292 years of a duration", call);
    case Kind::Decimal: return formatted("`{}` overflows the 38 digits of a decimal", call);
    default: return formatted("`{}` overflows", call);
  }
}

}  // namespace

Totals::Totals(std::span<const Total> totals, ColumnId position, const ValueSpace* space)
    : position_(position) {
  constexpr std::size_t kWord = sizeof(std::uint64_t);
  // Of the quantiles of one column, the last keeps the values.
  std::unordered_map<ColumnId, std::size_t> keepers;
  for (const Total& total : std::views::reverse(totals)) {
    const std::size_t keeper =
        is_plain_quantile(total)
            ? keepers.try_emplace(total.args.front().id, slots_.size()).first->second
            : slots_.size();
    if (keeper < slots_.size()) {
      slots_.push_back({&total, make_shared_quantile(total, *slots_[keeper].accumulator),
                        slots_[keeper].offset});
    } else {
      slots_.push_back({&total, make_accumulator(total, space), stride_});
      stride_ += (slots_.back().accumulator->state_bytes() + kWord - 1) / kWord * kWord;
    }
  }
  std::ranges::reverse(slots_);
}

std::size_t Totals::bytes() const {
  std::size_t bytes = states_.size();
  for (const Slot& slot : slots_) bytes += slot.accumulator->heap_bytes();
  return bytes;
}

void Totals::warm() {
  sweep(states_.data(), size_ * stride_);
  is_warm_ = true;
}

void Totals::grow(std::size_t size) {
  if (size <= size_) return;
  if (size * stride_ > states_.size()) {
    states_.resize(std::max(size * stride_, states_.size() + (states_.size() / 2)));
  }
  std::memset(states_.data() + (size_ * stride_), 0, (size - size_) * stride_);
  size_ = size;
}

void Totals::reset() {
  size_ = 0;
  for (const Slot& slot : slots_) slot.accumulator->clear();
}

void Totals::clear() {
  reset();
  if (states_.size() > kCachedBytes) states_ = Buffer(0);
}

void Totals::prefetch(Rows groups) {
  if (std::exchange(is_warm_, false) || states_.size() <= kCachedBytes) return;
  for (const Row group : groups) {
    const char* const state = states_.data() + (group * stride_);
    touch(state);
    touch(state + stride_ - 1);
  }
}

void Totals::add(const Batch& rows, Rows groups, Rows first_rows) {
  prefetch(groups);
  const Batch firsts =
      first_rows.empty() ? Batch() : rows.select({first_rows.begin(), first_rows.end()});
  std::vector<Row> first_groups(first_rows.size());
  std::ranges::transform(first_rows, first_groups.begin(), [&](Row row) { return groups[row]; });
  for (const Slot& slot : slots_) {
    const Total& total = *slot.total;
    const bool takes_firsts = !firsts.empty() && total.args.size() == 1 &&
                              (total.function == Function::First || total.result.id == position_);
    with_arguments(total, takes_firsts ? firsts : rows, position_, [&](const Arguments& arguments) {
      slot.accumulator->add(states(slot), arguments, takes_firsts ? Rows(first_groups) : groups);
    });
  }
}

void Totals::add_runs(const Batch& rows, std::size_t first, Rows ends) {
  for (const Slot& slot : slots_) {
    with_arguments(*slot.total, rows, position_, [&](const Arguments& arguments) {
      slot.accumulator->add_runs(states(slot, first), arguments, ends);
    });
  }
}

void Totals::save(std::size_t first, Batch& out) const {
  for (const Slot& slot : slots_) {
    out.set(slot.total->state, slot.accumulator->save(states(slot, first), out.size()));
  }
}

void Totals::merge(const Batch& saved, Rows groups) {
  prefetch(groups);
  for (const Slot& slot : slots_) {
    slot.accumulator->merge(states(slot), saved[slot.total->state], groups);
  }
}

void Totals::finish_large_groups(Run& run) {
  for (const Slot& slot : slots_) slot.accumulator->finish_large_groups(run);
}

Column Totals::finish(std::size_t first, Batch& out) {
  Column codes = Column::allocate(Kind::Int, out.size());
  const std::span<std::int64_t> code = codes.mutable_values<std::int64_t>();
  std::ranges::fill(code, 0);
  std::vector<Fault> faults(out.size());
  for (std::int64_t index = 0; index < std::ssize(slots_); ++index) {
    const Slot& slot = slots_[index];
    out.set(slot.total->result.id, slot.accumulator->finish(states(slot, first), faults));
    for (std::size_t row = 0; row < faults.size(); ++row) {
      if (faults[row] == Fault::None || code[row] != 0) continue;
      code[row] = (index * kFaultKinds) + static_cast<std::int64_t>(faults[row]);
    }
  }
  return codes;
}

std::vector<RowRange> Totals::batches(RowRange groups, const Run& run) const {
  std::vector<RowRange> ranges;
  const std::size_t end = groups.first + groups.count;
  for (std::size_t first = groups.first; first < end; first += run.batch_rows()) {
    std::vector<std::size_t> weights(std::min(run.batch_rows(), end - first), group_bytes());
    for (const Slot& slot : slots_) slot.accumulator->weigh(states(slot, first), weights);
    for (const RowRange range : cut_by_weight(weights, batch_bytes(run)))
      ranges.push_back({first + range.first, range.count});
  }
  return ranges;
}

RowFailure failure_of(const Total& total, Fault fault, Row row) {
  return {.row = row,
          .message = describe(fault, total),
          .span = total.span,
          .category = fault == Fault::TooLarge ? kGroupTooLarge : ""};
}

RowFailures failures_of(std::span<const Total> totals, const Column& faults) {
  RowFailures failures;
  const std::span<const std::int64_t> codes = faults.values<std::int64_t>();
  for (Row row = 0; row < codes.size(); ++row) {
    if (codes[row] == 0) continue;
    failures.add(failure_of(totals[codes[row] / kFaultKinds],
                            static_cast<Fault>(codes[row] % kFaultKinds), row));
  }
  return failures;
}

}  // namespace headrace
