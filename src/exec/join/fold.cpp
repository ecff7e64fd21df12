#include "exec/join/fold.h"

#include <numeric>
#include <utility>

#include "exec/batch_bytes.h"
#include "exec/run.h"
#include "plan/steps/join.h"

namespace headrace {
namespace {

/// Removes the last row of `batches`, and returns it.
Batch pop_last_row(std::vector<Batch>& batches) {
  const Batch batch = std::move(batches.back());
  batches.pop_back();
  if (batch.size() > 1) batches.push_back(batch.slice(0, batch.size() - 1));
  return batch.slice(batch.size() - 1, 1);
}

Batch without_first_row(const Batch& batch) { return batch.slice(1, batch.size() - 1); }

}  // namespace

void RunFold::start(FoldPiece& piece) {
  piece.runs_cross_pieces = runs_cross_pieces();
  piece.takes_turns = piece.runs_cross_pieces || bytes_.has_value();
}

void RunFold::add(FoldPiece& piece, Batch batch) {
  Batch runs = summarise(batch, open_.key().bounds(batch), piece.next);
  piece.held_rows += batch.size();
  piece.held_bytes += bytes_of(runs);
  std::vector<Batch>& held = piece.batches;
  if (!held.empty() && open_.key().continues(held.back(), runs)) {
    held.push_back(continued(pop_last_row(held), runs));
    runs = without_first_row(runs);
  }
  if (!runs.empty()) held.push_back(std::move(runs));

  // A piece that fans out this far stops holding its runs, though it may have to wait for that.
  if (piece.held_rows < piece.max_held_rows && piece.held_bytes < batch_bytes(run_)) return;
  if (piece.runs_cross_pieces) return take_turn(piece);
  Batch open = pop_last_row(held);
  give_held(piece);
  // To bound memory, only one worker at a time lets a summary grow large.
  if (bytes_of(open) > batch_bytes(run_)) take_turn(piece);
  held.push_back(std::move(open));
}

void RunFold::prepare(FoldPiece& piece) {
  if (!piece.runs_cross_pieces) give_held(piece);
}

void RunFold::in_order(FoldPiece& piece) {
  std::vector<Batch>& held = piece.batches;
  std::size_t count = 0;
  for (const Batch& runs : held) count += runs.size();
  if (count > 0) {
    OpenGroup<Batch>::Group closed;
    const RowRange whole = open_.carry(held, count, closed, [&](Batch& run, std::size_t /*index*/) {
      run =
          run.empty() ? held.back().slice(held.back().size() - 1, 1) : continued(run, held.front());
    });
    pop_last_row(held);
    if (whole.first > 0 && !held.empty()) held.front() = without_first_row(held.front());
    held.insert(held.begin(), std::move(closed.state));
  }
  Batch& open = open_.current().state;
  if (piece.ends_piece && !open.empty()) open = open.compacted();
}

void RunFold::emit(FoldPiece& piece) { give_held(piece); }

Batch RunFold::continued(const Batch& run, const Batch& later) const {
  Batch merged = merge(run, later.slice(0, 1));
  merged.set_ordinals(later.ordinal(0));
  return merged;
}

std::size_t RunFold::bytes_of(const Batch& runs) const {
  if (!bytes_) return 0;
  const std::span<const std::int64_t> sizes = runs[*bytes_].values<std::int64_t>();
  return static_cast<std::size_t>(std::reduce(sizes.begin(), sizes.end()));
}

void RunFold::give_held(FoldPiece& piece) {
  for (Batch& runs : std::exchange(piece.batches, {})) {
    if (!runs.empty()) give(std::move(runs), piece.worker, piece.next);
  }
}

bool RunFold::runs_cross_pieces() const {
  const std::vector<Step>& steps = run_.plan().steps;
  for (StepId id = step_.inputs.back(); id != run_.finishing(); id = steps[id].inputs.back()) {
    const Join* const join = steps[id].as<Join>();
    if (join != nullptr && join->position == position_) return false;
  }
  return true;
}

void RunFold::finish(Outlet& outlet) {
  if (!open_.current().key) return;
  outlet.drain(numbered_pieces(1, [this](std::size_t /*index*/, Worker& worker, Receiver& next) {
    give(std::exchange(open_.current(), {}).state, worker, next);
  }));
}

}  // namespace headrace
