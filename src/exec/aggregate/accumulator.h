// What one aggregate function does to the states of many groups. Callers use it through `Totals`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "column/column.h"

namespace headrace {

class Run;
struct Total;
struct ValueSpace;

/// One function's states. All of a group's states stand together, so that a row costs one cache
/// miss however many totals it has. A state starts as zeros, and can be moved as bytes.
struct States {
  char* first;
  std::size_t stride;
  std::size_t count;

  template <class State>
  State& at(std::size_t group) const {
    return *reinterpret_cast<State*>(first + (group * stride));
  }
};

struct Arguments {
  std::span<const Column> columns;
  /// Each row's place in row sequence, never negative. Absent unless `Total::needs_positions`.
  const std::int64_t* positions;
};

/// Why a group has no result.
enum class Fault : std::uint8_t { None, Overflow, NotANumber, TooLarge };

/// Rows and saved states may come in any sequence and any grouping: the result is the same.
class Accumulator {
 public:
  virtual ~Accumulator() = default;

  virtual std::size_t state_bytes() const = 0;

  /// Adds each row to its group.
  virtual void add(States states, const Arguments& rows, Rows groups) = 0;
  /// Adds the rows before `ends[0]` to group 0, those from there to `ends[1]` to group 1, and so
  /// on.
  virtual void add_runs(States states, const Arguments& rows, Rows ends) = 0;

  /// The first `count` states, as a String column.
  virtual Column save(States states, std::size_t count) const = 0;
  virtual void merge(States states, const Column& saved, Rows groups) = 0;

  /// May do ahead, on all workers, the work of finishing the largest groups. Nothing is added or
  /// saved after it. Call it between stages.
  virtual void finish_large_groups(Run& run) = 0;
  /// A result for each of `faults`, which is written too.
  virtual Column finish(States states, std::span<Fault> faults) = 0;

  /// Memory held outside the states.
  virtual std::size_t heap_bytes() const = 0;
  /// Adds to each of `weights` about the memory that saving or finishing that group takes, where
  /// that can be large.
  virtual void weigh(States states, std::span<std::size_t> weights) const = 0;
  /// Called when all states have been dropped.
  virtual void clear() = 0;
};

/// `count`, `sum`, `avg` and `weighted_avg`.
std::unique_ptr<Accumulator> make_sum_accumulator(const Total& total);
/// `stddev`, `variance`, `covariance` and `correlation`.
std::unique_ptr<Accumulator> make_spread_accumulator(const Total& total);
/// `min`, `max`, `first`, `last`, `arg_min` and `arg_max`.
std::unique_ptr<Accumulator> make_selection_accumulator(const Total& total);
/// `collect`, quantiles and `count_distinct`.
std::unique_ptr<Accumulator> make_holistic_accumulator(const Total& total, const ValueSpace* space);
/// For a quantile of the same values as the one that `keeper` computes. It takes the keeper's
/// states, and must be finished before it.
std::unique_ptr<Accumulator> make_shared_quantile(const Total& total, Accumulator& keeper);
/// For the early or the late part of a total, given the accumulator of the whole.
std::unique_ptr<Accumulator> make_part_accumulator(const Total& total,
                                                   std::unique_ptr<Accumulator> whole);
/// For a total with a filter or positions of its own, given the accumulator of its function.
std::unique_ptr<Accumulator> make_choosing_accumulator(const Total& total,
                                                       std::unique_ptr<Accumulator> plain);
std::unique_ptr<Accumulator> make_least_tuple_accumulator(const Total& total);

/// Each row's group, where those before `ends[0]` are in `first`, and so on.
std::vector<Row> groups_of_runs(Rows ends, Row first = 0);

}  // namespace headrace
