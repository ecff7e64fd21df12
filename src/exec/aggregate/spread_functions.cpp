// How far values lie apart, alone and in pairs. The textbook formulas are safe here, as nothing is
// rounded before they subtract.

#include "exec/aggregate/sums_fold.h"

namespace headrace {
namespace {

/// A product as two floats whose sum is exact (Dekker's), unless it could leave their range.
std::optional<std::pair<double, double>> split_product(double a, double b) {
  const auto is_moderate = [](double value) {
    return (std::abs(value) > 0x1p-400 && std::abs(value) < 0x1p400) || value == 0;
  };
  const auto high_half = [](double value) {
    constexpr double kSplitter = 0x1p27 + 1;
    const double scaled = kSplitter * value;
    return scaled - (scaled - value);
  };
  if (!is_moderate(a) || !is_moderate(b)) return std::nullopt;
  const double a_high = high_half(a);
  const double b_high = high_half(b);
  const double a_low = a - a_high;
  const double b_low = b - b_high;
  const double product = a * b;
  return std::pair{product, (((a_high * b_high) - product) + (a_high * b_low) + (a_low * b_high)) +
                                (a_low * b_low)};
}

/// Of one column or two. Its sums are those of each column, and then two for each product of
/// columns, which together are exact.
template <class T, std::size_t kColumns>
class SpreadFold : public SumsFold {
 public:
  struct State {
    std::array<Sum<T>, kColumns == 1 ? 3 : 8> sums;
    std::int64_t count;
  };

  explicit SpreadFold(const Total& total)
      : function_(total.function), of_population_(total.settings.of_population) {}

  template <int kSign = 1>
  auto adder(const Arguments& rows) {
    return [this, xs = Input<T>(rows.columns.front()), ys = Input<T>(rows.columns.back())](
               State& state, std::size_t row) {
      if (!xs.has(row) || !ys.has(row)) return;
      const T& x = xs.values[row];
      const T& y = ys.values[row];
      state.count += kSign;
      add_signed<kSign>(state.sums[0], x);
      add_product<kSign>(state, kBoth, x, y);
      if constexpr (kColumns == 2) {
        add_signed<kSign>(state.sums[1], y);
        if (function_ != cxl::AggregateFunction::Correlation) return;
        add_product<kSign>(state, kFirstSquared, x, x);
        add_product<kSign>(state, kSecondSquared, y, y);
      }
    };
  }

  void save(const State& state, ByteWriter& out) const {
    out.append_raw(state);
    for (const Sum<T>& sum : state.sums) save_exact(sum.exact, out);
  }

  void merge(State& state, const char* saved) {
    const auto other = load<State>(saved);
    for (std::size_t i = 0; i < state.sums.size(); ++i)
      merge_sum(state.sums[i], other.sums[i], saved);
    state.count += other.count;
  }

  Fault finish(const State& state, Column& results, Row row) const {
    const ExactSum x = whole(state.sums[0]);
    if (x.kind() == Kind::Any) return put_null(results, row, Fault::NotANumber);
    const bool correlates = function_ == cxl::AggregateFunction::Correlation;
    const std::int64_t freedom = state.count - (of_population_ || correlates ? 0 : 1);
    if (freedom < 1) return put_null(results, row);
    const ExactSum y = whole(state.sums[kColumns - 1]);
    const ExactSum both = spread(state, kBoth, x, y);
    if constexpr (kColumns == 2) {
      if (correlates) {
        const ExactSum each =
            spread(state, kFirstSquared, x, x).times(spread(state, kSecondSquared, y, y));
        if (!each.is_finite() || each.is_zero())
          return put(results, row, std::numeric_limits<double>::quiet_NaN());
        const double size = std::sqrt(both.times(both).divided_by(each));
        return put(results, row, std::copysign(size, both.to_float()));
      }
    }
    const Int128 divisor = Int128{state.count} * freedom;
    return put(results, row,
               function_ == cxl::AggregateFunction::Stddev
                   ? both.root_of_quotient(divisor)
                   : both.divided_by(ExactSum::of(divisor)));
  }

 private:
  // Where the two sums of each product stand.
  static constexpr std::size_t kBoth = kColumns;
  static constexpr std::size_t kFirstSquared = 4;
  static constexpr std::size_t kSecondSquared = 6;

  template <int kSign>
  void add_product(State& state, std::size_t place, const T& a, const T& b) {
    if constexpr (std::is_same_v<T, double>) {
      if (const auto parts = split_product(a, b)) {
        add_signed<kSign>(state.sums[place], parts->first);
        return add_signed<kSign>(state.sums[place + 1], parts->second);
      }
    } else if constexpr (std::is_same_v<T, std::int64_t>) {
      return add_signed<kSign>(state.sums[place], Int128{a} * b);
    }
    if constexpr (kColumns == 1 && kSign > 0) {
      exact_.change(state.sums[place].exact, [&](ExactSum& sum) { sum.add_square(a); });
    } else {
      add_signed_exactly<kSign>(state.sums[place], ExactSum::of(a).times(ExactSum::of(b)));
    }
  }

  /// The count times the sum of the products, less the product of the sums.
  ExactSum spread(const State& state, std::size_t place, const ExactSum& a,
                  const ExactSum& b) const {
    ExactSum products = whole(state.sums[place]);
    products.add(whole(state.sums[place + 1]));
    ExactSum result = products.times(ExactSum::of(state.count));
    result.add(a.times(b).negated());
    return result;
  }

  cxl::AggregateFunction function_;
  bool of_population_;
};

auto with_spread_fold(const Total& total, const auto& make) {
  if (total.args.size() == 2)
    return make(SpreadFold<double, 2>(total), std::type_identity<double>{});
  return visit_terms(total, [&]<class T>(std::type_identity<T> terms) {
    return make(SpreadFold<T, 1>(total), terms);
  });
}

}  // namespace

std::unique_ptr<Accumulator> make_spread_accumulator(const Total& total) {
  return with_spread_fold(total, as_accumulator(total));
}

std::unique_ptr<SlidingTotal> make_sliding_spread(const Total& total, PlacedRows& rows) {
  return with_spread_fold(total, as_sliding_total(total, rows));
}

}  // namespace headrace
