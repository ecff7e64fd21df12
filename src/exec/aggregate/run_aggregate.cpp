// The Aggregate over rows that are sorted by only some of its keys.
//
// Each piece totals its rows in a table. Groups are numbered as they first appear, so those of one
// run of the sorted keys are neighbours. Only a piece's first and last run need its turn. If one
// run has too many groups, it and all after it go to an ordinary hash Aggregate.
#include <algorithm>
#include <atomic>
#include <numeric>

#include "exec/aggregate/group_table.h"
#include "exec/aggregate/hash_aggregate.h"
#include "exec/groups/open_group.h"
#include "exec/operators.h"
#include "exec/ordered_operator.h"
#include "exec/stage.h"

namespace headrace {
namespace {

using RunTable = std::unique_ptr<GroupTable>;

/// Once it is prepared, its one batch holds the states of its groups.
struct RunPiece : PieceState {
  Numbering numbering;
  RunTable table;
  /// Takes the worker's rows once a run has had too many groups.
  Consumer* fallback = nullptr;
  bool is_empty = true;
  bool falls_back = false;

  std::optional<Batch> last_key;
  /// Of each run's first row.
  std::vector<std::uint64_t> ordinals;
  /// Where each run's groups start, and then their end.
  std::vector<Row> bounds;

  // The outcome of its turn.
  OpenGroup<RunTable>::Group closed;
  RowRange whole = {0, 0};
  RunTable too_large;
  bool came_too_late = false;
};

/// Gives results the ordinal of the row that ended their run, so that failures keep one sequence
/// wherever the pieces are cut.
class RunResults final : public Receiver {
 public:
  RunResults(const Grouping& grouping, Worker& worker, Receiver& next, std::uint64_t first_ordinal)
      : grouping_(grouping), worker_(worker), next_(next), first_ordinal_(first_ordinal) {}

  void push(Batch results) override { push(results, std::vector<Row>(results.size())); }

  /// `ordinals` count from the first.
  void push(const Batch& results, std::vector<Row> ordinals) {
    Batch placed;
    placed.set_ordinals(first_ordinal_);
    placed = placed.select(std::move(ordinals));
    for (const ColumnId id : results.ids()) placed.set(id, results[id]);
    grouping_.give_out(std::move(placed), worker_, next_);
  }

 private:
  const Grouping& grouping_;
  Worker& worker_;
  Receiver& next_;
  std::uint64_t first_ordinal_;
};

class RunAggregate final : public OrderedOperator<RunPiece> {
 public:
  RunAggregate(Run& run, const Step& step)
      : rest_(make_hash_aggregate(run, step)),
        grouping_(rest_->grouping()),
        open_(grouping_.aggregate().run_keys),
        max_open_bytes_(
            run.options().force_spill
                ? kOpenBytesWhenForced
                : std::min(grouping_.account().limit() / 4 / run.threads(), kMaxOpenBytes)) {}

  void finish(Outlet& outlet) override {
    if (has_overflowed_) return rest_->finish(outlet);
    if (!open_.current().key) return;
    outlet.drain(numbered_pieces(1, [this](std::size_t /*index*/, Worker& worker, Receiver& next) {
      RunResults results(grouping_, worker, next, 0);
      open_.current().state->finish_all(results);
    }));
  }

 private:
  /// Merging into the open run is serial, so a large one is better divided.
  static constexpr std::size_t kMaxOpenBytes = 16 * kMegabyte;
  static constexpr std::size_t kOpenBytesWhenForced = 1200;
  static constexpr std::size_t kMaxTableBytes = 2 * kMegabyte;

  void start(RunPiece& piece) override { piece.table = std::make_unique<GroupTable>(grouping_); }

  void add(RunPiece& piece, Batch batch) override {
    if (std::exchange(piece.is_empty, false)) piece.falls_back = has_overflowed_;
    if (piece.falls_back) return fallback_of(piece).push(std::move(batch));
    grouping_.prepare(batch, piece.numbering, piece.worker);
    in_slices(batch, grouping_.max_rows(), [&](const Batch& rows) {
      const std::vector<Row> bounds = open_.key().bounds(rows);
      const bool continues = piece.last_key && open_.key().continues(*piece.last_key, rows);
      for (std::size_t run = continues ? 1 : 0; run + 1 < bounds.size(); ++run)
        piece.ordinals.push_back(rows.ordinal(bounds[run]));
      piece.last_key = open_.key().of_last_row(rows);
      piece.table->add(rows, Content::Rows, /*in_sequence=*/true);
      if (piece.table->bytes() <= kMaxTableBytes) return;
      take_turn(piece);
      piece.table->shrink();
    });
  }

  Consumer& fallback_of(RunPiece& piece) const {
    if (piece.fallback == nullptr) {
      std::unique_ptr<Consumer> consumer = rest_->consumer(0, piece.worker, piece.next);
      piece.fallback = consumer.get();
      Stage::adopt(piece.worker, std::move(consumer));
    }
    return *piece.fallback;
  }

  void prepare(RunPiece& piece) override {
    piece.table->save_all([&](Batch states) { piece.batches.push_back(std::move(states)); });
    if (piece.batches.size() > 1) piece.batches = {concat(piece.batches)};
    piece.bounds =
        piece.batches.empty() ? std::vector<Row>{0} : open_.key().bounds(piece.batches[0]);
  }

  void in_order(RunPiece& piece) override {
    piece.came_too_late = has_overflowed_;
    if (piece.came_too_late) return;
    piece.whole = open_.carry(
        piece.batches, piece.bounds.size() - 1, piece.closed, [&](RunTable& open, std::size_t run) {
          if (!open) open = std::make_unique<GroupTable>(grouping_);
          open->add(
              piece.batches[0].slice(piece.bounds[run], piece.bounds[run + 1] - piece.bounds[run]),
              Content::States);
        });
    RunTable& open = open_.current().state;
    if (!open || open->bytes() <= max_open_bytes_) return;
    piece.too_large = std::move(open);
    has_overflowed_ = true;
  }

  void emit(RunPiece& piece) override {
    if (piece.came_too_late) {
      rest_->add_states(piece.batches);
    } else {
      give_ended_runs(piece);
    }
    if (const RunTable too_large = std::move(piece.too_large)) {
      std::vector<Batch> states;
      too_large->save_all([&](Batch some) { states.push_back(std::move(some)); });
      rest_->add_states(states);
    }
    piece.last_key.reset();
    piece.ordinals.clear();
    if (piece.ends_piece) piece.is_empty = true;
  }

  void give_ended_runs(RunPiece& piece) const {
    if (piece.ordinals.empty()) return;
    // Rows that are out of order may make fewer runs of groups than of rows.
    const auto ordinal_of = [&](std::size_t run) {
      return piece.ordinals[std::min(run, piece.ordinals.size() - 1)];
    };
    const std::uint64_t first_ordinal = ordinal_of(piece.whole.first);
    RunResults results(grouping_, piece.worker, piece.next, first_ordinal);
    if (const auto closed = std::exchange(piece.closed, {}); closed.key)
      closed.state->finish_all(results);
    if (piece.whole.count == 0) return;

    const Row first = piece.bounds[piece.whole.first];
    std::vector<Row> ordinals;
    for (std::size_t run = piece.whole.first; run < piece.whole.first + piece.whole.count; ++run)
      ordinals.resize(piece.bounds[run + 1] - first,
                      static_cast<Row>(ordinal_of(run + 1) - first_ordinal));
    Batch states = piece.batches[0].slice(first, ordinals.size());
    std::vector<Row> groups(states.size());
    std::ranges::iota(groups, 0);
    Totals totals = grouping_.make_totals();
    totals.grow(groups.size());
    totals.merge(states, groups);
    states.keep(ColumnSet(grouping_.aggregate().key_ids()));
    for (const auto [start, count] : totals.batches({0, groups.size()}, grouping_.run())) {
      const Rows own = Rows(ordinals).subspan(start, count);
      results.push(grouping_.finish(states.slice(start, count), totals, start),
                   {own.begin(), own.end()});
    }
  }

  std::unique_ptr<HashAggregateOperator> rest_;
  Grouping& grouping_;
  OpenGroup<RunTable> open_;
  std::size_t max_open_bytes_;
  std::atomic<bool> has_overflowed_ = false;
};

}  // namespace

std::unique_ptr<Operator> make_run_aggregate(Run& run, const Step& step) {
  return std::make_unique<RunAggregate>(run, step);
}

}  // namespace headrace
