// Decides how each output of a run is delivered, and what it may replace. The transaction of
// `storage/output_transaction.h` then makes those changes.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "exec/execute.h"
#include "plan/output_path.h"
#include "plan/settings.h"
#include "storage/output_transaction.h"

namespace headrace {

struct Plan;
struct Write;

/// When a stream gets its bytes.
enum class StreamTiming : std::uint8_t {
  OnSuccess,
  AtOnce,
  /// There is no other output, so when its reader goes, the run ends by an Error with ExitCode::Ok.
  AtOnceAndAlone,
};

struct OutputTarget {
  std::string path;  ///< It is joined to the base folder already.
  IfExists if_exists = IfExists::Overwrite;
  int unique_suffix_width = 0;
  bool dead_letters = false;
  /// A folder above `path` in which to stage it, so that outputs in many folders share one handle.
  std::string root = {};
  /// It is one part of a split output, and is signed so that a later run may remove it.
  bool is_part = false;
  StreamTiming timing = StreamTiming::OnSuccess;
  const Write* sink = nullptr;
  /// `path` is the name of a table, and the file holds the rows to load or merge into it.
  bool is_table = false;
  /// It is a data file of the Delta table at `root`.
  bool is_data_file = false;
  /// As in `Write`.
  std::optional<std::size_t> section = {};
};

/// Where a task leaves what it writes.
struct PartStaging {
  /// The path of each file is this and a number.
  std::string prefix;
  /// They may become the outputs without a copy, so they are synced as they grow.
  bool may_be_moved = false;
};

/// The parts that a run wrote of one split output.
struct PartSeries {
  PartNames names;
  std::uint64_t count = 0;
  IfExists if_exists = IfExists::Overwrite;
};

/// What a task wrote, and what else it would have had its Publisher do.
struct HandOver {
  struct Part {
    OutputTarget target;
    std::string path;
    std::uint64_t rows = 0;
  };
  std::vector<Part> parts;
  std::vector<std::string> retired;
  std::vector<PartSeries> series;
};

/// Thread-safe. Whatever was not published is removed on destruction.
class Publisher {
 public:
  /// With a prefix in `parts`, it writes there for a task, and leaves the targets alone.
  explicit Publisher(const RunOptions& options, PartStaging parts = {});
  ~Publisher();

  /// Makes missing folders. The file may not outlive the Publisher.
  std::unique_ptr<StagedFile> stage(const OutputTarget& target);
  /// Syncs and closes a file that `stage` gave. Only such a file is published.
  void close(std::unique_ptr<StagedFile> file, std::uint64_t rows);
  /// On success, removes the dead letters that an earlier run left at this path.
  void retire(std::string path);
  /// On success, removes the later parts that an earlier run wrote.
  void retire_parts(PartSeries series);
  /// Renames every closed file into place, and lists them in `result`. Whatever stands in the way
  /// raises before the first rename. With a plan, no file that it reads is touched, and the folders
  /// of its partitioned Sinks are treated as their `if_exists` says.
  void publish(RunResult& result, const Plan* plan = nullptr);
  /// A task calls this in place of `publish`.
  HandOver hand_over();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace headrace
