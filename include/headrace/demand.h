// What every demanding call takes, and what one that writes files gives back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "headrace/error.h"
#include "headrace/value.h"

namespace headrace::api {

class Cluster;

struct DemandOptions {
  /// For these three, 0 means the setting of a loaded pipeline, or else the default.
  unsigned threads = 0;
  /// In bytes. It covers the engine's own memory, and not the program's or a collected result.
  std::uint64_t memory_limit = 0;
  std::size_t batch_size = 0;
  /// By default, the system's folder for temporary files.
  std::string spill_dir;
  /// As the dialect's block of that name.
  Map error_handling;
  /// The run's one instant, in UTC. By default, the clock's.
  std::optional<DateTime> now;
  /// Without it, the steps run as written.
  bool rewrite = true;
  /// Replace outputs even where a Sink says `if_exists: error`.
  bool force = false;

  /// Called on the caller's thread, before any output is published. If it throws, none is. Without
  /// it, warnings go to standard error.
  std::function<void(const Error&)> on_warning;
  /// Called on the caller's thread, about twenty times a second. True ends the run, with no output
  /// changed.
  std::function<bool()> should_stop;
  /// Gets the lines of `trace` statements, on any thread but one call at a time.
  std::function<void(std::string_view level, std::string_view line)> on_trace;

  /// Set by the Python package, which is how a job reaches a cluster.
  std::shared_ptr<const Cluster> cluster;

  /// `$pipeline.batch_id`. By default, the run's random id.
  std::string batch_id;
  /// Where to write the outcome as JSON, also if the run fails.
  std::string report;
  /// Any warning stops the run before it publishes.
  bool strict = false;
  /// A scan with `new_files_only` reads all its files again, and the table's rows are replaced.
  bool full_refresh = false;
};

struct ExplainRequest {
  /// `text`, `json` or `dot`.
  std::string format = "text";
  /// Runs the job, without writing its outputs, and adds what was measured.
  bool analyze = false;
};

struct YamlRequest {
  /// Leaves paths as they were written. Otherwise they are absolute, and the text runs anywhere.
  bool relative_paths = false;
  Map error_handling;
};

struct Summary {
  struct File {
    std::string path;
    std::uint64_t rows = 0;
  };

  std::vector<File> outputs;
  std::vector<File> dead_letter_files;
  std::uint64_t rows_read = 0;
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_spilled = 0;
  std::uint64_t dead_letters = 0;
  double seconds = 0;
};

}  // namespace headrace::api
