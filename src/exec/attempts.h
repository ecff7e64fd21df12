// Starting again. Outputs are staged, so a run can drop all its work and make a new attempt. It
// does when a file turns out unsorted, and when a failed row takes its group with it. So no
// operator ever has to take rows back.
#pragma once

#include <cstdint>
#include <optional>

#include "exec/execute.h"

namespace headrace {

/// The parts of an attempt, as one process or a whole cluster performs them.
class Attempts {
 public:
  virtual ~Attempts() = default;

  /// Makes attempts until one stands, and publishes its outputs or raises its failure.
  RunResult run_to_end(const Plan& plan, Progress& progress);

 private:
  /// Drops all that the attempt before has done.
  virtual void begin() = 0;
  /// Returns the counts of rows and bytes, or nothing if the attempt has turned out to be void.
  virtual std::optional<RunResult> run_steps() = 0;
  /// Verifies the order of each file that is not verified yet, and returns whether a file has newly
  /// been found to need sorting. Raises E366 where that is not allowed.
  virtual bool repair_order() = 0;
  /// Keeps the groups that have newly failed out of all later attempts. Returns whether any have.
  virtual bool reject_failed_groups() = 0;
  /// As `follow_cascade`.
  virtual void reject_cascade() = 0;
  /// As `DeadLetters::write`.
  virtual std::uint64_t write_letters() = 0;
  virtual void show_warnings() = 0;
  virtual void publish(RunResult& result) = 0;
};

}  // namespace headrace
