// What ends a run, as data. The workers of a stage and the tasks of a cluster may each meet a
// failure. `precedes` decides which one is reported, and only that one is put into words.
#pragma once

#include <compare>
#include <cstdint>
#include <exception>
#include <optional>
#include <span>

#include "base/diagnostic.h"
#include "column/batch.h"
#include "plan/step.h"

namespace headrace {

class Deserialiser;
class Serialiser;

/// A row's place in the sequence of a stage. The numbers depend on how the rows were cut into
/// pieces, but their order does not.
struct RowPosition {
  std::uint64_t piece = 0;
  /// As `Batch::ordinal`. The rows of one group, or made from one row, share it.
  std::uint64_t ordinal = 0;
  auto operator<=>(const RowPosition&) const = default;
};

struct Failure {
  /// The exception behind a failure, such as a body's. Another process gets only its text.
  struct Cause {
    std::exception_ptr exception;
    void serialise(Serialiser& out) const;
    void deserialise(Deserialiser& in);
  };

  /// For a `catch` block: the exception in flight, with all that `raise` put in it.
  static Failure current();
  /// Raises an Error, with the cause nested in it.
  [[noreturn]] void raise() const;

  /// Whether it comes first in row sequence. At one position, the earlier step comes first.
  /// `order` is for failures of tasks that have their rows by hash, whose positions say nothing.
  bool precedes(const Failure& other, std::span<const SortKey> order = {}) const;

  /// Absent if the cause is no Error, as when memory runs out. That is then raised as it is.
  std::optional<Diagnostic> diagnostic;
  Cause cause = {};
  /// The file of the row that the diagnostic names, as an index into `Plan::files`.
  std::optional<std::uint32_t> file = {};

  RowPosition position = {};
  StepId step = ~StepId{0};
  /// The failed row's values of `TaskContext::failure_order`, if it has them.
  Batch order_key = {};
};

}  // namespace headrace
