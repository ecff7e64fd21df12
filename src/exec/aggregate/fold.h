// Makes an Accumulator, with its loops, from what a function does to one state.
//
// A fold derives from `Fold` and has:
//
//   struct State;
//   auto adder(const Arguments&);   // Gives a function of (State&, row).
//   void merge(State&, const char* saved);
//   Fault finish(const State&, Column& results, Row);
//
// Instead of `finish` it may have `finish_all`, which is `Accumulator::finish`. It may have
// shortcuts for `add` and `add_runs`, `add_whole_batch` and `add_whole_runs`, which return whether
// they applied. If its states point to other memory, `prefetch(States, Rows)` asks for that.
#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "column/value.h"
#include "exec/aggregate/accumulator.h"
#include "exec/aggregate/saved.h"

namespace headrace {

/// What a fold need not define if its state holds everything.
struct Fold {
  /// Whether a row whose first argument is null changes nothing.
  static constexpr bool kSkipsNulls = false;

  static void save(const auto& state, ByteWriter& out) { out.append_raw(state); }
  static std::size_t heap_bytes() { return 0; }
  static std::size_t weight(const auto& /*state*/) { return 0; }
  static void clear() {}
};

/// A column as plain pointers, which a loop keeps in registers.
template <class T>
struct Input {
  explicit Input(const Column& column)
      : values(column.values<T>().data()), nulls(column.null_mask()) {}

  bool has(std::size_t row) const { return nulls == nullptr || nulls[row] == 0; }

  const T* values;
  const std::uint8_t* nulls;
};

/// Writes a scalar result. The column has the value's kind, or is Any.
template <class T>
Fault put(Column& results, Row row, const T& value) {
  if (results.kind() == Kind::Any) {
    results.set(row, Value(value));
  } else {
    results.mutable_values<T>()[row] = value;
  }
  return Fault::None;
}

inline Fault put_null(Column& results, Row row, Fault fault = Fault::None) {
  results.set_null(row);
  return fault;
}

/// Writes a result that is absent if it overflowed.
template <class T>
Fault put(Column& results, Row row, const std::optional<T>& value) {
  return value ? put(results, row, *value) : put_null(results, row, Fault::Overflow);
}

/// Objects that states refer to by number, since a state is only bytes. Number 0 is none.
template <class T>
class SideTable {
 public:
  const T& operator[](std::uint32_t number) const { return items_[number - 1]; }

  /// Runs `edit` on the object, made if there is none, and keeps count of the memory that it holds.
  void change(std::uint32_t& number, auto edit) {
    if (number == 0) {
      heap_bytes_ += items_.emplace_back().heap_bytes();
      number = static_cast<std::uint32_t>(items_.size());
    }
    T& item = items_[number - 1];
    heap_bytes_ -= item.heap_bytes();
    edit(item);
    heap_bytes_ += item.heap_bytes();
  }
  /// For an edit that leaves the object's memory as it is.
  T& in_place(std::uint32_t number) { return items_[number - 1]; }
  std::size_t size() const { return items_.size(); }
  std::size_t bytes() const { return (items_.capacity() * sizeof(T)) + heap_bytes_; }

 private:
  std::vector<T> items_;
  std::size_t heap_bytes_ = 0;
};

template <class F>
class FoldAccumulator final : public Accumulator {
 public:
  using State = F::State;
  static_assert(std::is_trivially_copyable_v<State> && alignof(State) <= sizeof(std::uint64_t));

  FoldAccumulator(F fold, Kind result) : fold_(std::move(fold)), result_(result) {}

  std::size_t state_bytes() const override { return sizeof(State); }

  void add(States states, const Arguments& rows, Rows groups) override {
    if constexpr (requires { fold_.add_whole_batch(states, rows, groups); }) {
      if (fold_.add_whole_batch(states, rows, groups)) return;
    }
    if constexpr (requires { fold_.prefetch(states, groups); }) fold_.prefetch(states, groups);
    const auto add_row = fold_.adder(rows);
    // Where a filter has made the nulls, a branch could not foresee them.
    if (F::kSkipsNulls && !rows.columns.empty() && rows.columns[0].null_mask() != nullptr) {
      for (const Row row : rows_with_values(rows.columns[0]))
        add_row(states.at<State>(groups[row]), row);
      return;
    }
    for (std::size_t row = 0; row < groups.size(); ++row)
      add_row(states.at<State>(groups[row]), row);
  }

  void add_runs(States states, const Arguments& rows, Rows ends) override {
    if constexpr (requires { fold_.add_whole_runs(states, rows, ends); }) {
      if (fold_.add_whole_runs(states, rows, ends)) return;
    }
    const auto add_row = fold_.adder(rows);
    std::size_t row = 0;
    for (std::size_t group = 0; group < ends.size(); ++group) {
      State state = states.at<State>(group);
      for (const std::size_t end = ends[group]; row < end; ++row) add_row(state, row);
      states.at<State>(group) = state;
    }
  }

  Column save(States states, std::size_t count) const override {
    ByteWriter out;
    out.reserve(count * sizeof(State));
    std::vector<std::size_t> ends(count);
    for (std::size_t group = 0; group < count; ++group) {
      fold_.save(states.at<State>(group), out);
      ends[group] = out.size();
    }
    return saved_column(out.release(), ends);
  }

  void merge(States states, const Column& saved, Rows groups) override {
    const std::span<const Text> texts = saved.values<Text>();
    for (std::size_t row = 0; row < groups.size(); ++row) {
      fold_.merge(states.at<State>(groups[row]), texts[row].data());
    }
  }

  void finish_large_groups(Run& run) override {
    if constexpr (requires { fold_.finish_large_groups(run); }) fold_.finish_large_groups(run);
  }

  Column finish(States states, std::span<Fault> faults) override {
    if constexpr (requires { fold_.finish_all(states, faults); }) {
      return fold_.finish_all(states, faults);
    } else {
      Column results = Column::allocate(result_, faults.size());
      for (Row group = 0; group < faults.size(); ++group) {
        faults[group] = fold_.finish(states.at<State>(group), results, group);
      }
      return results;
    }
  }

  std::size_t heap_bytes() const override { return fold_.heap_bytes(); }

  void weigh(States states, std::span<std::size_t> weights) const override {
    for (std::size_t group = 0; group < weights.size(); ++group) {
      weights[group] += fold_.weight(states.at<State>(group));
    }
  }

  void clear() override { fold_.clear(); }

  F& fold() { return fold_; }

 private:
  F fold_;
  Kind result_;
};

template <class F>
std::unique_ptr<Accumulator> make_fold(F fold, Kind result) {
  return std::make_unique<FoldAccumulator<F>>(std::move(fold), result);
}

}  // namespace headrace
