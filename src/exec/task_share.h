// What a run needs to be one task among many, each of which runs some steps over some rows.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "exec/run.h"
#include "exec/sink/publisher.h"
#include "exec/tally.h"
#include "format/reader.h"

namespace headrace {

struct TaskShare {
  struct Input {
    FileSplit split;
    /// Known once a text file's split has been read to its end.
    std::optional<SplitEnd> end = {};
  };

  /// The plan that the task's was cut from. Its steps have the same ids in both.
  const Plan& whole;
  /// Tasks number their pieces apart, so that positions rise in row sequence across them all.
  std::uint64_t first_piece = 1;
  /// All that its Source reads, by `Plan::files`.
  std::map<std::size_t, Input> inputs = {};
  /// Outputs are not published, but left for `Publisher::hand_over`.
  PartStaging parts = {};
  /// The Writes whose files are joined with those of other tasks.
  std::vector<StepId> joined_writes = {};
  /// For each Aggregate that gives `InnerResults`: the states of its first group and of its last,
  /// as far as it has two.
  std::map<StepId, std::array<Batch, 2>> seams = {};
  /// In place of the warnings that count rows.
  std::vector<Tally> tallies = {};
  /// For the steps by which rows leave or reach the task.
  std::function<std::unique_ptr<Operator>(Run&, const Step&)> make_operator = {};
};

/// The plan in which a step has its true inputs.
inline const Plan& whole_plan(const Run& run) {
  return run.share() != nullptr ? run.share()->whole : run.plan();
}

}  // namespace headrace
