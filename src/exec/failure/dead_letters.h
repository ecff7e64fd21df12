// The rows that one attempt sets aside under `strategy: continue`.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "column/batch.h"
#include "column/row_failures.h"
#include "exec/failure/group_finder.h"
#include "exec/failure/rejections.h"
#include "exec/worker.h"

namespace headrace {

class DeadLetters {
 public:
  explicit DeadLetters(Run& run);

  // Both are thread-safe.
  void add(const Worker& worker, const Step& step, const Batch& batch, RowFailures failures);
  void add_oversize(GroupId group, std::int64_t first_origin);

  // For when all steps have finished.

  /// Gives up the groups that have newly failed, and starts the next round.
  std::unique_ptr<FailedGroups> end_round();
  /// Raises if there are more letters than the pipeline allows. Otherwise stages their files, and
  /// returns how many letters there are.
  std::uint64_t write();

  /// Those that count only if this attempt is the last.
  LetterPile& letters() { return letters_; }

 private:
  LetterPile make_letters(const Worker& worker, StepId id, const Batch& batch,
                          std::span<const RowFailure> failures, unsigned round);

  Run& run_;
  GroupFinder finder_;
  std::vector<Numbering> arrivals_;  // By worker.
  std::mutex mutex_;
  LetterPile letters_;
  unsigned round_;
  std::unique_ptr<FailedGroups> failed_;
};

}  // namespace headrace
