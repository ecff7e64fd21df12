// The Aggregate over sorted rows: one stream of groups, or one for each file and then a merge.

#include <array>
#include <utility>
#include <vector>

#include "exec/aggregate/grouping.h"
#include "exec/groups/open_group.h"
#include "exec/operators.h"
#include "exec/ordered_operator.h"
#include "exec/sort/sorter.h"
#include "exec/task.h"

namespace headrace {
namespace {

// Totals groups whose rows are neighbours, on all workers at once.
//
// Each piece totals its own runs of equal keys. In its turn it adds only the first to the group
// that is still open, and leaves the last open in its place. The keys need not be sorted.

/// Its `batches` hold the key of each group in `totals`.
struct GroupStreamPiece : PieceState {
  Numbering numbering;
  Totals totals;
  std::uint64_t first_ordinal = 0;
  /// Of each group's first row, counted from `first_ordinal`.
  std::vector<Row> ordinals;
  /// The groups that the piece has given so far.
  std::uint64_t given = 0;

  /// The outcome of its turn: the group that was open before it, and its own whole groups.
  OpenGroup<Totals>::Group closed;
  RowRange whole = {0, 0};
};

class GroupStream final : public OrderedOperator<GroupStreamPiece> {
 public:
  struct Options {
    std::vector<ColumnId> keys;
    Content input = Content::Rows;
    /// Give each group's states, not its results.
    bool saves = false;
    /// If set, the first group and the last, which other tasks may continue, are saved here
    /// instead.
    std::array<Batch, 2>* seams = nullptr;
  };

  GroupStream(Grouping& grouping, Options options);

  /// Gives the last group.
  void finish(Outlet& outlet) override;

 private:
  using Piece = GroupStreamPiece;
  using Group = OpenGroup<Totals>::Group;

  void start(Piece& piece) override;
  void add(Piece& piece, Batch batch) override;
  void prepare(Piece& piece) override;
  void in_order(Piece& piece) override;
  void emit(Piece& piece) override;

  void total(Piece& piece, Batch batch);
  void note_groups(Piece& piece, Batch batch, std::vector<Row> starts) const;
  Batch with_ordinals(Piece& piece, const Batch& keys, std::size_t next_group) const;
  void set_aside(Group& group, bool is_first) const;
  void give_out(Batch keys, Totals& totals, std::size_t first, Worker& worker,
                Receiver& next) const;

  Grouping& grouping_;
  Options options_;
  ColumnSet key_set_;
  OpenGroup<Totals> open_;
  bool open_is_first_ = true;
};

/// A piece that comes to hold more than this waits for its turn early.
constexpr std::size_t kMaxPieceGroups = 16384;
constexpr std::size_t kMaxPieceBytes = std::size_t{2} << 20;

/// Adds group `from` of `source` to the only group of `target`.
void merge_one(const Totals& source, std::size_t from, Totals& target) {
  constexpr Row kOnly = 0;
  Batch saved(1);
  source.save(from, saved);
  target.grow(1);
  target.merge(saved, {&kOnly, 1});
}

GroupStream::GroupStream(Grouping& grouping, Options options)
    : grouping_(grouping),
      options_(std::move(options)),
      key_set_(options_.keys),
      open_(options_.keys, grouping.make_totals()) {}

void GroupStream::start(Piece& piece) {
  piece.totals = grouping_.make_totals();
  piece.closed.state = grouping_.make_totals();
}

void GroupStream::add(Piece& piece, Batch batch) {
  if (options_.input == Content::Rows || grouping_.input() == Content::States)
    grouping_.prepare(batch, piece.numbering, piece.worker);
  in_slices(std::move(batch), grouping_.max_rows(),
            [&](Batch rows) { total(piece, std::move(rows)); });
}

void GroupStream::total(Piece& piece, Batch batch) {
  const std::vector<Row> bounds = open_.key().bounds(batch);
  const Rows ends = Rows(bounds).subspan(1);
  const bool continues =
      !piece.batches.empty() && open_.key().continues(piece.batches.back(), batch);
  Totals& totals = piece.totals;
  const std::size_t first = totals.size() - (continues ? 1 : 0);
  totals.grow(first + ends.size());
  if (options_.input == Content::Rows) {
    totals.add_runs(batch, first, ends);
  } else {
    totals.merge(batch, groups_of_runs(ends, static_cast<Row>(first)));
  }

  std::vector<Row> starts(bounds.begin() + (continues ? 1 : 0), bounds.end() - 1);
  if (!starts.empty()) note_groups(piece, std::move(batch), std::move(starts));
  if (totals.size() > kMaxPieceGroups || totals.bytes() > kMaxPieceBytes) take_turn(piece);
}

void GroupStream::note_groups(Piece& piece, Batch batch, std::vector<Row> starts) const {
  if (piece.ordinals.empty()) piece.first_ordinal = batch.ordinal(starts.front());
  for (const Row row : starts)
    piece.ordinals.push_back(static_cast<Row>(batch.ordinal(row) - piece.first_ordinal));
  batch.keep(key_set_);
  // Earlier keys must not pin their batches, of which a piece can have many.
  if (!piece.batches.empty()) piece.batches.back().compact();
  piece.batches.push_back(batch.select(std::move(starts)));
}

void GroupStream::prepare(Piece& piece) {
  if (piece.batches.size() > 1) piece.batches = {concat(piece.batches)};
}

void GroupStream::in_order(Piece& piece) {
  const std::size_t count = piece.totals.size();
  // A task's first group may continue another task's, so it must never count as whole.
  if (options_.seams != nullptr && count > 0 && !open_.current().key)
    open_.current().key = piece.batches.front().slice(0, 1).compacted();
  piece.whole =
      open_.carry(piece.batches, count, piece.closed,
                  [&](Totals& open, std::size_t group) { merge_one(piece.totals, group, open); });
  if (options_.seams != nullptr && piece.closed.key && std::exchange(open_is_first_, false))
    set_aside(piece.closed, true);
}

void GroupStream::emit(Piece& piece) {
  if (const std::optional<Batch> key = std::exchange(piece.closed.key, {})) {
    give_out(with_ordinals(piece, *key, piece.whole.first), piece.closed.state, 0, piece.worker,
             piece.next);
  }
  if (piece.whole.count > 0) {
    for (const auto [first, count] : piece.totals.batches(piece.whole, grouping_.run())) {
      give_out(with_ordinals(piece, piece.batches.front().slice(first, count), first + 1),
               piece.totals, first, piece.worker, piece.next);
    }
  }
  piece.closed.state.clear();
  piece.totals.clear();
  piece.ordinals.clear();
  if (piece.ends_piece) piece.given = 0;
}

/// A group takes the ordinal of the row that closes it: the first of the next group, which is
/// `next_group` here. So failures keep one sequence wherever the pieces are cut.
Batch GroupStream::with_ordinals(Piece& piece, const Batch& keys, std::size_t next_group) const {
  Batch placed;
  placed.set_ordinals(piece.first_ordinal);
  const auto closing = piece.ordinals.begin() + next_group;
  placed = placed.select({closing, closing + keys.size()});
  // Merged states have no rows to go by.
  if (options_.input == Content::States)
    placed.set_ordinals(std::exchange(piece.given, piece.given + keys.size()));
  for (const ColumnId id : options_.keys) placed.set(id, keys[id]);
  return placed;
}

void GroupStream::finish(Outlet& outlet) {
  Group& last = open_.current();
  if (!last.key) return;
  if (options_.seams != nullptr) return set_aside(last, open_is_first_);
  if (!options_.saves) last.state.finish_large_groups(grouping_.run());
  outlet.drain(numbered_pieces(1, [&](std::size_t /*index*/, Worker& worker, Receiver& next) {
    give_out(*std::exchange(last.key, {}), last.state, 0, worker, next);
  }));
}

void GroupStream::set_aside(Group& group, bool is_first) const {
  Batch& states = (*options_.seams)[is_first ? 0 : 1] = *std::exchange(group.key, {});
  group.state.save(0, states);
}

void GroupStream::give_out(Batch keys, Totals& totals, std::size_t first, Worker& worker,
                           Receiver& next) const {
  if (!options_.saves) {
    return grouping_.give_out(grouping_.finish(std::move(keys), totals, first), worker, next);
  }
  totals.save(first, keys);
  next.push(std::move(keys));
}

void drain_one(Outlet& outlet, const Batch& batch) {
  outlet.drain(numbered_pieces(
      1, [&](std::size_t /*index*/, Worker& /*worker*/, Receiver& next) { next.push(batch); }));
}

GroupStream::Options options_of(const Grouping& grouping, const Step& step) {
  GroupStream::Options options{grouping.aggregate().key_ids(), grouping.input(),
                               grouping.gives_states()};
  if (grouping.aggregate().gives == Aggregate::Gives::InnerResults) {
    const StepId id = grouping.run().id_of(step);
    options.seams = &grouping.run().task().seams[id];
  }
  return options;
}

class StreamingAggregate final : public Operator {
 public:
  StreamingAggregate(Run& run, const Step& step)
      : grouping_(run, step), stream_(grouping_, options_of(grouping_, step)) {}

  std::unique_ptr<Consumer> consumer(std::size_t input, Worker& worker, Receiver& next) override {
    return stream_.consumer(input, worker, next);
  }

  void finish(Outlet& outlet) override {
    const std::optional<Batch> standing = grouping_.groups_without_rows();
    if (!standing) return stream_.finish(outlet);
    // The total of no rows.
    GroupStream empty(grouping_, {.input = Content::States});
    drain_one(*grouping_.run().outlet_into(empty), *standing);
    empty.finish(outlet);
  }

 private:
  Grouping grouping_;
  GroupStream stream_;
};

/// Each file streams into a sorted run of partial totals; where one file's last key is the next
/// one's first, those two are merely merged early. The sorter keeps the runs within the
/// memory limit and merges them, stably, and a second stream totals what it gives.
class MergingAggregate final : public Operator {
 public:
  MergingAggregate(Run& run, const Step& step)
      : grouping_(run, step),
        files_(grouping_, {grouping_.aggregate().key_ids(), grouping_.input(), /*saves=*/true}),
        sorter_(make_sorter(run, grouping_.account(), {grouping_.aggregate().group_order})),
        merged_(grouping_, {grouping_.aggregate().key_ids(), Content::States}) {}

  std::unique_ptr<Consumer> consumer(std::size_t /*input*/, Worker& worker,
                                     Receiver& next) override {
    return std::make_unique<FileAggregator>(*this, worker, next);
  }

  void finish(Outlet& outlet) override {
    Run& run = grouping_.run();
    const std::unique_ptr<Outlet> into_sorter = run.outlet_into(*sorter_);
    files_.finish(*into_sorter);
    if (const auto standing = grouping_.groups_without_rows()) drain_one(*into_sorter, *standing);
    sorter_->finish(*run.outlet_through(merged_, 0, outlet));
    merged_.finish(outlet);
  }

 private:
  class FileAggregator final : public Consumer {
   public:
    FileAggregator(MergingAggregate& owner, Worker& worker, Receiver& next)
        : sorting_(owner.sorter_->consumer(0, worker, next)),
          totalling_(owner.files_.consumer(0, worker, *sorting_)) {}

    void push(Batch batch) override { totalling_->push(std::move(batch)); }
    void end_piece() override { totalling_->end_piece(); }

   private:
    std::unique_ptr<Consumer> sorting_;
    std::unique_ptr<Consumer> totalling_;
  };

  Grouping grouping_;
  GroupStream files_;
  std::unique_ptr<Operator> sorter_;
  GroupStream merged_;
};

}  // namespace

std::unique_ptr<Operator> make_group_stream(Grouping& grouping) {
  return std::make_unique<GroupStream>(grouping,
                                       GroupStream::Options{grouping.aggregate().key_ids()});
}

std::unique_ptr<Operator> make_streaming_aggregate(Run& run, const Step& step) {
  return std::make_unique<StreamingAggregate>(run, step);
}

std::unique_ptr<Operator> make_merging_aggregate(Run& run, const Step& step) {
  return std::make_unique<MergingAggregate>(run, step);
}

}  // namespace headrace
