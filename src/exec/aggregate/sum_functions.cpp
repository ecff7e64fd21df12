// The functions that come from counts and exact sums.
#include <cmath>

#include "column/decimal.h"
#include "exec/aggregate/batch_sums.h"
#include "exec/aggregate/sums_fold.h"

namespace headrace {
namespace {

using Function = cxl::AggregateFunction;

Fault put_sum(const ExactSum& sum, Column& results, Row row) {
  if (sum.kind() == Kind::Any) return put_null(results, row, Fault::NotANumber);
  if (sum.kind() == Kind::Float || results.kind() == Kind::Float) {
    return put(results, row, sum.to_float());
  }
  return sum.kind() == Kind::Int ? put(results, row, sum.to_int())
                                 : put(results, row, sum.to_decimal());
}

/// Each sum is rounded once, and then they are divided.
Fault put_quotient(const ExactSum& dividend, const ExactSum& divisor, Column& results, Row row) {
  if (dividend.kind() == Kind::Any) return put_null(results, row, Fault::NotANumber);
  if (divisor.is_zero()) return put_null(results, row);
  if (dividend.kind() == Kind::Decimal && results.kind() != Kind::Float) {
    const std::optional<Decimal> a = dividend.to_rounded_decimal();
    const std::optional<Decimal> b = divisor.to_rounded_decimal();
    return put(results, row, a && b ? decimal::divide(*a, *b) : std::nullopt);
  }
  const double a = dividend.to_float();
  const double b = divisor.to_float();
  if (std::isfinite(a) && std::isfinite(b)) return put(results, row, a / b);
  // A mean can be in range though its sum is not.
  return put(results, row, dividend.divided_by(divisor));
}

struct CountFold : Fold {
  using State = std::int64_t;

  template <int kSign = 1>
  static auto adder(const Arguments& rows) {
    const std::uint8_t* const nulls = rows.columns.empty() ? nullptr : rows.columns[0].null_mask();
    return [nulls](State& count, std::size_t row) {
      count += kSign * (nulls == nullptr ? 1 : 1 - nulls[row]);
    };
  }
  /// A shortcut for `add_runs`. Returns whether it applied.
  static bool add_whole_runs(States counts, const Arguments& rows, Rows ends) {
    if (!rows.columns.empty() && rows.columns[0].null_mask() != nullptr) return false;
    Row start = 0;
    for (std::size_t group = 0; group < ends.size(); start = ends[group++]) {
      counts.at<State>(group) += ends[group] - start;
    }
    return true;
  }
  static void merge(State& count, const char* saved) { count += load<State>(saved); }
  static Fault finish(State count, Column& results, Row row) { return put(results, row, count); }
};

/// `sum` and `avg`.
template <class T>
class SumFold : public SumsFold {
  static constexpr bool kHasBatchSum = !std::is_same_v<T, Value>;
  using BatchSum = std::conditional_t<
      std::is_same_v<T, double>, FloatBatchSum,
      std::conditional_t<std::is_same_v<T, Decimal>, DecimalBatchSum, IntBatchSum>>;
  /// It pays if groups have this many rows in a batch.
  static constexpr std::size_t kRowsForBatchSum = 16;

 public:
  static constexpr bool kSkipsNulls = true;

  struct State {
    Sum<T> sum;
    std::int64_t count;
  };

  explicit SumFold(bool averages) : averages_(averages) {}

  template <int kSign = 1>
  auto adder(const Arguments& rows) {
    return [this, input = Input<T>(rows.columns[0])](State& state, std::size_t row) {
      if (!input.has(row)) return;
      add_signed<kSign>(state.sum, input.values[row]);
      state.count += kSign;
    };
  }

  bool add_whole_batch(States states, const Arguments& rows, Rows groups)
    requires kHasBatchSum
  {
    if (states.count * kRowsForBatchSum > groups.size()) return false;
    const std::optional<BatchSum> sum = BatchSum::of(rows.columns[0]);
    if (!sum) return false;
    // Neighbours go to different copies of a part, so that no addition waits for the one before.
    constexpr std::size_t kLanes = 4;
    const std::size_t lanes =
        states.count * kLanes * kRowsForBatchSum <= groups.size() ? kLanes : 1;
    std::vector<Part> parts(states.count * lanes);
    const auto add_all = [&](Input<T> input, BatchSum terms, Part* to, auto width) {
      for (std::size_t row = 0; row < groups.size(); ++row) {
        if (input.has(row)) to[(groups[row] * width) + (row % width)].add(terms, input.values[row]);
      }
    };
    const Input<T> input(rows.columns[0]);
    lanes == 1 ? add_all(input, *sum, parts.data(), std::integral_constant<std::size_t, 1>())
               : add_all(input, *sum, parts.data(), std::integral_constant<std::size_t, kLanes>());
    for (std::size_t part = 0; part < parts.size(); ++part)
      add_part(states.at<State>(part / lanes), *sum, parts[part]);
    return true;
  }

  bool add_whole_runs(States states, const Arguments& rows, Rows ends)
    requires kHasBatchSum
  {
    constexpr std::size_t kRowsForRunningSum = 3;
    const Column& column = rows.columns[0];
    const std::size_t least = column.null_mask() == nullptr ? kRowsForRunningSum : kRowsForBatchSum;
    if (ends.size() * least > column.size()) return false;
    const std::optional<BatchSum> sum = BatchSum::of(column);
    if (!sum) return false;
    if (ends.size() * kRowsForBatchSum > column.size()) {
      add_short_runs(states, *sum, column.values<T>(), ends);
      return true;
    }
    const Input<T> input(column);
    std::size_t row = 0;
    for (std::size_t group = 0; group < ends.size(); ++group) {
      Part part;
      for (const std::size_t end = ends[group]; row < end; ++row) {
        if (input.has(row)) part.add(*sum, input.values[row]);
      }
      add_part(states.at<State>(group), *sum, part);
    }
    return true;
  }

  void save(const State& state, ByteWriter& out) const {
    out.append_raw(state);
    save_exact(state.sum.exact, out);
  }

  void merge(State& state, const char* saved) {
    const auto other = load<State>(saved);
    merge_sum(state.sum, other.sum, saved);
    state.count += other.count;
  }

  Fault finish(const State& state, Column& results, Row row) const {
    if (state.count == 0) return put_null(results, row);
    if (state.sum.exact == 0 && finish_quickly(state.sum.quick, state.count, results, row)) {
      return Fault::None;
    }
    if (!averages_) return put_sum(whole(state.sum), results, row);
    return put_quotient(whole(state.sum), ExactSum::of(state.count), results, row);
  }

 private:
  /// A group's rows in one batch.
  struct Part {
    BatchSum::Partial partial = {};
    std::int64_t count = 0;

    void add(const BatchSum& sum, const T& term) {
      sum.add(partial, term);
      ++count;
    }
  };

  /// A run's total is the difference of two running totals, so no branch must foresee its end.
  void add_short_runs(States states, const BatchSum sum, std::span<const T> terms, Rows ends) {
    using Partial = BatchSum::Partial;
    const Buffer room((terms.size() + 1) * sizeof(Partial));
    auto* const before = room.as<Partial>();
    Partial running = before[0] = {};
    for (std::size_t row = 0; row < terms.size(); ++row) {
      sum.add(running, terms[row]);
      before[row + 1] = running;
    }
    Row start = 0;
    for (std::size_t group = 0; group < ends.size(); start = ends[group++]) {
      add_part(states.at<State>(group), sum,
               {before[ends[group]] - before[start], ends[group] - start});
    }
  }

  void add_part(State& state, const BatchSum& sum, Part part) {
    if (part.count == 0) return;
    for (const T& term : sum.terms(part.partial)) add(state.sum, term);
    state.count += part.count;
  }

  /// The common cases of `put_sum` and `put_quotient`. Returns whether it wrote the result.
  bool finish_quickly(const QuickSum<T>& sum, std::int64_t count, Column& results, Row row) const {
    const auto done = [&](const auto& result) { return put(results, row, result) == Fault::None; };
    const auto divisor = static_cast<double>(count);
    if constexpr (std::is_same_v<T, double>) {
      const double total = sum.rounded();
      return std::isfinite(total) && done(averages_ ? total / divisor : total);
    } else if constexpr (std::is_same_v<T, std::int64_t>) {
      if (averages_ && results.kind() == Kind::Duration)
        return done(rounded_mean(sum.value(), count));
      const auto total = static_cast<std::int64_t>(sum.value());
      if (total != sum.value()) return false;
      return averages_ ? done(static_cast<double>(total) / divisor) : done(total);
    } else if constexpr (std::is_same_v<T, Decimal>) {
      if (!sum.fits() || results.kind() == Kind::Float) return false;
      return averages_ ? done(decimal::divide(sum.value, Decimal(count, 0))) : done(sum.value);
    } else {
      return false;
    }
  }

  bool averages_;
};

/// `sum(value * weight) / sum(weight)`, over the rows that have both.
template <class T>
class WeightedFold : public SumsFold {
 public:
  struct State {
    Sum<T> products;
    Sum<T> weights;
  };

  template <int kSign = 1>
  auto adder(const Arguments& rows) {
    return [this, values = Input<T>(rows.columns[0]), weights = Input<T>(rows.columns[1])](
               State& state, std::size_t row) {
      if (!values.has(row) || !weights.has(row)) return;
      add_product<kSign>(state.products, values.values[row], weights.values[row]);
      add_signed<kSign>(state.weights, weights.values[row]);
    };
  }

  void save(const State& state, ByteWriter& out) const {
    out.append_raw(state);
    save_exact(state.products.exact, out);
    save_exact(state.weights.exact, out);
  }

  void merge(State& state, const char* saved) {
    const auto other = load<State>(saved);
    merge_sum(state.products, other.products, saved);
    merge_sum(state.weights, other.weights, saved);
  }

  Fault finish(const State& state, Column& results, Row row) const {
    return put_quotient(whole(state.products), whole(state.weights), results, row);
  }

 private:
  template <int kSign>
  void add_product(Sum<T>& sum, const T& a, const T& b) {
    if constexpr (std::is_same_v<T, double>) {
      add_signed<kSign>(sum, a * b);
    } else if constexpr (std::is_same_v<T, std::int64_t>) {
      add_signed<kSign>(sum, Int128{a} * b);
    } else {
      if constexpr (std::is_same_v<T, Decimal>) {
        if (const auto product = decimal::multiply(a, b)) return add_signed<kSign>(sum, *product);
      }
      add_signed_exactly<kSign>(sum, ExactSum::of(a).times(ExactSum::of(b)));
    }
  }
};

auto with_sum_fold(const Total& total, const auto& make) {
  if (total.function == Function::Count) return make(CountFold(), std::type_identity<void>{});
  return visit_terms(total, [&]<class T>(std::type_identity<T> terms) {
    if (total.function == Function::WeightedAvg) return make(WeightedFold<T>(), terms);
    return make(SumFold<T>(total.function == Function::Avg), terms);
  });
}

}  // namespace

std::unique_ptr<Accumulator> make_sum_accumulator(const Total& total) {
  return with_sum_fold(total, as_accumulator(total));
}

std::unique_ptr<SlidingTotal> make_sliding_sum(const Total& total, PlacedRows& rows) {
  return with_sum_fold(total, as_sliding_total(total, rows));
}

}  // namespace headrace
