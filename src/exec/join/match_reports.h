// What a Combine tells its author about driver rows with no match or with several.
#pragma once

#include "column/batch.h"
#include "exec/join/join_shape.h"
#include "exec/operator.h"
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
  /// Likewise for a second match, where only one is allowed.
  void had_too_many(Worker& worker, const Batch& batch, Rows rows) const;
  /// Likewise for collected matches that take more than `max_bytes`.
  void did_not_fit(Worker& worker, const Batch& batch, Rows rows, std::size_t max_bytes) const;

 private:
  Run& run_;
  const Step& step_;
  const MatchRules& rules_;
};

/// Acts on the outcomes that a Probe found, and passes on the rows of the Join's output.
class Reporter final : public Consumer {
 public:
  Reporter(const JoinShape& shape, const MatchReports& reports, Worker& worker, Receiver& next)
      : shape_(shape), reports_(reports), worker_(worker), next_(next) {}

  void push(Batch batch) override;

 private:
  void reject(const Batch& failed) const;

  const JoinShape& shape_;
  const MatchReports& reports_;
  Worker& worker_;
  Receiver& next_;
};

}  // namespace headrace
