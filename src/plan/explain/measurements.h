// What a plan cannot hold: volumes, evenness and time, as one run showed them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

namespace headrace {

/// The rows in each of a series of pieces.
struct PieceSizes {
  std::uint64_t count = 0;
  std::uint64_t rows = 0;
  std::uint64_t least = 0;
  std::uint64_t most = 0;

  void add(std::uint64_t piece_rows) { add({1, piece_rows, piece_rows, piece_rows}); }
  void add(const PieceSizes& other) {
    if (other.count == 0) return;
    least = count == 0 ? other.least : std::min(least, other.least);
    most = std::max(most, other.most);
    count += other.count;
    rows += other.rows;
  }
  double mean() const { return count == 0 ? 0 : static_cast<double>(rows) / count; }
  /// The largest piece over the mean: 1 if all are alike.
  double skew() const { return rows == 0 ? 1 : most / mean(); }
};

/// What one input brought to a step.
struct InputMeasurements {
  PieceSizes pieces;
  /// Of the values. Counted only where rows cross.
  std::uint64_t bytes = 0;
};

/// Where the time of a function's step went, summed over the workers.
struct BodyMeasurements {
  std::uint64_t calls = 0;
  /// In the author's code.
  double body_seconds = 0;
  /// Turning columns into what the body takes, and its results back.
  double conversion_seconds = 0;
  /// Passing rows to another process and back, and waiting for a turn to run.
  double crossing_seconds = 0;

  void add(const BodyMeasurements& other) {
    calls += other.calls;
    body_seconds += other.body_seconds;
    conversion_seconds += other.conversion_seconds;
    crossing_seconds += other.crossing_seconds;
  }
};

/// The time that workers spent on a stage, summed, without their waits for each other's turns.
struct WorkTime {
  double seconds = 0;
  /// The part in turns, in claiming pieces, and in the start and finish on one thread.
  double serial_seconds = 0;

  void add(const WorkTime& other) {
    seconds += other.seconds;
    serial_seconds += other.serial_seconds;
  }
  double serial_share() const { return seconds > 0 ? serial_seconds / seconds : 0; }
};

struct StepMeasurements {
  std::vector<InputMeasurements> inputs;
  std::uint64_t rows_out = 0;
  /// Summed over the workers, without the steps that it pushes to.
  double busy_seconds = 0;
  std::uint64_t bytes_spilled = 0;
  BodyMeasurements body;
  /// The rows that each filter from another node dropped, by its place among the statements. For a
  /// Read, those that its key filters dropped.
  std::map<std::size_t, std::uint64_t> dropped_by_moved_filter;

  // From the end of its inputs until it had finished, with all that its rows streamed through.
  double seconds = 0;
  std::uint64_t bytes_spilled_meanwhile = 0;
  WorkTime work;

  void add_dropped(const StepMeasurements& other) {
    for (const auto& [filter, rows] : other.dropped_by_moved_filter)
      dropped_by_moved_filter[filter] += rows;
  }
};

/// If the run started again, `steps` and `file_rows` are those of its last attempt.
struct Measurements {
  /// By StepId.
  std::vector<StepMeasurements> steps;
  /// The rows read, by `Plan::files`.
  std::vector<std::uint64_t> file_rows;
  std::uint64_t dead_letters = 0;

  double planning_seconds = 0;
  double running_seconds = 0;
  unsigned restarts = 0;
  /// The part of `running_seconds` before the last attempt.
  double abandoned_seconds = 0;
  std::uint64_t bytes_spilled = 0;
  /// The most that the process has had resident.
  std::uint64_t peak_memory = 0;
};

}  // namespace headrace
