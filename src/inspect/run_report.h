// What a scheduler learns of a run: `--report` and `--strict`, in every front end.
#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/diagnostic.h"
#include "exec/execute.h"

namespace headrace {

struct Plan;

/// The warning for a run that set rows aside.
Diagnostic dead_letter_warning(const RunResult& result);

/// Follows one run from its planning to its end. Thread-safe.
class RunReport {
 public:
  /// With an empty `path` it writes no file. If `strict`, a warning stops the run.
  RunReport(std::string path, bool strict) : path_(std::move(path)), strict_(strict) {}

  void add_warning(Diagnostic warning);
  /// Raises if the run is strict and has had a warning.
  void check_strict() const;

  /// Raises if the report's file is one of the job's. Otherwise replaces the last run's report, so
  /// that a killed run never leaves the news of an earlier success. The plan must outlive the run.
  void start(const Plan& plan);

  // Only the first of these counts.

  /// Raises if the report cannot be written.
  void succeed(const RunResult& result);
  /// Returns why the report could not be written, if so, as the run's own failure matters more.
  std::optional<Diagnostic> fail(const Diagnostic& error);

 private:
  void write(const RunResult* result, const Diagnostic* error) const;

  std::string path_;
  bool strict_;
  std::int64_t started_nanos_ = wall_clock_nanos();
  Stopwatch stopwatch_;

  mutable std::mutex mutex_;
  std::vector<Diagnostic> warnings_;
  const Plan* plan_ = nullptr;
  double planning_seconds_ = 0;
  bool has_ended_ = false;
};

}  // namespace headrace
