// A plan as a cluster runs it: in stages, each a round of tasks, with a Transfer wherever rows
// pass from one to another. The coordinator and each worker derive it alike.
//
// Unless a stage is scattered, its tasks' rows, one task after another, are in row sequence.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cluster/sizing.h"
#include "exec/join/join_shape.h"
#include "plan/plan.h"

namespace headrace::cluster {

using StageId = std::size_t;

/// Which rows go from the tasks of one stage to which of another's.
struct Routing {
  enum class Route : std::uint8_t {
    Broadcast,  ///< All rows to every task.
    Gather,     ///< All rows to one.
    Onward,     ///< Even runs of rows.
    Groups,     ///< Runs of rows that keep equal `keys`, which are neighbours, together.
    Seams,      ///< As that, for the groups that a streaming Aggregate set aside.
    Hash,       ///< By `keys`, or by the keys of `join`.
    Range,      ///< By `order`, in which each sender has them.
  };
  struct JoinInput {
    StepId step;
    JoinSide side;
  };

  Route route = Route::Onward;
  std::vector<ColumnId> keys = {};
  /// Onward: only this many rows from the front are wanted.
  std::optional<std::uint64_t> most_rows = {};

  std::size_t partitions = 1;
  std::optional<JoinInput> join = {};
  /// Rises in row sequence, to which a task that takes all partitions returns.
  std::optional<ColumnId> sequence = {};

  std::vector<SortKey> order = {};
  /// Rows that are equal in all of `order` go to one task.
  bool keeps_ties = false;

  /// If set and the sender is one task, it runs the next stage too, without this step and that one.
  std::optional<StepId> needless_with = {};

  StageId from = 0;
  StageId to = 0;
};

/// In its sender's task it writes rows to a file, and in a receiver's it reads its share of them.
struct Transfer final : Operation, Routing {
  explicit Transfer(Routing routing) : Routing(std::move(routing)) {}

  std::string describe(const ColumnCatalog& columns) const override;
  std::vector<ColumnSet> narrow(const ColumnSet& wanted, bool /*keep_failures*/) override {
    return {wanted};
  }
  bool streams(std::size_t /*input*/) const override { return false; }
  std::optional<Crossing> crossing(std::size_t input) const override;
};

struct ClusterStage {
  /// Where its rows come from: a Source, or Transfers.
  std::optional<StepId> read = {};
  std::vector<StepId> inputs = {};
  std::vector<StepId> broadcasts = {};
  /// The rest, each after its inputs. A Transfer among them sends.
  std::vector<StepId> steps = {};

  /// Set if it is one task at any size.
  std::string why_narrow = {};
  /// It runs in the calling process.
  bool runs_here = false;
  /// Its tasks have their rows by hash.
  bool scattered = false;
  /// It finishes the groups that this Aggregate set aside, and takes them through the steps that
  /// follow. So its tasks' rows belong between those of the Aggregate's own stage.
  std::optional<StepId> seams_of = {};
};

struct DistributedPlan {
  /// The steps of the whole plan keep their ids. A step that runs in parts gives its id to the one
  /// that can reject rows.
  Plan plan;
  /// Each after those that it reads.
  std::vector<ClusterStage> stages;

  const Transfer& transfer(StepId step) const { return *plan.steps[step].as<Transfer>(); }
  /// The Transfer by which the stage's one task could go straight on to the next stage.
  std::optional<StepId> shortcut(StageId stage) const;
  /// Also for the states at a few seams, which are finished sooner than a round could start.
  bool runs_in_caller(StageId stage, std::size_t tasks) const;
};

DistributedPlan distribute(const Plan& whole, const Sizing& sizing);

/// Whether the files that tasks write for the step can be joined into one.
bool joins_from_parts(const Plan& whole, StepId write);
/// Whether the step calls a body that may not be run twice unnoticed.
bool is_impure(const Step& step);

}  // namespace headrace::cluster
