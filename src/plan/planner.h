// From a graph to a plan: bind, rewrite, schedule, narrow.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "column/type.h"
#include "plan/plan.h"

namespace headrace {

struct Graph;

struct PlanOptions {
  bool rewrite = true;
  /// The run's one instant, in UTC. By default, the clock's.
  std::optional<DateTime> now;
  /// `$pipeline.batch_id`. By default, the run's id.
  std::string batch_id;
  /// Read only this many rows of each Source.
  std::optional<std::uint64_t> sample_rows;
  /// `$pipeline.execution_id`. By default, a new one.
  std::string run_id = {};
  /// `Plan::files` of the same graph, planned elsewhere. With them, no folder is searched.
  const std::vector<PlannedFile>* files = nullptr;
  /// `Plan::survey` of that same plan. With it, no file is sampled.
  const Survey* survey = nullptr;
  /// `Plan::tables` of that same plan. With them, no log is read.
  const PlannedTables* tables = nullptr;
  /// A Source with `new_files_only` reads all its files, and the run replaces the table's rows.
  bool full_refresh = false;
};

/// Reads no rows, but for small samples of the inputs of joins. Raises the first fault of the
/// graph.
Plan make_plan(const Graph& graph, const PlanOptions& options);

/// In a plan that is bound but not finished, puts the demand in the place of every Sink. Then only
/// the steps that lead to `inputs` run.
void replace_sinks(Plan& plan, Demand demand, std::vector<StepId> inputs);

/// All that `make_plan` does after binding, for a caller that edits the bound plan first.
void finish_plan(Plan& plan, bool rewrite);

/// Works out which columns each scheduled step takes and gives, and drops the work behind the
/// others. With `as_written`, every column that a node shows is kept, and so is every failure.
void narrow_columns(Plan& plan, bool as_written);

/// Checks what the executor takes for granted of a plan that is bound and not yet scheduled: the
/// steps form a graph without cycles, each column that a step reads is made before it, and rows
/// come in groups to the steps that need them so. A fault ends the program, naming `last_pass`.
///
/// It costs as much as planning does, so `finish_plan` calls it only if HEADRACE_VERIFY_PLANS is
/// set.
void verify_plan(const Plan& plan, std::string_view last_pass);

}  // namespace headrace
