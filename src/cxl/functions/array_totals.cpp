// Totals of an array's elements, by the rules of an Aggregate's totals.

#include <algorithm>
#include <cmath>

#include "column/decimal.h"
#include "column/exact_sum.h"
#include "column/widening.h"
#include "cxl/checker/typing.h"
#include "cxl/functions/arrays.h"
#include "cxl/kernels/conversion.h"
#include "cxl/types.h"

namespace headrace::cxl {
namespace {

/// `result` is the kind that the column has.
Checked<Value> total_from(const ExactSum& sum, Kind result) {
  if (sum.kind() == Kind::Float) return Value(with_one_nan(sum.to_float()));
  if (sum.kind() == Kind::Decimal) {
    if (const std::optional<Decimal> total = sum.to_decimal()) return Value(*total);
    return failure("the total needs more than {} digits", Decimal::kMaxDigits);
  }
  const Kind kind = result == Kind::Duration ? result : Kind::Int;
  if (const std::optional<std::int64_t> total = sum.to_int()) return Value(kind, *total);
  return failure("the total overflows {}", with_article(kind));
}

Checked<Value> mean_from(const ExactSum& sum, std::int64_t count, Kind result) {
  if (sum.kind() == Kind::Decimal && result != Kind::Float) {
    const std::optional<Decimal> mean = sum.to_rounded_decimal().and_then(
        [&](Decimal total) { return decimal::divide(total, Decimal(count, 0)); });
    if (mean) return Value(*mean);
    return failure("the mean needs more than {} digits", Decimal::kMaxDigits);
  }
  // A mean can be in range though its sum is not.
  const double total = sum.to_float();
  return Value(with_one_nan(std::isfinite(total) ? total / static_cast<double>(count)
                                                 : sum.divided_by(ExactSum::of(count))));
}

/// For what 128 bits or two floats can add up. Returns whether it wrote the row.
template <bool kMean>
bool put_quickly(const Column& items, Rows places, Column& results, Row row) {
  const auto count = std::ssize(places);
  if (items.kind() == Kind::Float) {
    QuickFloatSum sum;
    for (const Row place : places) {
      if (!sum.try_add(items.values<double>()[place])) return false;
    }
    results.mutable_values<double>()[row] = sum.rounded() / static_cast<double>(kMean ? count : 1);
    return std::isfinite(sum.rounded());
  }
  if (items.kind() != Kind::Int && items.kind() != Kind::Duration) return false;
  Int128 sum = 0;
  for (const Row place : places) sum += items.values<std::int64_t>()[place];
  if (results.kind() == Kind::Float) {
    results.mutable_values<double>()[row] = static_cast<double>(sum) / static_cast<double>(count);
    return true;
  }
  if (kMean) sum = rounded_mean(sum, count);
  results.mutable_values<std::int64_t>()[row] = static_cast<std::int64_t>(sum);
  return sum == static_cast<std::int64_t>(sum);
}

template <bool kMean>
Checked<Value> add_up_exactly(const Column& items, Rows places, Kind result) {
  ExactSum sum;
  for (const Row place : places) {
    if (items.kind() == Kind::Duration) {
      sum.add(items.values<std::int64_t>()[place]);
      continue;
    }
    const Value term = items.value(place);
    if (!is_numeric(term.kind()))
      return failure("cannot add up an array that holds {}", with_article(term.kind()));
    sum.add(term);
  }
  return kMean ? mean_from(sum, std::ssize(places), result) : total_from(sum, result);
}

Type total_type(Type element, bool is_mean) {
  if (element.kind == Kind::Duration)
    return {.kind = Kind::Duration, .unit = is_mean ? TimeUnit::Nanos : element.unit};
  if (is_uint64(element)) return is_mean ? Type{Kind::Float} : kUint64Sum;
  if (!is_mean) return computed_type(element);
  return {.kind = element.kind == Kind::Int ? Kind::Float : element.kind,
          .is_lenient = element.is_lenient};
}

template <bool kMean>
BoundFunction bind_array_sum(const CallSite& call) {
  const Type element = element_type(*call.args[0]);
  const Kind kind = element.kind;
  if (!is_numeric(kind) && kind != Kind::Duration && kind != Kind::Any && kind != Kind::Null) {
    reject(call, call.args[0]->span,
           formatted("`{}` needs an array of numbers or durations, not of type {}", call.name,
                     kind_name(kind)));
  }
  const Type type = total_type(element, kMean).or_null();
  const auto kernel = [element, type](std::span<const Column> args, RowFailures& failures) {
    const ArrayItems items(args[0], element);
    Column results = Column::allocate(type.kind, args[0].size());
    std::vector<Row> places;
    for (Row row = 0; row < results.size(); ++row) {
      items.find_values(row, places);
      if (places.empty()) {
        results.set_null(row);
      } else if (!put_quickly<kMean>(items.column(), places, results, row)) {
        const Checked<Value> total = add_up_exactly<kMean>(items.column(), places, type.kind);
        results.set(row, total.value_or(Value()));
        if (!total)
          failures.add(
              {.row = row, .message = total.error(), .value = string_of(args[0].value(row))});
      }
    }
    return results;
  };
  const bool is_safe = type.kind == Kind::Float || (kMean && kind == Kind::Duration);
  return choose(call, {{{Kind::Array}, type, !is_safe, kernel}});
}

template <bool kLargest>
BoundFunction bind_array_extreme(const CallSite& call) {
  const Type type = element_type(*call.args[0]);
  const auto kernel = [type](std::span<const Column> args, RowFailures&) {
    const ArrayItems items(args[0], type);
    std::vector<Row> best(args[0].size(), kNoRow);
    visit_kind(items.column().kind(), [&]<class T>(std::type_identity<T>) {
      const std::span<const T> values = items.column().values<T>();
      const auto beats = [&](Row a, Row b) {
        const std::weak_ordering order = headrace::order_of(values[a], values[b]);
        return kLargest ? std::is_gt(order) : std::is_lt(order);
      };
      for (std::size_t row = 0; row < best.size(); ++row) {
        for (const Row place : items.of(row)) {
          if (!items.column().is_null(place) && (best[row] == kNoRow || beats(place, best[row])))
            best[row] = place;
        }
      }
    });
    return take_or_null(items.column(), best);
  };
  return choose(call, {{{Kind::Array}, type, false, kernel}});
}

constexpr auto kArrayTotalFunctions = std::to_array<Function>({
    {"total", kArrayTopic, "array.total() -> number",
     "The exact sum of its numbers or durations. This and the next three skip nulls, and give null "
     "if nothing is left.",
     "[0.1, 0.2, null, 0.3].total()", "0.6", bind_array_sum<false>},
    {"mean", kArrayTopic, "array.mean() -> number", "Their mean, which for ints is a float.",
     "[4, 9].mean()", "6.5", bind_array_sum<true>},
    {"smallest", kArrayTopic, "array.smallest() -> any", "The element that sorts first.",
     "[4, 9, 2].smallest()", "2", bind_array_extreme<false>},
    {"largest", kArrayTopic, "array.largest() -> any",
     "The element that sorts last. NaN is above all numbers.", "[4, 9, 2].largest()", "9",
     bind_array_extreme<true>},
});

}  // namespace

std::span<const Function> array_total_functions() { return kArrayTotalFunctions; }

}  // namespace headrace::cxl
