#include "exec/sink/write.h"

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <ranges>
#include <string>
#include <vector>

#include "base/paths.h"
#include "exec/failure/row_error.h"
#include "exec/format_memory.h"
#include "exec/ordered_operator.h"
#include "exec/run.h"
#include "exec/sink/destination.h"
#include "exec/sink/idle_workers.h"
#include "exec/sink/null_rules.h"
#include "exec/sink/output_columns.h"
#include "exec/task.h"
#include "format/file_format.h"
#include "format/partition_names.h"

namespace headrace {
namespace {

/// A buffer of this size is leaving the cache, and is written if that needs no waiting. It is more
/// than most pieces give, as one that writes early keeps its turn until it ends.
constexpr std::size_t kCachedBytes = std::size_t{1} << 20;

/// How much a worker encodes before it waits for its turn.
std::size_t max_buffered_bytes(const Run& run) {
  constexpr std::uint64_t kPartOfLimit = 16;
  constexpr std::uint64_t kMin = std::uint64_t{256} << 10;
  constexpr std::uint64_t kMax = std::uint64_t{16} << 20;
  constexpr std::uint64_t kPartForAllSinks = 4;
  const Plan& plan = run.plan();
  const std::uint64_t sinks = std::ranges::count_if(
      plan.schedule, [&](StepId id) { return plan.steps[id].as<Write>() != nullptr; });
  const std::uint64_t for_worker = run.options().memory_limit / run.threads();
  return std::min(std::clamp<std::uint64_t>(for_worker / kPartOfLimit, kMin, kMax),
                  for_worker / kPartForAllSinks / std::max<std::uint64_t>(sinks, 1));
}

/// The memory that a buffer takes, however few rows it has.
constexpr std::size_t kEmptyBufferBytes = std::size_t{64} << 10;

/// A worker's encoded rows that have no place in a file yet.
struct Pending {
  struct Buffer {
    std::unique_ptr<RowBuffer> rows;
    std::vector<KeyChanges> changes;
    std::string folder;  ///< Of its partition, if the Sink has any.
  };

  std::map<std::size_t, Buffer> buffers;  ///< By destination, or partitions in sequence.
  std::size_t bytes = 0;
};

struct WritePiece : PieceState {
  Pending pending;
  /// The bytes of `pending` that have their place, and are written after the turn.
  Extent unwritten;
  /// The files that ended in its turn, and are finished after it.
  std::vector<OutputFile*> ended;
};

/// Workers encode their rows in parallel, take turns to reserve places in the files, and then
/// write in parallel again.
class WriteOperator final : public OrderedOperator<WritePiece> {
 public:
  WriteOperator(Run& run, const Step& step)
      : run_(run),
        step_(step),
        write_(*step.as<Write>()),
        columns_(write_, run.plan().columns, run.node(step).name, run.options().memory_limit),
        compresses_(write_.request.options.format->compresses_itself ||
                    compression_of(write_.path.text) != Compression::None),
        max_buffered_(max_buffered_bytes(run)),
        parking_room_(max_buffered_ / 2) {
    const std::shared_ptr<Stash> stash = make_stash(write_, run);
    for (const Write::Destination& each : write_.destinations) {
      destinations_.emplace_back(run, write_, each.path,
                                 write_.request.options.format->make_writer(write_.request),
                                 ending_);
      destinations_.back().writer().use(stash);
    }
    // An output that cannot be written is better found before the work than after it.
    if (!is_partitioned() && !write_.file) destinations_.front().current();
  }

  void finish(Outlet& /*outlet*/) override {
    end_partition();
    std::vector<OutputFile*> files = std::move(partition_files_);
    for (std::size_t i = 0; i < destinations_.size(); ++i) {
      if (!write_.destinations[i].always && destinations_[i].is_unused()) continue;
      run_.check_interrupted();
      if (!destinations_[i].has_rows() && !is_joined()) {
        widen_as_rows_would(destinations_[i].writer(), run_.task().whole, write_, i,
                            &run_.sources());
      }
      for (OutputFile& file : destinations_[i].end()) files.push_back(&file);
    }
    for (OutputFile* file : ending_.take()) file->finish();
    // Each closer holds up to two handles.
    constexpr std::size_t kMaxClosers = 8;
    const std::size_t closers = std::min(files.size(), kMaxClosers);
    run_.parallel(closers, [&](std::size_t first, Worker& worker) {
      for (std::size_t i = first; i < files.size(); i += closers) files[i]->close(worker);
    });
    for (Diagnostic& warning : columns_.findings()) run_.warn(std::move(warning));
    if (destinations_.empty()) return;
    for (Diagnostic& warning : destinations_.front().writer().warnings())
      run_.warn(std::move(warning));
  }

 private:
  bool is_partitioned() const { return !write_.partition_keys.empty(); }

  /// Rows arrive sorted by the partition keys, so a new folder ends the partition before it. All
  /// partitions share one writer, and so have the same columns.
  Destination& partition(const std::string& folder) {
    if (folder == last_folder_) return partitions_.back();
    end_partition();
    last_folder_ = folder;
    const std::string path = path_in(write_.root + folder, name_of(write_.destinations[0].path));
    return partitions_.emplace_back(run_, write_, path, destinations_.front().shared_writer(),
                                    ending_);
  }

  void end_partition() {
    if (partitions_.empty()) return;
    run_.check_interrupted();
    for (OutputFile& file : partitions_.back().end()) partition_files_.push_back(&file);
  }

  /// Whether other tasks write parts of the same files. Only the coordinator, which joins the
  /// parts, can then tell that a file is empty.
  bool is_joined() const { return write_.request.writes_parts; }

  /// Gives the rows their places, and returns the bytes that are left for the caller to write.
  Extent place(const Pending& pending) {
    // Moving on to another file ends the one before, or finishes its jobs.
    Extent rest;
    for (const auto& [index, buffer] : pending.buffers) {
      if (is_partitioned()) {
        rest = partition(buffer.folder).append(*buffer.rows, buffer.changes).write_bytes();
        continue;
      }
      Destination& destination = destinations_[index];
      if (!write_.file) return destination.append(*buffer.rows, buffer.changes);
      // There may be more destinations than handles, so only the last one used stays open.
      if (last_used_ != index) destinations_[std::exchange(last_used_, index)].set_aside();
      rest = destination.append(*buffer.rows, buffer.changes).write_bytes();
    }
    return rest;
  }

  void add(WritePiece& piece, Batch batch) override {
    RowFailures failures;
    OutputRows rows = columns_.of(batch, failures);
    check(batch, rows, failures);
    if (!failures.empty()) {
      std::vector<Row> survivors = failures.survivors(batch.size());
      report(piece.worker, batch, failures);
      if (survivors.empty()) return;
      batch = batch.select(std::move(survivors));
      rows = columns_.of(batch);
    }
    columns_.note_written(rows);
    if (write_.file) {
      add_by_file(piece, batch, rows);
    } else if (is_partitioned()) {
      add_by_partition(piece, batch);
    } else {
      encode(piece, 0, batch, rows);
    }
    flush_if_full(piece);
    piece.next.push(std::move(batch));
  }

  void check(const Batch& batch, const OutputRows& rows, RowFailures& failures) const {
    if (write_.file) {
      const Column& files = batch[*write_.file];
      for (Row row = 0; files.null_mask() != nullptr && row < batch.size(); ++row) {
        if (!files.is_null(row)) continue;
        failures.add(
            {row, "it comes from no input file, and `path` is made from that file's name"});
      }
    }
    check_null_rules(write_, rows, failures);
    if (!destinations_.empty()) destinations_.front().writer().check(rows, failures);
  }

  void report(Worker& worker, const Batch& batch, RowFailures& failures) {
    std::ranges::sort(failures.all(), {}, &RowFailure::row);
    RowFailures rejected;
    const RowFailure* fatal = nullptr;
    for (RowFailure& failure : failures.all()) {
      if (!failure.span) failure.span = write_.request.sink.span;
      if (failure.category.empty()) {
        fatal = &failure;
        break;
      }
      rejected.add(std::move(failure));
    }
    worker.reject(step_, batch, std::move(rejected));
    if (fatal != nullptr) {
      worker.fail(step_, batch, fatal->row, cannot_write(batch, *fatal),
                  origin_of(write_.origin, batch, fatal->row));
    }
  }

  Diagnostic cannot_write(const Batch& batch, const RowFailure& failure) const {
    const std::string what =
        failure.field.empty()
            ? "a row"
            : formatted("`{}` in column `{}`", printable(failure.value), printable(failure.field));
    Diagnostic error = Diagnostic::error(
        "E408",
        formatted("`{}` cannot write {}: {}", run_.node(step_).name, what, failure.message));
    if (const auto origin = origin_of(write_.origin, batch, failure.row))
      error.note("it comes from " + row_of_file(run_.plan(), *origin));
    return error.at(failure.span).exits(ExitCode::Io);
  }

  void add_by_file(WritePiece& piece, const Batch& batch, const OutputRows& rows) {
    const std::span<const std::int64_t> files = batch[*write_.file].values<std::int64_t>();
    const auto destination_of = [&](Row row) { return write_.destination_of_file[files[row]]; };
    if (std::ranges::count(files, files.front()) == std::ssize(files)) {
      return encode(piece, destination_of(0), batch, rows);
    }
    std::map<std::size_t, std::vector<Row>> by_file;
    for (Row row = 0; row < batch.size(); ++row) by_file[destination_of(row)].push_back(row);
    for (auto& [index, its_rows] : by_file) {
      Batch part = batch.select(std::move(its_rows));
      encode(piece, index, part, columns_.of(part));
    }
  }

  void add_by_partition(WritePiece& piece, const Batch& batch) {
    std::vector<SortKey> keys;
    keys.reserve(write_.partition_keys.size());
    for (const Field& key : write_.partition_keys) keys.push_back({key.id});
    for (Row first = 0, end = 0; first < batch.size(); first = end) {
      const auto has_same_keys = [&](Row row) {
        return std::is_eq(compare_rows(batch, first, batch, row, keys));
      };
      const auto later = std::views::iota(first + 1, static_cast<Row>(batch.size()));
      end = first + 1 + (std::ranges::partition_point(later, has_same_keys) - later.begin());
      std::string folder;
      for (const Field& key : write_.partition_keys)
        folder += partition_folder(key.name, batch[key.id].value(first)) + '/';
      Batch part = batch.slice(first, end - first);
      encode(piece, 0, part, columns_.of(part), folder);
      flush_if_full(piece);
    }
  }

  static Pending::Buffer& buffer_of(WritePiece& piece, std::size_t index,
                                    const std::string& folder) {
    auto& buffers = piece.pending.buffers;
    if (folder.empty()) return buffers[index];
    if (buffers.empty() || buffers.rbegin()->second.folder != folder) {
      buffers.emplace(buffers.size(), Pending::Buffer{.folder = folder});
      piece.pending.bytes += kEmptyBufferBytes;
    }
    return buffers.rbegin()->second;
  }

  void encode(WritePiece& piece, std::size_t index, const Batch& batch, const OutputRows& rows,
              const std::string& folder = {}) {
    for (std::size_t first = 0;;) {
      Pending::Buffer& buffer = buffer_of(piece, index, folder);
      if (!buffer.rows) buffer.rows = destinations_[index].writer().new_buffer();
      const std::size_t before = buffer.rows->size();
      const std::size_t end = buffer.rows->add(rows, first);
      piece.pending.bytes += buffer.rows->bytes(before, buffer.rows->size());
      if (write_.group_key && end > first) {
        buffer.changes.emplace_back(batch[*write_.group_key].slice(first, end - first), before);
      }
      if (end == rows.size) return;
      // Which place a new column gets depends on all the rows before it, under any row order.
      take_turn(piece);
      const std::scoped_lock lock(mutex_);
      destinations_[index].writer().widen(rows.extras[end]);
      first = end;
    }
  }

  void flush_if_full(WritePiece& piece) {
    const bool writes_soon = (write_.any_row_order || has_turn(piece)) && !compresses_;
    if (piece.pending.bytes < (writes_soon ? std::min(kCachedBytes, max_buffered_) : max_buffered_))
      return;
    if (write_.any_row_order) return prepare(piece);
    if (compresses_) idle_.help_until(piece.worker, [&] { return has_turn(piece); });
    take_turn(piece);
  }

  /// Where any row order will do, the rows are written without waiting for their turn.
  void prepare(WritePiece& piece) override {
    if (!write_.any_row_order) return;
    in_order(piece);
    emit(piece);
  }

  void in_order(WritePiece& piece) override {
    const std::scoped_lock lock(mutex_);
    piece.unwritten = place(piece.pending);
    piece.ended = ending_.take();
  }

  void emit(WritePiece& piece) override {
    const Extent rest = std::exchange(piece.unwritten, {}).write_bytes();
    const bool is_taken = compresses_ && idle_.hand_over(piece.ends_piece ? nullptr : rest.blocks);
    for (OutputFile* file : std::exchange(piece.ended, {})) file->finish();
    if (!is_taken) rest.write();
    piece.pending.bytes = 0;
    if (write_.file || is_partitioned()) piece.pending.buffers.clear();
    for (auto& [index, buffer] : piece.pending.buffers) {
      buffer.rows->clear();
      buffer.changes.clear();
    }
  }

  Resume park(WritePiece& piece) override {
    // A group that is too large must fail its own piece, to be the same failure at any width.
    if (write_.group_key || compresses_) return {};
    if (piece.pending.bytes == 0) return [](WritePiece& /*into*/) {};
    const std::size_t bytes = std::max(piece.pending.bytes, kEmptyBufferBytes);
    if (bytes > parking_room_) return {};
    parking_room_ -= bytes;
    if (spare_.empty()) spare_.emplace_back();
    Pending parked = std::exchange(piece.pending, std::move(spare_.back()));
    spare_.pop_back();
    return [this, bytes, parked = std::move(parked)](WritePiece& into) mutable {
      parking_room_ += bytes;
      spare_.push_back(std::exchange(into.pending, std::move(parked)));
    };
  }

  Run& run_;
  const Step& step_;
  const Write& write_;
  OutputColumns columns_;
  /// If set, each worker keeps its rows to the end of the piece, and compresses after its turn.
  bool compresses_;
  EndingFiles ending_;
  IdleWorkers idle_;
  std::deque<Destination> destinations_;
  std::deque<Destination> partitions_;
  std::string last_folder_;                   // Of the last partition, below the Sink's root.
  std::vector<OutputFile*> partition_files_;  // Those that have ended, and are yet to be closed.
  std::size_t last_used_ = 0;
  std::size_t max_buffered_;
  /// The bytes that parked pieces may still take, and emptied buffers to give out for theirs.
  std::size_t parking_room_;
  std::vector<Pending> spare_;
  std::mutex mutex_;  // Guards the files where any row order will do, as no turns are taken there.
};

}  // namespace

std::unique_ptr<Operator> make_write(Run& run, const Step& step) {
  return std::make_unique<WriteOperator>(run, step);
}

}  // namespace headrace
