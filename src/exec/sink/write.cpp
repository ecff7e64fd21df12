#include "exec/sink/write.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "exec/run.h"
#include "exec/sink/destination.h"
#include "exec/sink/output_columns.h"
#include "exec/worker.h"

namespace headrace {
namespace {

/// A buffer of this size is still in cache, and is written if that needs no waiting.
constexpr std::size_t kCachedBytes = std::size_t{256} << 10;

/// How much a worker encodes before it waits for its turn.
std::size_t most_buffered_bytes(const Run& run) {
  constexpr std::uint64_t kPartOfLimit = 16;
  constexpr std::uint64_t kMost = std::uint64_t{16} << 20;
  return std::clamp<std::uint64_t>(run.options().memory_limit / kPartOfLimit / run.threads(),
                                   kCachedBytes, kMost);
}

/// A worker's rows for one destination.
struct Pending {
  std::unique_ptr<RowBuffer> rows;
  std::vector<KeyChanges> changes;
};

class WriteOperator final : public Operator {
 public:
  WriteOperator(Run& run, const Step& step)
      : run_(run), step_(step), write_(*step.as<Write>()), columns_(write_) {
    for (const Write::Destination& each : write_.destinations) {
      destinations_.emplace_back(run, write_, each.path);
    }
    // An output that cannot be written is better found before the work than after it.
    if (!write_.file) destinations_.front().current();
  }

  std::unique_ptr<Consumer> consumer(std::size_t input, Worker& worker, Receiver& next) override;

  void finish(Outlet& /*outlet*/) override {
    std::vector<OutputFile*> files;
    for (std::size_t i = 0; i < destinations_.size(); ++i) {
      if (!write_.destinations[i].always && destinations_[i].is_unused()) continue;
      run_.check_interrupted();
      for (OutputFile& file : destinations_[i].end()) files.push_back(&file);
    }
    // Each closer holds up to two handles.
    constexpr std::size_t kMostClosers = 8;
    const std::size_t closers = std::min(files.size(), kMostClosers);
    run_.parallel(closers, [&](std::size_t first, Worker& worker) {
      for (std::size_t i = first; i < files.size(); i += closers) {
        worker.check_cancelled();
        files[i]->close();
      }
    });
    for (Diagnostic& warning : columns_.warnings(run_.node(step_).name)) {
      run_.warn(std::move(warning));
    }
  }

 private:
  friend class WriteConsumer;

  /// Returns the bytes that are left for the caller to write.
  Extent append(std::size_t index, const Pending& pending) {
    const std::scoped_lock lock(mutex_);
    Destination& destination = destinations_[index];
    if (!write_.file) return destination.append(*pending.rows, pending.changes);
    // There may be more destinations than handles, so only the last one used stays open.
    if (last_used_ != index) destinations_[std::exchange(last_used_, index)].set_aside();
    destination.append(*pending.rows, pending.changes).write();
    return {};
  }

  void widen(std::size_t index, Text extras) {
    const std::scoped_lock lock(mutex_);
    destinations_[index].writer().widen(extras);
  }

  /// Lets the piece leave the turnstile without waiting: if it is early, its predecessor does it.
  void leave_out_of_turn(const Worker& worker) {
    const std::scoped_lock lock(mutex_);
    if (!turnstile_.is_open(worker)) {
      early_.emplace(worker.piece(), worker);
      return;
    }
    turnstile_.leave(worker);
    for (std::uint64_t next = worker.piece() + 1; const auto early = early_.extract(next); ++next) {
      turnstile_.leave(early.mapped());
    }
  }

  Run& run_;
  const Step& step_;
  const Write& write_;
  OutputColumns columns_;
  std::deque<Destination> destinations_;
  std::size_t last_used_ = 0;
  Turnstile turnstile_;
  std::map<std::uint64_t, Worker> early_;  // By piece, as each was when it ended that piece.
  std::mutex mutex_;                       // All that takes turns where any row order will do.
};

class WriteConsumer final : public Consumer {
 public:
  WriteConsumer(WriteOperator& sink, Worker& worker, Receiver& next)
      : sink_(sink), write_(sink.write_), worker_(worker), next_(next) {}

  void push(Batch batch) override {
    OutputRows rows = sink_.columns_.of(batch);
    if (RowFailures failures = check(batch, rows); !failures.empty()) {
      std::vector<Row> survivors = failures.survivors(batch.size());
      report(batch, failures);
      if (survivors.empty()) return;
      batch = batch.select(std::move(survivors));
      rows = sink_.columns_.of(batch);
    }
    sink_.columns_.note_written(rows);
    if (write_.file) {
      add_by_file(batch, rows);
    } else {
      add(0, batch, rows);
    }
    const bool has_turn = write_.any_row_order || sink_.turnstile_.is_open(worker_);
    if (buffered_ >= (has_turn ? kCachedBytes : most_buffered_bytes(sink_.run_))) flush(false);
    next_.push(std::move(batch));
  }

  void end_piece() override {
    if (write_.any_row_order) sink_.leave_out_of_turn(worker_);
    flush(true);
  }

 private:
  RowFailures check(const Batch& batch, const OutputRows& rows) const {
    RowFailures failures;
    if (write_.file) {
      const Column& files = batch[*write_.file];
      for (Row row = 0; files.null_mask() != nullptr && row < batch.size(); ++row) {
        if (!files.is_null(row)) continue;
        failures.add(
            {row, "it comes from no input file, and `path` is made from that file's name"});
      }
    }
    if (!sink_.destinations_.empty()) sink_.destinations_.front().writer().check(rows, failures);
    return failures;
  }

  void report(const Batch& batch, RowFailures& failures) {
    RowFailures rejected;
    const RowFailure* fatal = nullptr;
    for (RowFailure& failure : failures.all()) {
      failure.span = write_.request.span;
      if (failure.category == kJoinCollision) {
        rejected.add(std::move(failure));
      } else if (fatal == nullptr || failure.row < fatal->row) {
        fatal = &failure;
      }
    }
    if (fatal != nullptr) worker_.fail(batch.ordinal(fatal->row), cannot_write(batch, *fatal));
    worker_.reject(sink_.step_, batch, std::move(rejected));
  }

  Diagnostic cannot_write(const Batch& batch, const RowFailure& failure) const {
    const std::string what =
        failure.field.empty()
            ? "a row"
            : formatted("`{}` in column `{}`", printable(failure.value), printable(failure.field));
    Diagnostic error =
        Diagnostic::error("", formatted("`{}` cannot write {}: {}",
                                        sink_.run_.node(sink_.step_).name, what, failure.message));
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

  void add(std::size_t index, const Batch& batch, const OutputRows& rows) {
    for (std::size_t first = 0;;) {
      Pending& pending = pending_[index];
      if (!pending.rows) pending.rows = sink_.destinations_[index].writer().new_buffer();
      const std::size_t before = pending.rows->size();
      const std::size_t end = pending.rows->add(rows, first);
      buffered_ += pending.rows->bytes(before, pending.rows->size());
      if (write_.group_key && end > first) {
        pending.changes.emplace_back(batch[*write_.group_key].slice(first, end - first), before);
      }
      if (end == rows.size) return;
      // Which place a new column gets depends on all the rows before it, under any row order.
      sink_.turnstile_.enter(worker_);
      flush(false);
      sink_.widen(index, rows.extras[end]);
      first = end;
    }
  }

  /// Waits for the piece's turn, which then lasts until the piece ends.
  void flush(bool ends_piece) {
    const bool takes_turns = !write_.any_row_order;
    if (takes_turns) sink_.turnstile_.enter(worker_);
    Extent unwritten;
    for (const auto& [index, pending] : pending_) unwritten = sink_.append(index, pending);
    if (takes_turns && ends_piece) sink_.turnstile_.leave(worker_);
    unwritten.write();

    buffered_ = 0;
    if (write_.file) pending_.clear();
    for (auto& [index, pending] : pending_) {
      pending.rows->clear();
      pending.changes.clear();
    }
  }

  WriteOperator& sink_;
  const Write& write_;
  Worker& worker_;
  Receiver& next_;
  std::map<std::size_t, Pending> pending_;  // By destination.
  std::size_t buffered_ = 0;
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
