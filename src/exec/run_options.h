#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/diagnostic.h"

namespace headrace {

class Profiler;
struct NewDataFile;
struct RunResult;

/// Counters that another thread may read while a run goes on.
struct Progress {
  std::atomic<std::uint64_t> bytes_total = 0;
  std::atomic<std::uint64_t> bytes_read = 0;
  std::atomic<std::uint64_t> rows_read = 0;
};

/// How to run a plan. None of this changes the bytes written.
struct RunOptions {
  /// For these three, 0 means the pipeline's setting, or else the default.
  unsigned threads = 0;
  std::size_t batch_rows = 0;
  std::uint64_t memory_limit = 0;
  /// By default, the system's folder for temporary files.
  std::string spill_dir;
  /// For tests: every step that can spill does.
  bool force_spill = false;
  /// What a zstd window may take. Set by `leave_room_for_windows`.
  std::optional<std::uint64_t> max_window_bytes;
  /// What the pages of one piece may take, and the limit before that was taken from it. Set by
  /// `leave_room_for_formats`.
  std::uint64_t piece_memory = 0;
  std::uint64_t whole_memory_limit = 0;
  /// What may be read ahead from stores. It is set with those, if the job has an address or
  /// `crosses_bucket`.
  std::uint64_t store_memory = 0;
  bool crosses_bucket = false;

  /// Replace outputs even where a Sink says `if_exists: error`.
  bool force = false;
  /// Do all the work, but leave no file.
  bool discard_outputs = false;
  /// Standard output gets no row until the run has succeeded, as `before_publishing` may refuse it.
  bool holds_streams = false;

  /// For a plan that writes data files but commits nothing: gets each before it is in place.
  std::vector<NewDataFile>* data_files = nullptr;

  Progress* progress = nullptr;
  /// Measures the run. Without one, no clock is read for a piece or a batch.
  Profiler* profiler = nullptr;
  /// The run ends soon after this turns true.
  const std::atomic<bool>* interrupted = nullptr;
  /// Gets each distinct warning once, also those of a run that then fails.
  std::function<void(const Diagnostic&)> warn;
  /// Called after the last warning, while all outputs are still the old ones. It may raise. Of the
  /// result, the dead letters and their files are known by then.
  std::function<void(const RunResult&)> before_publishing;
  /// Gets the lines of `trace` statements, one call at a time.
  std::function<void(std::string_view level, std::string_view line)> trace;
};

}  // namespace headrace
