// What the folds that hold exact sums share, and how such a fold slides along rows.
//
// Their `adder` takes a sign: with -1, it takes out a row that was added.
#pragma once

#include <array>
#include <cmath>

#include "column/exact_sum.h"
#include "exec/aggregate/fold.h"
#include "exec/aggregate/sliding.h"
#include "plan/steps/aggregate.h"

namespace headrace {

/// For `any` values, which all go to the exact sum.
struct NoQuickSum {
  static bool try_add(const Value& /*term*/) { return false; }
  static bool try_add(NoQuickSum /*other*/) { return true; }
  static void add_to(ExactSum& /*sum*/) {}
};

template <class T>
using QuickSum =
    std::conditional_t<std::is_same_v<T, double>, QuickFloatSum,
                       std::conditional_t<std::is_same_v<T, std::int64_t>, QuickIntSum,
                                          std::conditional_t<std::is_same_v<T, Decimal>,
                                                             QuickDecimalSum, NoQuickSum>>>;

/// The total is the quick part plus, if there is one, the exact part.
template <class T>
struct Sum {
  QuickSum<T> quick;
  std::uint32_t exact;
};

/// The base of the folds whose states hold sums.
class SumsFold : public Fold {
 public:
  std::size_t heap_bytes() const { return exact_.bytes(); }
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): a fold's type is static.
  void clear() { exact_ = {}; }

 protected:
  template <class T>
  [[gnu::always_inline]] void add(Sum<T>& sum, const auto& term) {
    if (!sum.quick.try_add(term)) [[unlikely]]
      sum = added_exactly(sum, term);
  }

  /// With a `kSign` of -1, takes out a term that was added. One that is no finite number stays.
  template <int kSign, class T, class Term>
  [[gnu::always_inline]] void add_signed(Sum<T>& sum, const Term& term) {
    if constexpr (kSign > 0) {
      add(sum, term);
    } else if constexpr (std::is_same_v<Term, double>) {
      if (std::isfinite(term)) add(sum, -term);
    } else if constexpr (std::is_same_v<Term, Decimal>) {
      add(sum, Decimal(-term.coefficient(), term.scale()));
    } else if constexpr (std::is_same_v<Term, Value>) {
      add_signed_exactly<kSign>(sum, ExactSum::of(term));
    } else {
      add(sum, -Int128{term});
    }
  }

  template <int kSign, class T>
  void add_signed_exactly(Sum<T>& sum, const ExactSum& term) {
    if (kSign < 0 && !term.is_finite()) return;
    sum = added_exactly(sum, kSign > 0 ? term : term.negated());
  }

  /// By value, so that the caller's loop can keep the sum in registers.
  template <class T>
  [[gnu::noinline]] Sum<T> added_exactly(Sum<T> sum, const auto term) {
    exact_.change(sum.exact, [&](ExactSum& exact) {
      sum.quick.add_to(exact);
      exact.add(term);
    });
    return {{}, sum.exact};
  }

  void save_exact(std::uint32_t number, ByteWriter& out) const {
    if (number != 0) exact_[number].encode(out);
  }

  /// `in` is at what `save_exact` wrote for `other`.
  void merge_exact(std::uint32_t& number, std::uint32_t other, const char*& in) {
    if (other != 0) exact_.change(number, [&](ExactSum& sum) { sum.add(ExactSum::decode(in)); });
  }

  template <class T>
  void merge_sum(Sum<T>& sum, const Sum<T>& other, const char*& in) {
    if (!sum.quick.try_add(other.quick)) {
      exact_.change(sum.exact, [&](ExactSum& exact) { other.quick.add_to(exact); });
    }
    merge_exact(sum.exact, other.exact, in);
  }

  template <class T>
  ExactSum whole(const Sum<T>& sum) const {
    ExactSum total = sum.exact == 0 ? ExactSum() : exact_[sum.exact];
    sum.quick.add_to(total);
    return total;
  }

  SideTable<ExactSum> exact_;
};

/// Subtraction cannot undo all that a term does to a sum: NaN stays, and so does a decimal's scale.
/// Terms that leave the same trace have one form, and a sum starts afresh when the last of them has
/// left its frame. Form 0 leaves no trace.
inline constexpr std::size_t kTermForms = Decimal::kMaxDigits + 7;
inline std::size_t form_of_term(std::int64_t /*term*/) { return 0; }
inline std::size_t form_of_term(double term) {
  if (std::isfinite(term)) return 0;
  return std::isnan(term) ? 1 : (term > 0 ? 2 : 3);
}
inline std::size_t form_of_term(Decimal term) { return 6 + static_cast<std::size_t>(term.scale()); }
inline std::size_t form_of_term(const Value& term) {
  if (term.kind() == Kind::Decimal) return form_of_term(term.as<Decimal>());
  if (term.kind() != Kind::Float) return term.kind() == Kind::Int ? 0 : 4;
  return std::isfinite(term.as<double>()) ? 5 : form_of_term(term.as<double>());
}

/// T is how the arguments of the fold F are held, or void if it only counts.
template <class F, class T>
class SlidingFold final : public SlidingTotal {
 public:
  SlidingFold(F fold, const Total& total, PlacedRows& rows)
      : fold_(std::move(fold)),
        result_(total.result.type.kind),
        entering_{{rows, column_ids(total.args)}},
        leaving_{{rows, column_ids(total.args)}} {}

  Column over(std::span<const PlaceRange> frames, std::span<Fault> faults) override {
    Column results = Column::allocate(result_, frames.size());
    for (Row row = 0; row < frames.size(); ++row) {
      slide(*this, held_, frames[row]);
      faults[row] = fold_.finish(state_, results, row);
    }
    return results;
  }

  void clear() {
    state_ = {};
    if (fold_.heap_bytes() > 0) fold_.clear();
    if (std::exchange(has_traces_, false)) forms_ = {};
  }

  [[gnu::always_inline]] void add(Place place) {
    if (const std::size_t form = pass(entering_, place); form != 0) {
      ++forms_[form];
      has_traces_ = true;
    }
  }

  [[gnu::always_inline]] bool remove(Place place) {
    const std::size_t form = pass(leaving_, place);
    return form == 0 || (form != kUnknownForm && --forms_[form] > 0);
  }

 private:
  /// Of a pair of terms, whose product may leave any trace.
  static constexpr std::size_t kUnknownForm = kTermForms;

  /// One end of the frame.
  template <int kSign>
  struct End {
    PlaceCursor cursor;
    std::optional<decltype(std::declval<F&>().template adder<kSign>({}))> adder = {};
  };

  /// Adds the row or takes it out, and returns its form.
  template <int kSign>
  [[gnu::always_inline]] std::size_t pass(End<kSign>& end, Place place) {
    const bool moves = !end.cursor.holds(place);
    const std::size_t row = end.cursor.seek(place);
    const std::span<const Column> columns = end.cursor.columns();
    if (moves) [[unlikely]]
      end.adder.emplace(fold_.template adder<kSign>({columns, nullptr}));
    (*end.adder)(state_, row);
    if constexpr (std::is_void_v<T> || std::is_same_v<T, std::int64_t>) {
      return 0;
    } else {
      if (columns[0].is_null(row)) return 0;
      const T& term = columns[0].values<T>()[row];
      if (columns.size() == 1) return form_of_term(term);
      if constexpr (std::is_same_v<T, double>) {
        return std::isfinite(term * columns[1].values<T>()[row]) ? 0 : kUnknownForm;
      }
      return std::is_same_v<T, Value> ? kUnknownForm : 0;
    }
  }

  F fold_;
  F::State state_{};
  Kind result_;
  End<1> entering_;
  End<-1> leaving_;
  PlaceRange held_;
  std::array<std::int64_t, kTermForms + 1> forms_{};
  bool has_traces_ = false;
};

/// Each takes a fold and the type of its arguments, and makes one of its two uses.
inline auto as_accumulator(const Total& total) {
  return [&total]<class T>(auto fold, std::type_identity<T>) {
    return make_fold(std::move(fold), total.result.type.kind);
  };
}
inline auto as_sliding_total(const Total& total, PlacedRows& rows) {
  return [&]<class F, class T>(F fold, std::type_identity<T>) -> std::unique_ptr<SlidingTotal> {
    return std::make_unique<SlidingFold<F, T>>(std::move(fold), total, rows);
  };
}

/// Calls `function(std::type_identity<T>)` with the type in which the total's numbers are held.
decltype(auto) visit_terms(const Total& total, auto function) {
  switch (total.args.front().type.kind) {
    case Kind::Float: return function(std::type_identity<double>{});
    case Kind::Decimal: return function(std::type_identity<Decimal>{});
    case Kind::Any: return function(std::type_identity<Value>{});
    // A Null column has no value to read.
    default: return function(std::type_identity<std::int64_t>{});
  }
}

}  // namespace headrace
