// All that the coordinator and the workers tell each other. A task's size and its result's do not
// depend on how many others there are: what a round's tasks all need is in a file, its briefing.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cluster/caller_tables.h"
#include "cluster/exchange/exchange_file.h"
#include "cluster/plan/distributed_plan.h"
#include "cluster/renumbering.h"
#include "delta/snapshot.h"
#include "exec/failure/failure.h"
#include "exec/failure/letters.h"
#include "exec/sink/publisher.h"
#include "exec/source/order_check.h"
#include "exec/source/split.h"
#include "exec/warnings.h"
#include "plan/explain/measurements.h"

namespace headrace::cluster {

/// What makes a worker plan and run as the coordinator would.
struct Job {
  std::string base_dir;
  std::string rules_path;
  DateTime now{};
  std::string run_id;
  std::string batch_id;
  bool rewrite = true;
  std::optional<std::uint64_t> sample_rows;
  std::vector<PlannedFile> files;
  Survey survey;
  TableShapes tables;
  PlannedTables snapshots;
  /// For each Sink, the nearest folder above its path that exists.
  std::vector<std::string> output_folders;
  std::uint64_t fingerprint = 0;

  Sizing sizing;
  unsigned threads = 1;
  std::size_t batch_rows = 0;
  bool force_spill = false;
  std::string spill_dir;
  /// The run's own folder in `spill_dir`.
  std::string folder;
  bool measures = false;
  bool traces = false;
};

struct FileCounts {
  std::uint64_t rows = 0;
  std::uint64_t failed_rows = 0;
};

using LetterCounts = decltype(LetterPile::counts);

/// What a task set aside under `strategy: continue`.
struct Letters {
  /// The partitions of its file: the letters that count only if this attempt is the last, those of
  /// the rows that made groups fail, and the ids of those groups.
  enum Section : std::uint8_t { Recurring, OfCauses, FailedIds, SectionCount };

  ExchangeFile file;
  LetterCounts recurring;
  LetterCounts of_causes;
  /// As `FailedGroups::rounds`: 0 if no group failed.
  unsigned rounds = 0;
};

/// What all tasks of a round need to know. It is written to a file once, and not sent with each.
struct Briefing {
  /// For each Exchange that the round receives from, its senders' files in row sequence.
  std::map<StepId, std::vector<ExchangeFile>> senders = {};
  std::vector<FileCounts> files = {};
  /// The letters and failed groups of each earlier attempt in which groups failed.
  std::vector<std::vector<Letters>> earlier_letters = {};
  /// The letters of this attempt, for the task that writes them.
  std::vector<Letters> letters = {};
  Renumbering renumbering = {};
};

/// A place among the rows of a range crossing, which are ordered by key, sender and row.
struct Bound {
  Batch key;
  std::size_t sender = 0;
  std::uint64_t row = 0;
};

/// What a task takes from one Exchange.
struct Slice {
  /// A range of partitions for a Hash exchange, and otherwise of rows, counted through all senders.
  std::uint64_t first = 0;
  std::uint64_t end = ~std::uint64_t{0};
  std::optional<Bound> low = {};
  std::optional<Bound> high = {};
};

/// A file that a task wrote for a Sink.
struct OutputPart {
  std::optional<StepId> sink;
  HandOver::Part file;
  std::uint64_t bytes = 0;
  /// What precedes its rows, if it will be joined to others.
  std::string header;
  /// If set, what follows its `bytes` is only for the joiner, which makes a footer of it.
  bool needs_footer = false;
};

/// Bytes for an output: those of `text`, or else of a part.
struct Splice {
  std::string output;
  std::uint64_t offset = 0;
  std::string part = {};
  std::uint64_t from = 0;
  std::uint64_t bytes = 0;
  std::string text = {};
};

/// The piece numbers that a stage's tasks divide. A position has room for twice as many, but a
/// spilled Join takes its top bit.
inline constexpr std::uint64_t kPieceNumbers = std::uint64_t{1} << 28;

/// Where a task's rows stand among those of the other tasks that run the same steps.
using Slot = std::size_t;
/// A stage's own tasks take the odd slots. The even ones between them are left for the tasks that
/// finish the groups at their seams, whose rows belong there.
constexpr Slot slot_of_task(std::size_t index) { return (2 * index) + 1; }

struct Task {
  enum class Kind : std::uint8_t {
    RunStage,
    CountRows,    ///< Of `splits`, which also tests that each ends with a row.
    VerifyOrder,  ///< Of `splits`.
    FollowCascade,
    WriteLetters,
    WidenPart,  ///< Gives `part` the columns of `header`.
    JoinParts,  ///< Writes `splices`.
  };

  Kind kind = Kind::RunStage;
  /// The path of its round's briefing. When that is gone, the task is needless.
  std::string round = {};
  std::size_t index = 0;

  StageId stage = 0;
  Slot slot = 0;
  /// It runs the next stage too. See `DistributedPlan::shortcut`.
  bool goes_on = false;
  std::uint64_t first_piece = 1;
  std::uint64_t end_piece = kPieceNumbers;
  std::vector<Split> splits = {};
  /// By Exchange. One that is left out brings no rows, unless it is a broadcast.
  std::map<StepId, Slice> slices = {};
  /// How many keys it returns for each range crossing that it sends to.
  std::size_t samples = 0;

  std::optional<OutputPart> part = {};
  std::string header = {};
  std::vector<Splice> splices = {};
};

struct SplitFindings {
  FileCounts counts;
  std::optional<SplitEnd> end;
  OrderSummary order;
};

/// What a task sent to one Exchange.
struct Sent {
  ExchangeFile file;
  /// For groups and seams: how many rows at the front have the first key.
  std::uint64_t first_group = 0;
  /// For a range: the keys of some rows, and which rows those are.
  Batch samples = {};
  std::vector<std::uint64_t> sample_rows = {};
};

struct TaskResult {
  std::string worker;
  std::optional<Failure> failure;
  /// One for each of the task's splits, also after a failure.
  std::vector<SplitFindings> splits;
  Warnings warnings;
  std::vector<std::pair<std::string, std::string>> traces;

  std::map<StepId, Sent> sent;
  std::vector<OutputPart> parts;
  /// What the task leaves to the publisher, apart from `parts`.
  HandOver duties;
  Letters letters;

  std::map<StepId, StepMeasurements> steps;
  std::uint64_t rows_read = 0;
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_spilled = 0;
  std::uint64_t dead_letters = 0;
  std::uint64_t peak_memory = 0;
};

/// How far a running task has read. It keeps this at its index in its round's progress file.
struct ReadProgress {
  std::uint64_t bytes = 0;
  std::uint64_t rows = 0;
};

inline std::string progress_file(const std::string& round) { return round + ".progress"; }
/// Grows by a byte each time that a task with an impure body starts.
inline std::string starts_file(const Task& task) {
  return task.round + ".starts-" + std::to_string(task.index);
}

/// What a worker returns starts with one of these. Any version can read a complaint: it is text.
inline constexpr char kResultMark = 'R';
inline constexpr char kComplaintMark = 'C';

}  // namespace headrace::cluster
