#include "exec/aggregate/grouping.h"

#include <algorithm>

#include "column/decimal.h"
#include "column/exact_sum.h"
#include "exec/aggregate/hash_aggregate.h"
#include "exec/failure/row_error.h"
#include "exec/operators.h"
#include "exec/source/findings.h"

namespace headrace {
namespace {

double plain(double key) { return with_one_nan(key + 0.0); }
Decimal plain(Decimal key) { return decimal::normalised(key); }

Value plain(const Value& key) {
  if (key.kind() == Kind::Float) return Value(plain(key.as<double>()));
  return key.kind() == Kind::Decimal ? Value(plain(key.as<Decimal>())) : key;
}

template <class T>
Column plain_values(const Column& keys) {
  Column shown = Column::allocate(keys.kind(), keys.size());
  std::ranges::transform(keys.values<T>(), shown.mutable_values<T>().begin(),
                         [](const T& key) { return plain(key); });
  shown.add_nulls_of(keys);
  return shown;
}

/// The one form that stands for all equal keys: 0 for -0, one NaN for all, and a decimal without
/// trailing zeros.
Column plain_keys(const Column& keys) {
  switch (keys.kind()) {
    case Kind::Float: return plain_values<double>(keys);
    case Kind::Decimal: return plain_values<Decimal>(keys);
    case Kind::Any: return plain_values<Value>(keys);
    default: return keys;
  }
}

}  // namespace

Grouping::Grouping(Run& run, const Step& step, bool first_positions)
    : run_(run),
      step_(step),
      aggregate_(*step.as<Aggregate>()),
      totals_(aggregate_.totals),
      inputs_(aggregate_.inputs()),
      store_(run.spill(), account()),
      space_{store_, account().limit() / 4 / run.threads(), account().limit()},
      work_space_(account()) {
  if (aggregate_.keeps_values()) work_space_.resize(space_.work_bytes * run.threads());
  if (first_positions) {
    totals_.push_back({cxl::AggregateFunction::Min,
                       {aggregate_.position},
                       aggregate_.position,
                       aggregate_.first_position_state});
  }
  max_rows_ = rows_that_fit(run, make_totals().group_bytes());
}

void Grouping::prepare(Batch& rows, Numbering& numbering, const Worker& worker) {
  if (!has_rows_) has_rows_ = true;
  if (aggregate_.takes != Aggregate::Takes::Rows) return;
  rows.keep(inputs_);
  const auto reads_positions = [&](const Total& total) {
    return total.needs_positions() || total.result.id == aggregate_.position.id;
  };
  if (std::ranges::any_of(totals_, reads_positions)) {
    rows.set(aggregate_.position.id, numbering.take_column(worker, rows.size()));
  }
}

std::optional<Batch> Grouping::groups_without_rows() const {
  if (!aggregate_.is_global() || gives_states()) return std::nullopt;
  std::vector<Value> files;
  const std::size_t end = aggregate_.first_file + aggregate_.file_count;
  for (std::size_t file = aggregate_.first_file; file < end; ++file) {
    if (run_.sources().rows(file) > 0) files.emplace_back(static_cast<std::int64_t>(file));
  }
  if (files.empty()) {
    if (has_rows_) return std::nullopt;
    files.emplace_back(static_cast<std::int64_t>(aggregate_.first_file));
  }

  Batch groups(files.size());
  if (aggregate_.per_file) groups.set(aggregate_.keys.front().id, Column::of(Kind::Int, files));
  Totals totals = make_totals();
  totals.grow(groups.size());
  totals.save(0, groups);
  return groups;
}

Batch Grouping::finish(Batch keys, Totals& totals, std::size_t first) const {
  Column faults = totals.finish(first, keys);
  if (aggregate_.can_fail() || aggregate_.keeps_values()) {
    keys.set(aggregate_.fault, std::move(faults));
  }
  for (const Field& key : aggregate_.keys) keys.set(key.id, plain_keys(keys[key.id]));
  return keys;
}

void Grouping::give_out(Batch results, Worker& worker, Receiver& next) const {
  if (aggregate_.gives == Aggregate::Gives::UncheckedResults) return next.push(std::move(results));
  RowFailures failures;
  if (results.has(aggregate_.fault)) failures = failures_of(totals_, results[aggregate_.fault]);
  if (failures.empty()) return next.push(std::move(results));

  // The memory limit must not change an output, so this is never a dead letter.
  for (const RowFailure& failure : failures.all()) {
    if (failure.category == kGroupTooLarge) too_large(results, failure).raise();
  }
  Batch rest = results.select(failures.survivors(results.size()));
  worker.reject(step_, results, std::move(failures));
  if (!rest.empty()) next.push(std::move(rest));
}

Diagnostic Grouping::too_large(const Batch& results, const RowFailure& failure) const {
  return Diagnostic::error(
             "E310", formatted("`{}` failed{}: {}", run_.node(step_).name,
                               group_place(run_.plan(), aggregate_.keys, results, failure.row),
                               failure.message))
      .at(failure.span)
      .note(formatted("an array is held whole, and this step has {} of the memory limit",
                      byte_size(space_.result_bytes)))
      .help("raise `--memory-limit`, or group by more fields");
}

std::unique_ptr<Operator> make_aggregate(Run& run, const Step& step) {
  if (step.as<Aggregate>()->takes == Aggregate::Takes::Results)
    return make_results_check(run, step);
  switch (step.as<Aggregate>()->method) {
    case Aggregate::Method::Streaming: return make_streaming_aggregate(run, step);
    case Aggregate::Method::Merging: return make_merging_aggregate(run, step);
    case Aggregate::Method::Hash: break;
  }
  if (!step.as<Aggregate>()->run_keys.empty()) return make_run_aggregate(run, step);
  return make_hash_aggregate(run, step);
}

}  // namespace headrace
