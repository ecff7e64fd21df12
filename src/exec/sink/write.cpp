#include "exec/sink/write.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "exec/run.h"
#include "exec/sink/destination.h"
#include "exec/sink/output_columns.h"
#include "exec/sink/partitions.h"
#include "exec/sink/turns.h"
#include "exec/task_share.h"
#include "format/file_format.h"

namespace headrace {
namespace {

/// A buffer of this size is still in cache, and is written if that needs no waiting.
constexpr std::size_t kCachedBytes = std::size_t{256} << 10;

/// How much a worker encodes before it waits for its turn.
std::size_t most_buffered_bytes(const Run& run) {
  constexpr std::uint64_t kPartOfLimit = 16;
  constexpr std::uint64_t kMax = std::uint64_t{16} << 20;
  return std::clamp<std::uint64_t>(run.options().memory_limit / kPartOfLimit / run.threads(),
                                   kCachedBytes, kMax);
}

class WriteOperator final : public Operator {
 public:
  WriteOperator(Run& run, const Step& step)
      : run_(run),
        step_(step),
        write_(*step.as<Write>()),
        columns_(write_, run.node(step).name),
        compresses_(!write_.request.options.format->compresses_itself &&
                    compression_of(write_.path.text) != Compression::None),
        turns_(most_buffered_bytes(run) / 2) {
    for (const Write::Destination& each : write_.destinations) {
      destinations_.emplace_back(run, write_, each.path,
                                 write_.request.options.format->make_writer(write_.request));
    }
    if (!write_.partition_keys.empty()) {
      partitions_.emplace(run, write_, destinations_.front().shared_writer());
    } else if (!write_.file) {
      // An output that cannot be written is better found before the work than after it.
      destinations_.front().current();
    }
  }

  std::unique_ptr<Consumer> consumer(std::size_t input, Worker& worker, Receiver& next) override;

  void finish(Outlet& /*outlet*/) override {
    std::vector<OutputFile*> files;
    if (partitions_) files = partitions_->end();
    for (std::size_t i = 0; i < destinations_.size(); ++i) {
      if (!write_.destinations[i].always && destinations_[i].is_unused()) continue;
      run_.check_interrupted();
      if (!destinations_[i].has_rows() && !is_joined()) {
        widen_as_rows_would(destinations_[i].writer(), whole_plan(run_), write_, i,
                            &run_.sources());
      }
      for (OutputFile& file : destinations_[i].end()) files.push_back(&file);
    }
    // Each closer holds up to two handles.
    constexpr std::size_t kMaxClosers = 8;
    const std::size_t closers = std::min(files.size(), kMaxClosers);
    run_.parallel(closers, [&](std::size_t first, Worker& worker) {
      for (std::size_t i = first; i < files.size(); i += closers) files[i]->close(worker);
    });
    for (Diagnostic& warning : columns_.findings()) run_.warn(std::move(warning));
  }

 private:
  friend class WriteConsumer;

  /// Whether other tasks write parts of the same files. Only who joins them knows if one is empty.
  bool is_joined() const {
    return run_.share() != nullptr &&
           std::ranges::any_of(run_.share()->joined_writes, [&](StepId id) {
             return run_.plan().steps[id].as<Write>() == &write_;
           });
  }

  /// Gives the rows their places, and returns the bytes that are left for the caller to write.
  Extent place(const Pending& pending) {
    const std::scoped_lock lock(mutex_);
    for (const auto& [index, share] : pending.shares) {
      if (partitions_) {
        partitions_->of(share.folder).append(*share.rows, share.changes).write();
        continue;
      }
      Destination& destination = destinations_[index];
      if (!write_.file) return destination.append(*share.rows, share.changes);
      // There may be more destinations than handles, so only the last one used stays open.
      if (last_used_ != index) destinations_[std::exchange(last_used_, index)].set_aside();
      destination.append(*share.rows, share.changes).write();
    }
    return {};
  }

  void clear(Pending& pending) const {
    pending.bytes = 0;
    if (write_.file || partitions_) pending.shares.clear();
    for (auto& [index, share] : pending.shares) {
      share.rows->clear();
      share.changes.clear();
    }
  }

  /// Writes the last rows of a piece that has the turn. The turn passes on before the slow part.
  std::optional<Turns::Parked> end_turn(const Worker& worker, Pending& pending) {
    const Extent unwritten = place(pending);
    std::optional<Turns::Parked> next = turns_.leave(worker);
    unwritten.write();
    clear(pending);
    return next;
  }

  void end_piece(const Worker& worker, Pending& pending) {
    // A group that is too large must fail its own piece, to be the same failure at any width.
    if (!write_.group_key && !compresses_ && turns_.try_park(worker, pending)) return;
    turns_.enter(worker);
    for (std::optional<Turns::Parked> next = end_turn(worker, pending); next;) {
      Turns::Parked parked = *std::move(next);
      next.reset();
      if (auto following = end_turn(parked.worker, parked.pending))
        next.emplace(*std::move(following));
      turns_.recycle(std::move(parked.pending));
    }
  }

  void widen(std::size_t index, Text extras) {
    const std::scoped_lock lock(mutex_);
    destinations_[index].writer().widen(extras);
  }

  Run& run_;
  const Step& step_;
  const Write& write_;
  OutputColumns columns_;
  /// Then each worker keeps its rows to the end of the piece, and compresses after its turn.
  bool compresses_;
  std::deque<Destination> destinations_;
  std::optional<Partitions> partitions_;
  std::size_t last_used_ = 0;
  Turns turns_;
  std::mutex mutex_;  // All that takes turns where any row order will do.
};

class WriteConsumer final : public Consumer {
 public:
  WriteConsumer(WriteOperator& sink, Worker& worker, Receiver& next)
      : sink_(sink), write_(sink.write_), worker_(worker), next_(next) {}

  void push(Batch batch) override {
    RowFailures failures;
    OutputRows rows = sink_.columns_.of(batch, failures);
    check(batch, rows, failures);
    if (!failures.empty()) {
      std::vector<Row> survivors = failures.survivors(batch.size());
      report(batch, failures);
      if (survivors.empty()) return;
      batch = batch.select(std::move(survivors));
      rows = sink_.columns_.of(batch);
    }
    sink_.columns_.note_written(rows);
    if (write_.file) {
      add_by_file(batch, rows);
    } else if (sink_.partitions_) {
      add_by_partition(batch);
    } else {
      add(0, batch, rows);
    }
    flush_if_full();
    next_.push(std::move(batch));
  }

  void end_piece() override {
    if (write_.any_row_order) flush();
    sink_.end_piece(worker_, pending_);
  }

 private:
  void check(const Batch& batch, const OutputRows& rows, RowFailures& failures) const {
    if (write_.file) {
      const Column& files = batch[*write_.file];
      for (Row row = 0; files.null_mask() != nullptr && row < batch.size(); ++row) {
        if (!files.is_null(row)) continue;
        failures.add(
            {row, "it comes from no input file, and `path` is made from that file's name"});
      }
    }
    if (!sink_.destinations_.empty()) sink_.destinations_.front().writer().check(rows, failures);
  }

  void report(const Batch& batch, RowFailures& failures) {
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
    worker_.reject(sink_.step_, batch, std::move(rejected));
    if (fatal != nullptr) {
      worker_.fail(sink_.step_, batch.ordinal(fatal->row), cannot_write(batch, *fatal));
    }
  }

  Diagnostic cannot_write(const Batch& batch, const RowFailure& failure) const {
    const std::string what =
        failure.field.empty()
            ? "a row"
            : formatted("`{}` in column `{}`", printable(failure.value), printable(failure.field));
    Diagnostic error = Diagnostic::error(
        "E408", formatted("`{}` cannot write {}: {}", sink_.run_.node(sink_.step_).name, what,
                          failure.message));
    if (write_.origin && !batch[*write_.origin].is_null(failure.row)) {
      const Origin origin =
          Origin::unpack(batch[*write_.origin].values<std::int64_t>()[failure.row]);
      error.note(formatted("it comes from row {} of {}", origin.row,
                           printable(sink_.run_.plan().files[origin.file].input.name)));
    }
    return error.at(failure.span).exits(ExitCode::Io);
  }

  void add_by_file(const Batch& batch, const OutputRows& rows) {
    const std::span<const std::int64_t> files = batch[*write_.file].values<std::int64_t>();
    const auto destination_of = [&](Row row) { return write_.destination_of_file[files[row]]; };
    if (std::ranges::count(files, files.front()) == std::ssize(files)) {
      return add(destination_of(0), batch, rows);
    }
    std::map<std::size_t, std::vector<Row>> shares;
    for (Row row = 0; row < batch.size(); ++row) shares[destination_of(row)].push_back(row);
    for (auto& [index, share] : shares) {
      Batch part = batch.select(std::move(share));
      add(index, part, sink_.columns_.of(part));
    }
  }

  void add_by_partition(const Batch& batch) {
    for (const auto& [folder, first, count] : partition_runs(write_, batch)) {
      Batch part = batch.slice(first, count);
      add(0, part, sink_.columns_.of(part), folder);
      flush_if_full();
    }
  }

  Pending::Share& share_of(std::size_t index, const std::string& folder) {
    // What a buffer holds however few its rows.
    constexpr std::size_t kBufferBytes = std::size_t{64} << 10;
    auto& shares = pending_.shares;
    if (folder.empty()) return shares[index];
    if (shares.empty() || shares.rbegin()->second.folder != folder) {
      shares.emplace(shares.size(), Pending::Share{.folder = folder});
      pending_.bytes += kBufferBytes;
    }
    return shares.rbegin()->second;
  }

  void add(std::size_t index, const Batch& batch, const OutputRows& rows,
           const std::string& folder = {}) {
    for (std::size_t first = 0;;) {
      Pending::Share& share = share_of(index, folder);
      if (!share.rows) share.rows = sink_.destinations_[index].writer().new_buffer();
      const std::size_t before = share.rows->size();
      const std::size_t end = share.rows->add(rows, first);
      pending_.bytes += share.rows->bytes(before, share.rows->size());
      if (write_.group_key && end > first) {
        share.changes.emplace_back(batch[*write_.group_key].slice(first, end - first), before);
      }
      if (end == rows.size) return;
      // Which place a new column gets depends on all the rows before it, under any row order.
      sink_.turns_.enter(worker_);
      flush();
      sink_.widen(index, rows.extras[end]);
      first = end;
    }
  }

  void flush_if_full() {
    const bool has_turn = write_.any_row_order || sink_.turns_.is_open(worker_);
    const bool writes_soon = has_turn && !sink_.compresses_;
    if (pending_.bytes >= (writes_soon ? kCachedBytes : most_buffered_bytes(sink_.run_))) flush();
  }

  /// Waits for the piece's turn, which then lasts until the piece ends.
  void flush() {
    if (!write_.any_row_order) sink_.turns_.enter(worker_);
    sink_.place(pending_).write();
    sink_.clear(pending_);
  }

  WriteOperator& sink_;
  const Write& write_;
  Worker& worker_;
  Receiver& next_;
  Pending pending_;
};

std::unique_ptr<Consumer> WriteOperator::consumer(std::size_t /*input*/, Worker& worker,
                                                  Receiver& next) {
  return std::make_unique<WriteConsumer>(*this, worker, next);
}

}  // namespace

std::unique_ptr<Operator> make_write(Run& run, const Step& step) {
  return std::make_unique<WriteOperator>(run, step);
}

}  // namespace headrace
