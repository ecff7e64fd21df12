#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "exec/run_options.h"

namespace headrace {

struct JobSettings;
struct Plan;

struct RunResult {
  struct Output {
    std::string path;
    std::uint64_t rows = 0;
  };
  /// What became of a Delta table.
  struct Table {
    std::string path;
    /// Its latest, as far as the run knows. It is -1 if there is still no table.
    std::int64_t version = -1;
    bool is_committed = false;
    std::uint64_t files_added = 0;
    std::uint64_t files_removed = 0;
  };

  std::uint64_t rows_read = 0;
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_spilled = 0;
  std::uint64_t dead_letters = 0;
  std::vector<Output> outputs;
  std::vector<Output> dead_letter_files;
  std::vector<Table> tables;
  /// The rows that left each step, by StepId.
  std::vector<std::uint64_t> rows_out;
  /// The rows read, by `Plan::files`.
  std::vector<std::uint64_t> file_rows;
  /// The nodes of the Sources of which only a sample was read.
  std::vector<std::size_t> cut_sources;
  double seconds = 0;
};

/// The threads that a run would use.
unsigned threads_for(const JobSettings& job, const RunOptions& options);

/// With every default filled in, but for `progress`.
RunOptions with_defaults(RunOptions options, const JobSettings& job);

/// Runs the plan and publishes its outputs, or raises an Error and leaves them as they were.
RunResult execute(const Plan& plan, const RunOptions& options);

}  // namespace headrace
