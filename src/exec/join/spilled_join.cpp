#include "exec/join/spilled_join.h"

#include <algorithm>
#include <utility>

#include "exec/join/spilled_as_of.h"
#include "exec/run.h"
#include "exec/worker.h"

namespace headrace {
namespace {

constexpr std::size_t kMaxPartitions = 128;
constexpr int kDeepestSplit = 6;
constexpr std::size_t kLargestBuffer = std::size_t{8} << 20;

std::size_t rows_in(const Tickets& tickets) {
  std::size_t rows = 0;
  for (const BatchStore::Ticket ticket : tickets) rows += ticket.rows;
  return rows;
}

Batch counts_as_batch(ColumnId id, Rows counts) {
  Column column = Column::allocate(Kind::Int, counts.size());
  std::ranges::copy(counts, column.mutable_values<std::int64_t>().begin());
  Batch batch(counts.size());
  batch.set(id, std::move(column));
  return batch;
}

bool keeps_sequence(const JoinShape& shape) {
  return shape.step.properties.sequence != SequenceNeed::None || shape.can_fail ||
         shape.join.rules.reports();
}

/// The driver's columns that no condition reads. Unpaired build rows would find none to rejoin.
ColumnSet only_carried(const JoinShape& shape) {
  if (keeps_unpaired_build(shape.join.kind) || !keeps_sequence(shape)) return {};
  ColumnSet carried = shape.step.needs[Join::kDriver];
  for (const JoinCondition& condition : shape.join.conditions) {
    for (const cxl::ExprPtr& reader : {condition.test, condition.driver}) {
      if (!reader) continue;
      for (const ColumnId id : cxl::columns_read(*reader)) carried.erase(id);
    }
  }
  return carried;
}

/// Makes unpaired build rows look like the pairs, and sort after them.
class AfterAllPairs final : public Receiver {
 public:
  AfterAllPairs(const Join& join, Receiver& next) : join_(join), next_(next) {}

  void push(Batch batch) override {
    constexpr std::int64_t kAfterAnyDriver = std::int64_t{1} << 62;
    Column positions = Column::allocate(Kind::Int, batch.size());
    std::ranges::transform(batch[join_.position].values<std::int64_t>(),
                           positions.mutable_values<std::int64_t>().begin(),
                           [](std::int64_t position) { return position | kAfterAnyDriver; });
    batch.set(join_.position, std::move(positions));
    const Value kept(static_cast<std::int64_t>(Join::Outcome::Matched));
    batch.set(join_.outcome, Column::constant(Kind::Int, kept, batch.size()));
    next_.push(std::move(batch));
  }

 private:
  const Join& join_;
  Receiver& next_;
};

}  // namespace

/// Writes one worker's rows of one side to partitions on disk, each in sequence.
class SpilledJoin::PartitionWriter {
 public:
  PartitionWriter(SpilledJoin& join, JoinSide side, HashPartitioning partitioning,
                  BandSplit* bands = nullptr)
      : join_(join),
        side_(side),
        bands_(bands),
        // Long texts can take as much again.
        partitioner_(partitioning,
                     std::min(join.table_limit_ / 2 / join.run_.threads(), kLargestBuffer),
                     [this](std::size_t partition, const Batch& rows) { write(partition, rows); }),
        written_(partitioning.count()) {}
  PartitionWriter(PartitionWriter&&) = delete;

  void add(const Batch& batch) {
    if (written_.size() == 1) return write(0, batch);
    if (bands_ != nullptr) return partitioner_.add(batch, bands_->divide(batch, side_));
    partitioner_.add(batch, join_.shape_.partition_hashes(batch, side_));
  }

  /// The batches of each partition.
  std::vector<Tickets> finish() {
    partitioner_.flush();
    return std::move(written_);
  }

 private:
  void write(std::size_t partition, const Batch& rows) {
    in_slices(rows, join_.run_.batch_rows(), [&](const Batch& slice) {
      written_[partition].push_back(join_.store_->spill(slice));
    });
  }

  SpilledJoin& join_;
  JoinSide side_;
  BandSplit* bands_;
  Partitioner partitioner_;
  std::vector<Tickets> written_;
};

class SpilledJoin::DriverConsumer final : public Consumer {
 public:
  DriverConsumer(SpilledJoin& join, Worker& worker)
      : join_(join), worker_(worker), writer_(join, JoinSide::Driver, join.first_split_) {}

  void push(Batch batch) override {
    if (keeps_sequence(join_.shape_)) {
      batch.set(join_.shape_.join.position, numbering_.take_column(worker_, batch.size()));
      join_.carried_.set_aside(batch);
    }
    writer_.add(batch);
  }

  void end_stage() override {
    const std::vector<Tickets> written = writer_.finish();
    const std::scoped_lock lock(join_.mutex_);
    for (std::size_t i = 0; i < written.size(); ++i) {
      join_.partitions_[i].driver.append_range(written[i]);
    }
  }

 private:
  SpilledJoin& join_;
  Worker& worker_;
  Numbering numbering_;
  PartitionWriter writer_;
};

SpilledJoin::SpilledJoin(Run& run, const JoinShape& shape, std::unique_ptr<BatchStore> store,
                         const Tickets& build)
    : run_(run),
      shape_(shape),
      store_(std::move(store)),
      reservation_(run.memory(shape.step)),
      // A forced spill has a few partitions, and chunks where a key is common.
      table_limit_(run.options().force_spill ? (table_bytes(build) / 3) + 1
                                             : run.memory(shape.step).limit() / 8 * 5),
      carried_(run, run.memory(shape.step), only_carried(shape), shape.join.position),
      first_split_(partitioning_for(build, 0)) {
  reservation_.resize(table_limit_);
  // Once they are split, the rows as they came need no room on disk.
  std::unique_ptr<BatchStore> unsplit;
  if (first_split_.count() > 1) {
    unsplit =
        std::exchange(store_, std::make_unique<BatchStore>(run.spill(), run.memory(shape.step)));
  }
  for (Tickets& part : split(unsplit ? *unsplit : *store_, build, JoinSide::Build, first_split_)) {
    partitions_.push_back({.build = std::move(part)});
  }
}

std::unique_ptr<Consumer> SpilledJoin::driver_consumer(Worker& worker) {
  return std::make_unique<DriverConsumer>(*this, worker);
}

void SpilledJoin::finish(Outlet& outlet) {
  const std::unique_ptr<Outlet> to_sorter = run_.outlet_into(carried_.sorter());
  pairs_ = keeps_sequence(shape_) ? to_sorter.get() : &outlet;
  for (Partition& partition : partitions_) join_partition(std::exchange(partition, {}), 1);
  reservation_.resize(0);
  store_.reset();
  if (keeps_sequence(shape_)) carried_.finish(outlet);
}

std::size_t SpilledJoin::table_bytes(std::span<const BatchStore::Ticket> build) const {
  std::size_t bytes = 0;
  for (const BatchStore::Ticket ticket : build)
    bytes += shape_.table_bytes(ticket.rows, ticket.bytes);
  return bytes;
}

HashPartitioning SpilledJoin::partitioning_for(const Tickets& build, int depth) const {
  // With room for partitions that come out larger than the mean.
  const std::size_t wanted = (table_bytes(build) / 4 * 5 / table_limit_) + 1;
  return HashPartitioning(shape_.partition_keys.empty() ? 1 : std::min(wanted, kMaxPartitions),
                          depth);
}

std::vector<Tickets> SpilledJoin::split(BatchStore& from, const Tickets& rows, JoinSide side,
                                        HashPartitioning partitioning, BandSplit* bands) {
  if (partitioning.count() == 1) return {rows};
  const std::size_t lanes = run_.threads();
  std::vector<std::vector<Tickets>> written(lanes);
  run_.parallel(lanes, [&](std::size_t lane, Worker& worker) {
    PartitionWriter writer(*this, side, partitioning, bands);
    for (std::size_t i = rows.size() * lane / lanes; i < rows.size() * (lane + 1) / lanes; ++i) {
      worker.check_cancelled();
      writer.add(from.take(rows[i]));
    }
    written[lane] = writer.finish();
  });
  std::vector<Tickets> parts(partitioning.count());
  for (const std::vector<Tickets>& lane : written) {
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i].append_range(lane[i]);
  }
  return parts;
}

void SpilledJoin::join_partition(const Partition& partition, int depth) {
  if (partition.driver.empty() && !keeps_unpaired_build(shape_.join.kind)) return;
  if (table_bytes(partition.build) <= table_limit_) return join_whole(partition);
  if (shape_.partition_keys.empty() || depth == kDeepestSplit) {
    if (shape_.join.as_of)
      return join_as_of_by_sorting(run_, shape_, *store_, partition.build, partition.driver,
                                   table_limit_, *pairs_);
    return BandSplit::applies_to(shape_) ? join_by_bands(partition) : join_by_chunks(partition);
  }

  const HashPartitioning partitioning = partitioning_for(partition.build, depth);
  std::vector<Tickets> build = split(*store_, partition.build, JoinSide::Build, partitioning);
  std::vector<Tickets> driver = split(*store_, partition.driver, JoinSide::Driver, partitioning);
  for (std::size_t i = 0; i < build.size(); ++i) {
    // A part that kept nearly all the rows is mostly one key.
    const bool is_stuck = rows_in(build[i]) * 8 > rows_in(partition.build) * 7;
    join_partition({std::move(build[i]), std::move(driver[i])},
                   is_stuck ? kDeepestSplit : depth + 1);
  }
}

void SpilledJoin::join_by_bands(const Partition& partition) {
  // Wide ranges go to many parts, and the more parts there are, the more copies.
  const std::size_t count =
      std::min((table_bytes(partition.build) / 2 * 3 / table_limit_) + 1, kMaxPartitions);
  BandSplit bands(shape_, *store_, partition.build, count);
  const HashPartitioning as_many(count);
  std::vector<Tickets> driver = split(*store_, partition.driver, JoinSide::Driver, as_many, &bands);
  if (!bands.divides_well()) return join_by_chunks(partition);
  std::vector<Tickets> build = split(*store_, partition.build, JoinSide::Build, as_many, &bands);
  for (std::size_t i = 0; i < count; ++i) {
    const Partition part{std::move(build[i]), std::move(driver[i])};
    if (rows_in(part.build) * 4 > rows_in(partition.build) * 3) {
      join_by_chunks(part);
    } else {
      join_partition(part, kDeepestSplit);
    }
  }
}

void SpilledJoin::join_whole(const Partition& partition) {
  BuildTable table(run_, shape_, *store_, partition.build);
  pairs_->drain(
      numbered_pieces(partition.driver.size(), [&](std::size_t i, Worker& worker, Receiver& next) {
        const Batch driver = store_->take(partition.driver[i]);
        Probe(shape_, table, driver, worker, next).run();
      }));
  give_unpaired(table);
}

std::vector<std::span<const BatchStore::Ticket>> SpilledJoin::cut_into_chunks(
    const Tickets& build) const {
  std::vector<std::span<const BatchStore::Ticket>> chunks;
  for (std::span rest(build); !rest.empty(); rest = rest.subspan(chunks.back().size())) {
    std::size_t count = 1;
    for (std::size_t bytes = table_bytes(rest.first(1)); count < rest.size(); ++count) {
      bytes += table_bytes(rest.subspan(count, 1));
      if (bytes > table_limit_) break;
    }
    chunks.push_back(rest.first(count));
  }
  return chunks;
}

void SpilledJoin::join_by_chunks(const Partition& partition) {
  const auto chunks = cut_into_chunks(partition.build);
  std::vector<Waiting> waiting;
  for (const BatchStore::Ticket rows : partition.driver) waiting.push_back({rows});
  const auto search_all = [&](Pass pass, Pass last_pass) {
    for (const auto& chunk : chunks) {
      std::erase_if(waiting, [](const Waiting& batch) { return batch.rows.rows == 0; });
      if (waiting.empty() && !keeps_unpaired_build(shape_.join.kind)) return;
      // Batches on disk can be taken again.
      BuildTable table(run_, shape_, *store_, chunk);
      pairs_->drain(numbered_pieces(waiting.size(), [&](std::size_t i, Worker& worker,
                                                        Receiver& next) {
        search_chunk(table, &chunk == &chunks.back() ? last_pass : pass, waiting[i], worker, next);
      }));
      if (pass == Pass::Match) give_unpaired(table);
    }
  };
  if (Probe::needs_screening(shape_)) search_all(Pass::Screen, Pass::LastScreen);
  search_all(Pass::Match, Pass::LastMatch);
}

void SpilledJoin::search_chunk(BuildTable& table, Pass pass, Waiting& waiting, Worker& worker,
                               Receiver& next) {
  const ColumnId counts = shape_.join.outcome;
  const Batch driver = store_->get(waiting.rows);
  std::vector<Row> seen(driver.size());
  if (waiting.seen) {
    std::ranges::copy(store_->get(*waiting.seen)[counts].values<std::int64_t>(), seen.begin());
  }
  const std::vector<Row> seen_before = seen;
  Probe probe(shape_, table, driver, worker, next);
  if (pass == Pass::Screen || pass == Pass::LastScreen) {
    probe.screen(seen);
  } else {
    probe.match(seen, pass == Pass::LastMatch);
  }
  if (pass == Pass::LastMatch) return;
  if (pass == Pass::LastScreen) Probe::end_screening(seen);

  // Once most rows are decided, later chunks read only the others.
  const Row decided = pass == Pass::Match ? shape_.max_matches : Probe::kRejected;
  std::vector<Row> open;
  for (Row row = 0; row < seen.size(); ++row) {
    if (seen[row] < decided) open.push_back(row);
  }
  if (open.empty()) {
    waiting = {};
    return;
  }
  if (open.size() * 2 <= seen.size()) {
    for (std::size_t i = 0; i < open.size(); ++i) seen[i] = seen[open[i]];
    seen.resize(open.size());
    waiting.rows = store_->spill(driver.select(std::move(open)));
  }
  if (seen != seen_before) waiting.seen = store_->spill(counts_as_batch(counts, seen));
}

void SpilledJoin::give_unpaired(const BuildTable& table) {
  if (!keeps_unpaired_build(shape_.join.kind)) return;
  pairs_->drain(
      numbered_pieces(table.batches(), [&](std::size_t i, Worker& /*worker*/, Receiver& next) {
        AfterAllPairs after(shape_.join, next);
        table.give_unpaired(i, after);
      }));
}

}  // namespace headrace
