// The functions whose result is one of their rows' values.
#include <algorithm>
#include <bit>
#include <string>

#include "column/value_packer.h"
#include "exec/aggregate/fold.h"
#include "plan/steps/aggregate.h"

namespace headrace {
namespace {

using Function = cxl::AggregateFunction;

/// `min` and `max` of what is held as an int or a date, without a branch. Values map to ranks of
/// which the highest wins, so that a state of zeros loses to all.
template <class T, class Rank>
class RankFold : public Fold {
 public:
  static constexpr bool kSkipsNulls = true;

  struct State {
    Rank rank;
    Rank seen;
  };

  explicit RankFold(Function function) : flip_(function == Function::Max ? kSign : ~kSign) {}

  auto adder(const Arguments& rows) const {
    return [flip = flip_, input = Input<T>(rows.columns[0])](State& state, std::size_t row) {
      if (!input.has(row)) return;
      state = {std::max<Rank>(state.rank, std::bit_cast<Rank>(input.values[row]) ^ flip), 1};
    };
  }

  /// In a large group few rows beat all before them, so there a branch is cheaper than a store.
  bool add_whole_batch(States states, const Arguments& rows, Rows groups) const {
    constexpr std::size_t kLargeGroupRows = 64;
    if (states.count * kLargeGroupRows > groups.size()) return false;
    const Input<T> input(rows.columns[0]);
    const Rank flip = flip_;
    for (std::size_t row = 0; row < groups.size(); ++row) {
      auto& state = states.at<State>(groups[row]);
      const Rank rank = std::bit_cast<Rank>(input.values[row]) ^ flip;
      if ((rank > state.rank || state.seen == 0) && input.has(row)) [[unlikely]]
        state = {rank, 1};
    }
    return true;
  }

  static void merge(State& state, const char* saved) {
    const auto other = load<State>(saved);
    state = {std::max(state.rank, other.rank), state.seen | other.seen};
  }

  Fault finish(const State& state, Column& results, Row row) const {
    if (state.seen == 0) return put_null(results, row);
    return put(results, row, std::bit_cast<T>(state.rank ^ flip_));
  }

 private:
  static constexpr Rank kSign = Rank{1} << ((8 * sizeof(Rank)) - 1);

  Rank flip_;
};

struct OwnedText {
  std::string text;
  std::size_t heap_bytes() const { return text.capacity(); }
};

/// Keeps the best row so far: by its value and then its position, or by its position alone.
template <class T>
class SelectionFold : public Fold {
  static constexpr bool kIsText = std::is_same_v<T, Text>;
  static constexpr bool kInSideTable = kIsText || std::is_same_v<T, Value>;

 public:
  struct Choice {
    std::int64_t position;
    bool seen;
    bool has_value;
  };
  struct State {
    std::conditional_t<kInSideTable, std::uint32_t, T> value;
    Choice choice;
  };

  explicit SelectionFold(Function function)
      : by_value_(function != Function::First && function != Function::Last),
        takes_lower_(function == Function::Min || function == Function::ArgMin ||
                     function == Function::First) {}

  auto adder(const Arguments& rows) {
    return [this, positions = rows.positions, input = Input<T>(rows.columns[0])](State& state,
                                                                                 std::size_t row) {
      const std::int64_t position = positions == nullptr ? 0 : positions[row];
      offer(state, input.has(row) ? &input.values[row] : nullptr, position);
    };
  }

  void save(const State& state, ByteWriter& out) const {
    out.append_raw(state.choice.position);
    out.append_raw(state.choice.seen);
    out.append_raw(state.choice.has_value);
    if (state.choice.has_value) save_value<T>(held(state), out);
  }

  void merge(State& state, const char* saved) {
    const auto position = load<std::int64_t>(saved);
    if (!load<bool>(saved)) return;
    if (!load<bool>(saved)) return offer(state, nullptr, position);
    const T value = load<T>(saved);
    offer(state, &value, position);
  }

  Fault finish(const State& state, Column& results, Row row) const {
    if (!state.choice.has_value) return put_null(results, row);
    if constexpr (kIsText) {
      results.mutable_values<T>()[row] = results.arena().copy(held(state));
    } else {
      results.mutable_values<T>()[row] = held(state);
    }
    return Fault::None;
  }

  std::size_t heap_bytes() const { return side_table_.bytes(); }
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): a fold's type is static.
  void clear() { side_table_ = {}; }

 protected:
  decltype(auto) held(const State& state) const {
    if constexpr (kIsText) {
      return Text(side_table_[state.value].text);
    } else if constexpr (kInSideTable) {
      return side_table_[state.value];
    } else {
      return state.value;
    }
  }

  bool beats(const State& state, const T* value, std::int64_t position) const {
    if (by_value_ && value == nullptr) return false;
    if (!state.choice.seen) return true;
    const bool earlier = position < state.choice.position;
    if (!by_value_) return earlier == takes_lower_;
    const std::weak_ordering order = order_of<T>(*value, held(state));
    if constexpr (std::is_same_v<T, DateTime>) {
      // Only times that came from `any` differ in zone, which is not worth positions for all.
      if (order == 0) return value->zone < state.value.zone;
    }
    return order == 0 ? earlier : (order < 0) == takes_lower_;
  }

  /// `value` is absent for null.
  [[gnu::always_inline]] void offer(State& state, const T* value, std::int64_t position) {
    if (!beats(state, value, position)) return;
    state.choice = {position, true, value != nullptr};
    if (value == nullptr) return;
    if constexpr (kIsText) {
      side_table_.change(state.value, [&](OwnedText& owned) { owned.text = *value; });
    } else if constexpr (kInSideTable) {
      side_table_.change(state.value, [&](Value& owned) { owned = *value; });
    } else {
      state.value = *value;
    }
  }

 private:
  SideTable<std::conditional_t<kIsText, OwnedText, Value>> side_table_;
  bool by_value_;
  bool takes_lower_;
};

/// `first` and `last` of a nested type, whose values it keeps packed.
class NestedSelectionFold : public SelectionFold<Text> {
 public:
  NestedSelectionFold(Function function, Type type) : SelectionFold(function), type_(type) {}

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): a fold's type is static.
  auto adder(const Arguments& rows) {
    const Column packed = ValuePacker(type_).pack(rows.columns[0]);
    return [packed, add = SelectionFold::adder({{&packed, 1}, rows.positions})](
               State& state, std::size_t row) { add(state, row); };
  }

  Column finish_all(States states, std::span<Fault> faults) const {
    Column packed = Column::allocate(Kind::Binary, faults.size());
    for (Row group = 0; group < faults.size(); ++group)
      faults[group] = finish(states.at<State>(group), packed, group);
    return ValuePacker(type_).unpack(packed, type_.kind);
  }

 private:
  Type type_;
};

/// `arg_min` and `arg_max`: selects by the second argument, and keeps the first beside it.
template <class T>
class CompanionFold : public SelectionFold<T> {
  using Base = SelectionFold<T>;

 public:
  struct State {
    Base::State key;
    std::uint32_t companion;
  };

  explicit CompanionFold(const Total& total) : Base(total.function), type_(total.result.type) {}

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): a fold's type is static.
  auto adder(const Arguments& rows) {
    return [this, values = rows.columns[0], keys = Input<T>(rows.columns[1]),
            positions = rows.positions](State& state, std::size_t row) {
      if (!keys.has(row) || values.is_null(row)) return;
      if (!this->beats(state.key, &keys.values[row], positions[row])) return;
      this->offer(state.key, &keys.values[row], positions[row]);
      keep(state, values.value(row));
    };
  }

  void save(const State& state, ByteWriter& out) const {
    save_value(state.companion == 0 ? Value() : companions_[state.companion], out);
    Base::save(state.key, out);
  }

  void merge(State& state, const char* saved) {
    Value companion = load<Value>(saved);
    const typename Base::Choice before = state.key.choice;
    Base::merge(state.key, saved);
    if (before.seen != state.key.choice.seen || before.position != state.key.choice.position)
      keep(state, std::move(companion));
  }

  std::size_t heap_bytes() const { return Base::heap_bytes() + companions_.bytes(); }
  void clear() {
    Base::clear();
    companions_ = {};
  }
  // NOLINTEND(bugprone-derived-method-shadowing-base-method)

  Column finish_all(States states, std::span<Fault> faults) const {
    std::vector<Value> values(faults.size());
    for (std::size_t group = 0; group < values.size(); ++group) {
      const std::uint32_t companion = states.at<State>(group).companion;
      if (companion != 0) values[group] = companions_[companion];
      faults[group] = Fault::None;
    }
    return Column::of(type_.kind, values);
  }

 private:
  void keep(State& state, Value value) {
    companions_.change(state.companion, [&](Value& owned) { owned = std::move(value); });
  }

  Type type_;
  SideTable<Value> companions_;
};

}  // namespace

std::unique_ptr<Accumulator> make_selection_accumulator(const Total& total) {
  const Kind kind = total.args.front().type.kind;
  if (total.function == Function::ArgMin || total.function == Function::ArgMax) {
    return visit_kind(total.args[1].type.kind, [&]<class T>(std::type_identity<T>) {
      return make_fold(CompanionFold<T>(total), kind);
    });
  }
  if (total.function == Function::Min || total.function == Function::Max) {
    if (kind == Kind::Int || kind == Kind::Time || kind == Kind::Duration)
      return make_fold(RankFold<std::int64_t, std::uint64_t>(total.function), kind);
    if (kind == Kind::Date) return make_fold(RankFold<Date, std::uint32_t>(total.function), kind);
  } else if (total.args.front().type.has_members()) {
    return make_fold(NestedSelectionFold(total.function, total.args.front().type), kind);
  }
  return visit_kind(kind, [&]<class T>(std::type_identity<T>) {
    return make_fold(SelectionFold<T>(total.function), kind);
  });
}

}  // namespace headrace
