// What the commands that take a pipeline share.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "cli/arguments.h"
#include "cli/console.h"
#include "cluster/client.h"
#include "dialect/load.h"
#include "exec/run_options.h"
#include "explore/explore.h"
#include "inspect/run_report.h"
#include "plan/graph.h"
#include "plan/planner.h"

namespace headrace::cli {

/// Gives each `function` node the body that it names. For that, the command may start again under
/// Python.
void attach_bodies(Graph& graph);

/// Only a command that moves rows needs function bodies, and so perhaps Python.
enum class Purpose : std::uint8_t { Describe, Run };

using Warn = std::function<void(const Diagnostic&)>;

/// Prints each warning, and adds it to the report.
Warn warn_into(RunReport& report);

LoadOptions load_options(const JobArguments& job);
Graph load_job(const JobArguments& job, Purpose purpose = Purpose::Describe,
               const Warn& warn = print_diagnostic);
PlanOptions plan_options(const JobArguments& job, std::optional<std::uint64_t> sample_rows);

Plan plan_job(const Graph& graph, const PlanOptions& options, const Warn& warn = print_diagnostic);

/// Reports missing input files as warnings, for the commands that read no rows.
void warn_of_missing_inputs(const Plan& plan, const Warn& warn = print_diagnostic);

/// A run with these options prints its warnings and `trace` lines.
RunOptions run_options(const JobArguments& job);

/// The job in the form that the browser page needs.
explore::Subject subject_of(const JobArguments& job);

/// From now on SIGINT and SIGTERM only set this flag, so that a run can remove what it has staged.
const std::atomic<bool>& catch_interrupts();

/// The cluster that a command runs on, or null for a local run.
///
/// For tests, `HEADRACE_FORCE_CLUSTER=N` runs a job as on N workers, without Dask or Python, and
/// `HEADRACE_TASKS_RUN_TWICE=1` repeats their tasks. On any cluster, `HEADRACE_PIECE_BYTES` sets
/// the size of the pieces.
std::unique_ptr<ClusterClient> open_cluster(const JobArguments& job, const Graph& graph);

}  // namespace headrace::cli
