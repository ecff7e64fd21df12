// A plan as a cluster runs it: in stages, each a round of tasks, with an Exchange wherever rows
// pass from one to another. The coordinator and each worker derive it alike.
//
// Unless a stage is scattered, its tasks' rows, one task after another, are in row sequence.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cluster/plan/sizing.h"
#include "plan/plan.h"
#include "plan/steps/exchange.h"

namespace headrace::cluster {

struct ClusterStage {
  /// Where its rows come from: a Source, or Exchanges.
  std::optional<StepId> read = {};
  std::vector<StepId> inputs = {};
  std::vector<StepId> broadcasts = {};
  /// The rest, each after its inputs. An Exchange among them sends.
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

  const Exchange& transfer(StepId step) const { return *plan.steps[step].as<Exchange>(); }
  /// The Exchange by which the stage's one task could go straight on to the next stage.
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
