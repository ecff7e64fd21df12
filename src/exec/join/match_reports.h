// What a Combine tells its author about driver rows with no match or with several.
#pragma once

#include <cstdint>
#include <mutex>

#include "column/batch.h"
#include "exec/join/join_shape.h"
#include "exec/operator.h"
#include "exec/tally.h"
#include "plan/steps/join.h"

namespace headrace {

class Run;

/// Thread-safe. Within a piece, rows must be reported in sequence.
class MatchReports {
 public:
  MatchReports(Run& run, const Step& step, const MatchRules& rules)
      : run_(run), step_(step), rules_(rules) {}

  /// Ends the run for the first of `rows`, if there is one, under `on_miss: error`.
  void missed(Worker& worker, const Batch& batch, Rows rows) const;
  /// Ends the run likewise under `match: one`, and otherwise counts the rows for a warning.
  void had_too_many(Worker& worker, const Batch& batch, Rows rows);

  /// Called once, at the end. It warns only if rows were counted.
  void warn() const;

 private:
  Run& run_;
  const Step& step_;
  const MatchRules& rules_;

  std::mutex mutex_;
  std::uint64_t count_ = 0;
  std::uint64_t first_piece_ = 0;
  Batch first_;
};

/// W328 or W329, for what `MatchReports::warn` counted.
Diagnostic too_many_matches(const Plan& plan, const Tally& tally);

/// Acts on the outcomes that a Probe found, and passes on the rows of the Join's output.
class Reporter final : public Consumer {
 public:
  Reporter(const JoinShape& shape, MatchReports& reports, Worker& worker, Receiver& next)
      : shape_(shape), reports_(reports), worker_(worker), next_(next) {}

  void push(Batch batch) override;

 private:
  void reject(const Batch& failed) const;

  const JoinShape& shape_;
  MatchReports& reports_;
  Worker& worker_;
  Receiver& next_;
};

}  // namespace headrace
