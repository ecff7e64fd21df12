// The holistic functions: those that need all the values of a group.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>

#include "column/decimal.h"
#include "column/exact_sum.h"
#include "column/nested.h"
#include "column/value_packer.h"
#include "exec/aggregate/bag.h"
#include "exec/aggregate/distinct_count.h"
#include "exec/aggregate/fold.h"
#include "exec/aggregate/quantile.h"
#include "exec/sort/value_encodings.h"
#include "plan/steps/aggregate.h"

namespace headrace {
namespace {

using Function = cxl::AggregateFunction;

/// As `encode_text`, into a bag's room.
char* write_text_item(char* out, Text text) {
  out = write_varint(out, text.size());
  if (text.size() <= Bag::kSpareBytes) {
    std::memcpy(out, text.data(), Bag::kSpareBytes);
  } else {
    std::memcpy(out, text.data(), text.size());
  }
  return out + text.size();
}

std::size_t text_item_bytes(Text text) {
  return text.size() + (text.size() < 0x80 ? 1 : kMaxVarintBytes);
}

/// The base of the folds whose states are bags.
class BagFold : public Fold {
 public:
  using State = std::uint32_t;

  BagFold(const ValueSpace* space, bool drops_repeats)
      : space_(space), drops_repeats_(drops_repeats) {}

  void save(State state, ByteWriter& out) const {
    if (state == 0) return Bag().save(out);
    bags_[state].save(out);
  }

  void merge(State& state, const char* saved) {
    bags_.change(state, [&](Bag& bag) {
      const BagItems items = bag.merge_chunks(saved);
      // Merging is often done in turn, so many items are not looked at.
      if (items.bytes.size() > Bag::kChunkBytes / 4) return bag.store(items, space_->store);
      if (!bag.has_room(items.bytes.size())) make_room(bag, items.bytes.size());
      bag.append(items);
    });
  }

  void prefetch(States states, Rows groups) const {
    constexpr std::size_t kFewBags = 256;
    if (bags_.size() <= kFewBags) return;
    for (const Row group : groups) {
      if (const State state = states.at<State>(group); state != 0)
        __builtin_prefetch(bags_[state].next(), 1);
    }
  }

  std::size_t heap_bytes() const { return bags_.bytes(); }
  std::size_t weight(State state) const { return state == 0 ? 0 : bags_[state].heap_bytes(); }
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): a fold's type is static.
  void clear() { bags_ = {}; }

 protected:
  /// The state's bag, with room for `bytes` more.
  [[gnu::always_inline]] Bag& with_room(State& state, std::size_t bytes) {
    if (state == 0 || !bags_[state].has_room(bytes)) [[unlikely]]
      grow(state, bytes);
    return bags_.in_place(state);
  }

  const ValueSpace* space_;
  SideTable<Bag> bags_;

 private:
  [[gnu::noinline]] void grow(State& state, std::size_t bytes) {
    bags_.change(state, [&](Bag& bag) { make_room(bag, bytes); });
  }

  void make_room(Bag& bag, std::size_t bytes) const {
    if (drops_repeats_) return make_room_without_repeats(bag, bytes, space_->store);
    bag.make_room(bytes, space_->store);
  }

  bool drops_repeats_;
};

template <class T>
class QuantileFold : public BagFold {
 public:
  static constexpr bool kSkipsNulls = true;

  QuantileFold(const Total& total, const ValueSpace* space)
      : BagFold(space, false), quantile_(total.settings) {}

  auto adder(const Arguments& rows) {
    return [this, input = Input<T>(rows.columns[0])](State& state, std::size_t row) {
      if (!input.has(row)) return;
      Bag& bag = with_room(state, sizeof(T));
      bag.commit(store_bytes(bag.next(), input.values[row]));
    };
  }

  Fault finish(State state, Column& results, Row row) {
    const Fault fault = put_quantile(quantile_, state, results, row);
    if (state != 0) bags_.change(state, [&](Bag& bag) { bag.discard(space_->store); });
    return fault;
  }

  Fault put_quantile(const Quantile& quantile, State state, Column& results, Row row) const {
    if (state == 0 || bags_[state].size() == 0) return put_null(results, row);
    const Quantile::Place place = quantile.place_among(bags_[state].size());
    return Quantile::put_between(place, values_at<T>(place, bags_[state], *space_), results, row);
  }

 private:
  Quantile quantile_;
};

/// Another quantile of the values that `keeper` holds. It reads the keeper's states.
template <class T>
class SharedQuantile final : public Accumulator {
 public:
  SharedQuantile(const Total& total, Accumulator& keeper)
      : quantile_(total.settings),
        result_(total.result.type.kind),
        keeper_(dynamic_cast<FoldAccumulator<QuantileFold<T>>&>(keeper).fold()) {}

  Column finish(States states, std::span<Fault> faults) override {
    Column results = Column::allocate(result_, faults.size());
    for (Row group = 0; group < faults.size(); ++group)
      faults[group] =
          keeper_.put_quantile(quantile_, states.at<BagFold::State>(group), results, group);
    return results;
  }

  std::size_t state_bytes() const override { return 0; }
  void add(States /*states*/, const Arguments& /*rows*/, Rows /*groups*/) override {}
  void add_runs(States /*states*/, const Arguments& /*rows*/, Rows /*ends*/) override {}
  Column save(States /*states*/, std::size_t count) const override {
    return saved_column(Buffer(0), std::vector<std::size_t>(count));
  }
  void merge(States /*states*/, const Column& /*saved*/, Rows /*groups*/) override {}
  void finish_large_groups(Run& /*run*/) override {}
  std::size_t heap_bytes() const override { return 0; }
  void weigh(States /*states*/, std::span<std::size_t> /*weights*/) const override {}
  void clear() override {}

 private:
  Quantile quantile_;
  Kind result_;
  const QuantileFold<T>& keeper_;
};

/// Calls `make` with the type in which a quantile holds its values.
std::unique_ptr<Accumulator> with_quantile_type(const Total& total, auto make) {
  const Kind kind = total.args.front().type.kind;
  if (kind == Kind::Float) return make(std::type_identity<double>());
  if (kind == Kind::Decimal) return make(std::type_identity<Decimal>());
  return make(std::type_identity<std::int64_t>());
}

/// All of `count_distinct` that does not depend on how values are held.
class DistinctBagFold : public BagFold {
 public:
  explicit DistinctBagFold(const ValueSpace* space) : BagFold(space, true) {}

  void finish_large_groups(Run& run) {
    constexpr std::size_t kLargeBytes = std::size_t{2} << 20;
    for (State state = 1; state <= bags_.size(); ++state) {
      if (bags_[state].item_bytes() < kLargeBytes) continue;
      bags_.change(state, [&](Bag& bag) { counted_[state] = count_distinct(bag, *space_, run); });
    }
  }

  Fault finish(State state, Column& results, Row row) {
    std::int64_t count = 0;
    if (const auto counted = counted_.extract(state)) {
      count = counted.mapped();
    } else if (state != 0) {
      bags_.change(state, [&](Bag& bag) { count = count_distinct(bag, *space_); });
    }
    return put(results, row, count);
  }

 private:
  std::map<State, std::int64_t> counted_;
};

/// Its items are the same for values that are equal. Boxed values are taken as text.
template <class T>
class DistinctFold : public DistinctBagFold {
 public:
  using DistinctBagFold::DistinctBagFold;

  auto adder(const Arguments& rows) {
    const Column& given = rows.columns[0];
    const Column values = is_boxed(given.kind()) ? packing::ordered_bytes(given) : given;
    return [this, values, input = Input<T>(values)](State& state, std::size_t row) {
      if (input.has(row)) add(state, input.values[row]);
    };
  }

 private:
  template <class... Part>
  [[gnu::always_inline]] void add_parts(State& state, Part... parts) {
    constexpr std::size_t kBytes = (sizeof(Part) + ...);
    Bag& bag = with_room(state, 1 + kBytes);
    char* out = write_varint(bag.next(), kBytes);
    ((out = store_bytes(out, parts)), ...);
    bag.commit(out);
  }

  [[gnu::always_inline]] void add(State& state, const T& value) {
    if constexpr (std::is_same_v<T, Text>) {
      Bag& bag = with_room(state, text_item_bytes(value));
      bag.commit(write_text_item(bag.next(), value));
    } else if constexpr (std::is_same_v<T, double>) {
      add_parts(state, with_one_nan(value + 0.0));
    } else if constexpr (std::is_same_v<T, DateTime>) {
      add_parts(state, value.seconds, value.nanos);
    } else if constexpr (std::is_same_v<T, Decimal>) {
      const Decimal plain = decimal::normalised(value);
      const auto scale = static_cast<std::int8_t>(plain.scale());
      const auto small = static_cast<std::int64_t>(plain.coefficient());
      if (small == plain.coefficient()) return add_parts(state, small, scale);
      add_parts(state, plain.coefficient(), scale);
    } else {
      add_parts(state, value);
    }
  }
};

/// An item is a position and the value as `save_value` writes it. A null is only its position, with
/// all bits flipped. Boxed and nested values are packed as text.
template <class T>
class CollectFold : public BagFold {
 public:
  CollectFold(const Total& total, const ValueSpace* space) : BagFold(space, false), total_(total) {}

  auto adder(const Arguments& rows) {
    const Column values =
        is_packed() ? ValuePacker(element()).pack(rows.columns[0]) : rows.columns[0];
    return [this, values, positions = rows.positions, input = Input<T>(values)](State& state,
                                                                                std::size_t row) {
      constexpr std::size_t kPosition = sizeof(std::int64_t);
      if (!input.has(row)) {
        Bag& bag = with_room(state, kPosition);
        bag.commit(store_bytes(bag.next(), ~positions[row]));
      } else if constexpr (std::is_same_v<T, Text>) {
        Bag& bag = with_room(state, kPosition + text_item_bytes(input.values[row]));
        bag.commit(write_text_item(store_bytes(bag.next(), positions[row]), input.values[row]));
      } else {
        Bag& bag = with_room(state, kPosition + sizeof(T));
        bag.commit(store_bytes(store_bytes(bag.next(), positions[row]), input.values[row]));
      }
    };
  }

  /// The next step may box the values.
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): a fold's type is static.
  std::size_t weight(State state) const {
    if (state == 0) return 0;
    // Packed values are small beside their columns.
    const std::size_t growth = is_packed() ? 4 : 1;
    return (growth * bags_[state].item_bytes()) + (bags_[state].size() * sizeof(Value));
  }

  Column finish_all(States states, std::span<Fault> faults) {
    std::vector<Row> sizes(faults.size());
    std::size_t total = 0;
    for (std::size_t group = 0; group < faults.size(); ++group) {
      const State state = states.at<State>(group);
      faults[group] = weight(state) > space_->result_bytes ? Fault::TooLarge : Fault::None;
      if (state != 0 && faults[group] == Fault::None) sizes[group] = bags_[state].size();
      total += sizes[group];
    }
    Column values = Column::allocate(is_packed() ? Kind::Binary : element().kind, total);
    for (std::size_t first = 0, group = 0; group < sizes.size(); first += sizes[group++]) {
      if (sizes[group] > 0)
        bags_.change(states.at<State>(group), [&](Bag& bag) { place(bag, values, first); });
    }
    if (is_packed()) values = ValuePacker(element()).unpack(values, element().kind);
    return lists_of(total_.result.type, values, sizes);
  }

 private:
  const Type& element() const { return total_.args.front().type; }
  bool is_packed() const { return is_boxed(element().kind); }

  /// `visit` takes each item's position, and its value unless that is null.
  static void each_item(BagItems items, auto visit) {
    const char* in = items.bytes.data();
    for (std::size_t i = 0; i < items.count; ++i) {
      const auto position = load<std::int64_t>(in);
      visit(position < 0 ? ~position : position,
            position < 0 ? std::nullopt : std::optional(load<T>(in)));
    }
  }

  /// Each value goes straight to its place by position, so that they are held only once.
  void place(Bag& bag, Column& values, std::size_t first) const {
    std::vector<std::int64_t> positions;
    positions.reserve(bag.size());
    bag.scan(space_->store, [&](BagItems items) {
      each_item(items, [&](std::int64_t position, const auto&) { positions.push_back(position); });
    });
    const bool in_sequence = std::ranges::is_sorted(positions);
    if (!in_sequence) std::ranges::sort(positions);

    std::size_t next = 0;
    const auto put_item = [&](std::int64_t position, const std::optional<T>& value) {
      if (!in_sequence) next = std::ranges::lower_bound(positions, position) - positions.begin();
      const std::size_t row = first + next++;
      if (!value) return values.set_null(row);
      if constexpr (std::is_same_v<T, Text>) {
        values.mutable_values<T>()[row] = values.arena().copy(*value);
      } else {
        values.mutable_values<T>()[row] = *value;
      }
    };
    bag.drain(space_->store, [&](BagItems items) { each_item(items, put_item); });
  }

  const Total& total_;
};

}  // namespace

std::unique_ptr<Accumulator> make_shared_quantile(const Total& total, Accumulator& keeper) {
  return with_quantile_type(total, [&]<class T>(std::type_identity<T>) {
    return std::make_unique<SharedQuantile<T>>(total, keeper);
  });
}

std::unique_ptr<Accumulator> make_holistic_accumulator(const Total& total,
                                                       const ValueSpace* space) {
  const Kind kind = total.args.front().type.kind;
  const Kind result = total.result.type.kind;
  if (total.function == Function::Quantile) {
    return with_quantile_type(total, [&]<class T>(std::type_identity<T>) {
      return make_fold(QuantileFold<T>(total, space), result);
    });
  }
  return visit_kind(kind, [&]<class Held>(std::type_identity<Held>) {
    using T = std::conditional_t<std::is_same_v<Held, Value>, Text, Held>;
    return total.function == Function::Collect ? make_fold(CollectFold<T>(total, space), result)
                                               : make_fold(DistinctFold<T>(space), result);
  });
}

}  // namespace headrace
