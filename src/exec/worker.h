// One thread's view of the stage that it works in.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/diagnostic.h"
#include "column/batch.h"
#include "column/row_failures.h"

namespace headrace {

class Run;
class Stage;
struct Failure;
struct Step;

class Worker {
 public:
  Worker(Run& run, Stage& stage, unsigned index) : run_(run), stage_(stage), index_(index) {}

  Run& run() const { return run_; }
  /// Below `Run::threads`.
  unsigned index() const { return index_; }
  /// The number of the piece in hand. Numbers rise through the whole run, by one within a stage.
  std::uint64_t piece() const { return piece_; }

  /// Dead-letters the failed rows, or ends the run with the first, as the pipeline says. `batch`
  /// has the columns of the step's FailureSite. The caller drops those rows and goes on. If an
  /// exception is being handled, it counts as the cause.
  void reject(const Step& step, const Batch& batch, RowFailures failures);

  /// Ends the run under either strategy, unless a failure earlier in row sequence does. The caller
  /// goes on to the end of the piece, in which an earlier one may yet turn up. An exception from a
  /// piece counts as a failure after its last row. Rows made from one row share an ordinal, so a
  /// step must call this and `reject` in the sequence of their rows: the first call stands.
  /// `origin` is that of the row for which the diagnostic has `Diagnostic::kRow`.
  void fail(const Step& step, const Batch& batch, Row row, Diagnostic diagnostic,
            std::optional<Origin> origin = {});

  /// Nothing that this stage reads after that row is needed, and no failure there counts.
  void stop_after(std::uint64_t ordinal);

  /// Throws if the piece has become needless or the run was interrupted. Call it in long loops.
  void check_cancelled() const;

 private:
  friend class Stage;
  friend class Turnstile;

  Failure failure_at(const Step& step, const Batch& batch, Row row, Diagnostic diagnostic,
                     std::optional<Origin> origin) const;

  Run& run_;
  Stage& stage_;
  unsigned index_;
  std::uint64_t piece_ = 0;
};

/// Gives each row that reaches one consumer its position: (piece, count within it), packed so that
/// positions rise in row sequence, also from one stage to the next.
class Numbering {
 public:
  /// The position of the first of the next `rows` rows. The others follow it.
  std::int64_t take(const Worker& worker, std::size_t rows);
  /// The same, as an Int column.
  Column take_column(const Worker& worker, std::size_t rows);

 private:
  std::uint64_t piece_ = 0;
  std::uint64_t count_ = 0;
};

}  // namespace headrace
