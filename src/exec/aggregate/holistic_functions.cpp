// The holistic functions: those that need all the values of a group.
#include <algorithm>
#include <cmath>

#include "column/decimal.h"
#include "exec/aggregate/bag.h"
#include "exec/aggregate/fold.h"
#include "plan/steps/aggregate.h"

namespace headrace {
namespace {

using Function = cxl::AggregateFunction;

double midpoint(std::int64_t a, std::int64_t b) { return static_cast<double>(Int128{a} + b) / 2; }

double midpoint(double a, double b) { return std::isinf(a + b) ? (a / 2) + (b / 2) : (a + b) / 2; }

std::optional<Decimal> midpoint(Decimal a, Decimal b) {
  if (a == b) return b;
  const std::optional<Decimal> sum = decimal::add(a, b);
  return sum ? decimal::divide(*sum, Decimal(2, 0)) : std::nullopt;
}

template <class T>
Fault put_median(Bag& bag, const Bag::Layout& layout, Column& results, Row row) {
  const auto [lower, upper] = middle_values<T>(bag, layout);
  return put(results, row, midpoint(lower, upper));
}

/// The values by position. Each goes straight to its place, so that they are held only once.
Value::Array collected(Bag& bag, const Bag::Layout& layout) {
  std::vector<std::int64_t> positions;
  positions.reserve(bag.size());
  bag.scan(layout, [&](const Batch& chunk) {
    const auto more = chunk[Bag::kPosition].values<std::int64_t>();
    positions.insert(positions.end(), more.begin(), more.end());
  });
  const bool in_sequence = std::ranges::is_sorted(positions);
  if (!in_sequence) std::ranges::sort(positions);

  Value::Array items(positions.size());
  std::size_t next = 0;
  bag.drain(layout, [&](const Batch& chunk) {
    const Column& values = chunk[Bag::kValue];
    const auto places = chunk[Bag::kPosition].values<std::int64_t>();
    for (std::size_t row = 0; row < chunk.size(); ++row) {
      if (!in_sequence) next = std::ranges::lower_bound(positions, places[row]) - positions.begin();
      items[next++] = values.value(row);
    }
  });
  return items;
}

/// All of the fold that does not depend on how values are held.
class BagFold : public Fold {
 public:
  using State = std::uint32_t;

  BagFold(Function function, Bag::Layout layout) : function_(function), layout_(layout) {}

  void save(State state, ByteWriter& out) const {
    if (state == 0) return Bag().save(out);
    bags_[state].save(out);
  }

  Fault finish(State state, Column& results, Row row) {
    Fault fault = Fault::None;
    bags_.change(state, [&](Bag& bag) { fault = finish_bag(bag, results, row); });
    return fault;
  }

  std::size_t heap_bytes() const { return bags_.bytes(); }
  std::size_t weight(State state) const { return state == 0 ? 0 : weight(bags_[state]); }
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): a fold's type is static.
  void clear() { bags_ = {}; }

 protected:
  std::size_t weight(const Bag& bag) const {
    if (function_ != Function::Collect) return bag.heap_bytes();
    return bag.value_bytes() + (bag.size() * sizeof(Value));
  }

  Fault finish_bag(Bag& bag, Column& results, Row row) const {
    if (function_ == Function::CountDistinct)
      return put(results, row, count_distinct(bag, layout_));
    if (function_ == Function::Collect) {
      if (layout_.space != nullptr && weight(bag) > layout_.space->result_bytes) {
        return put_null(results, row, Fault::TooLarge);
      }
      results.set(row, Value(collected(bag, layout_)));
      return Fault::None;
    }
    if (bag.size() == 0) return put_null(results, row);
    if (layout_.kind == Kind::Int) return put_median<std::int64_t>(bag, layout_, results, row);
    if (layout_.kind == Kind::Float) return put_median<double>(bag, layout_, results, row);
    return put_median<Decimal>(bag, layout_, results, row);
  }

  Function function_;
  Bag::Layout layout_;
  SideTable<Bag> bags_;
};

template <class T>
class HolisticFold : public BagFold {
 public:
  using BagFold::BagFold;

  auto adder(const Arguments& rows) {
    return [this, positions = rows.positions, input = Input<T>(rows.columns[0])](State& state,
                                                                                 std::size_t row) {
      if (!input.has(row) && !layout_.has_positions) return;
      packed_.clear();
      if (layout_.has_positions)
        packed_.append_raw(input.has(row) ? positions[row] : ~positions[row]);
      if (input.has(row)) save_value(input.values[row], packed_);
      bags_.change(state, [&](Bag& bag) {
        bag.add(packed_.view());
        if (bag.is_full()) make_room(bag);
      });
    };
  }

  void merge(State& state, const char* saved) {
    bags_.change(state, [&](Bag& bag) {
      bag.merge(saved);
      if (bag.is_full()) make_room(bag);
    });
  }

 private:
  [[gnu::noinline]] void make_room(Bag& bag) {
    if (layout_.space == nullptr) return;
    const Batch newest = bag.take_newest(layout_);
    if (function_ != Function::CountDistinct) return bag.store(newest, layout_);

    // A group with few distinct values never reaches the store.
    const Column distinct = distinct_values(newest[Bag::kValue]);
    if (4 * distinct.size() > newest.size()) {
      Batch chunk(distinct.size());
      chunk.set(Bag::kValue, distinct);
      return bag.store(chunk, layout_);
    }
    for (const T& value : distinct.values<T>()) {
      packed_.clear();
      save_value(value, packed_);
      bag.add(packed_.view());
    }
  }

  ByteWriter packed_;
};

}  // namespace

std::unique_ptr<Accumulator> make_holistic_accumulator(const Total& total,
                                                       const ValueSpace* space) {
  const Bag::Layout layout{total.args.front().type.kind, total.function == Function::Collect,
                           space};
  return visit_kind(layout.kind, [&]<class T>(std::type_identity<T>) {
    return make_fold(HolisticFold<T>(total.function, layout), total.result.type.kind);
  });
}

}  // namespace headrace
