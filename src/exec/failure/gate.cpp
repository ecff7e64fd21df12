#include <algorithm>
#include <array>
#include "exec/failure/dead_letters.h"
#include "exec/groups/open_group.h"
#include "exec/operators.h"
#include "exec/ordered_operator.h"
#include "exec/run.h"
#include "plan/steps/pass_through.h"

namespace headrace {
namespace {

struct GroupSize {
  std::int64_t first_origin = 0;
  std::uint64_t rows = 0;
};

/// Each of `batches` has the first row of one batch's first group and, if it has more, of its last.
struct GatePiece : PieceState {
  /// The sizes of those two groups within that batch.
  std::vector<std::array<Row, 2>> sizes;
};

/// In the first attempt it measures the groups, and in later ones it takes out those that failed.
class GateOperator final : public OrderedOperator<GatePiece> {
 public:
  GateOperator(Run& run, const Step& step)
      : run_(run),
        step_(step),
        key_(step.as<Gate>()->key),
        open_(column_ids(step.as<Gate>()->key)) {}

 private:
  void start(GatePiece& piece) override {
    piece.takes_turns = run_.rejections().empty() && !key_.empty();
  }

  void add(GatePiece& piece, Batch batch) override {
    if (!run_.rejections().empty()) return piece.next.push(without_rejected(batch, piece.worker));
    if (piece.takes_turns) measure(piece, batch);
    piece.next.push(std::move(batch));
  }

  /// Checks the groups inside the batch, and keeps those at its ends for the piece's turn.
  void measure(GatePiece& piece, const Batch& batch) const {
    const std::vector<Row> bounds = open_.key().bounds(batch);
    const std::size_t last = bounds.size() - 2;
    for (std::size_t i = 1; i < last; ++i) {
      GroupSize size;
      if (bounds[i + 1] - bounds[i] > max_rows())
        grow(size, batch, bounds[i], bounds[i + 1] - bounds[i]);
    }
    std::vector<Row> ends{0};
    if (last > 0) ends.push_back(bounds[last]);
    piece.batches.push_back(batch.select(std::move(ends)).compacted());
    piece.sizes.push_back({bounds[1], bounds.back() - bounds[last]});
  }

  void in_order(GatePiece& piece) override {
    for (std::size_t i = 0; const Batch& ends : piece.batches) {
      const std::array<Row, 2> sizes = piece.sizes[i++];
      OpenGroup<GroupSize>::Group closed;
      const auto add = [&](GroupSize& size, Row end) { grow(size, ends, end, sizes[end]); };
      if (GroupSize first; open_.carry({&ends, 1}, ends.size(), closed, add).count > 0)
        add(first, 0);
    }
    piece.sizes.clear();
  }

  /// Adds `rows` to the group of `batch[row]`, and reports the group if that makes it too large.
  void grow(GroupSize& size, const Batch& batch, Row row, Row rows) const {
    if (size.rows == 0) size.first_origin = origins(batch)[row];
    const bool was_within = size.rows <= max_rows();
    size.rows += rows;
    if (!was_within || size.rows <= max_rows()) return;
    if (const std::optional<GroupId> group = group_at(batch, row))
      run_.dead_letters().add_oversize(*group, size.first_origin);
  }

  std::uint64_t max_rows() const { return run_.plan().settings.errors.max_group_buffer; }

  std::span<const std::int64_t> origins(const Batch& batch) const {
    return batch[*step_.failure.origin].values<std::int64_t>();
  }

  /// The first row of each group, and then the batch's size.
  std::vector<Row> bounds_of(const Batch& batch) const {
    if (!key_.empty()) return open_.key().bounds(batch);
    Column files = Column::allocate(Kind::Int, batch.size());
    std::ranges::transform(origins(batch), files.mutable_values<std::int64_t>().begin(),
                           [](std::int64_t origin) { return Origin::unpack(origin).file; });
    return group_bounds({&files, 1}, batch.size());
  }

  std::optional<GroupId> group_at(const Batch& batch, Row row) const {
    if (key_.empty()) return group_of_file(Origin::unpack(origins(batch)[row]).file);
    std::vector<Value> key;
    key.reserve(key_.size());
    for (const Field& field : key_) key.push_back(batch[field.id].value(row));
    return group_of_key(step_.node, key);
  }

  Batch without_rejected(const Batch& batch, Worker& worker) const {
    const Rejections& rejections = run_.rejections();
    const std::vector<Row> bounds = bounds_of(batch);
    const std::span<const std::int64_t> packed = origins(batch);
    RowFailures failures;
    std::vector<Row> kept;
    for (std::size_t i = 0; i + 1 < bounds.size(); ++i) {
      const std::optional<GroupId> group = group_at(batch, bounds[i]);
      const bool rejected = group && rejections.rejects(*group);
      for (Row row = bounds[i]; row < bounds[i + 1]; ++row) {
        if (!rejected) {
          kept.push_back(row);
        } else if (!rejections.is_cause(packed[row])) {
          failures.add(failure_of(row, packed[row]));
        }
      }
    }
    worker.reject(step_, batch, std::move(failures));
    return kept.size() == batch.size() ? batch : batch.select(std::move(kept));
  }

  RowFailure failure_of(Row row, std::int64_t origin) const {
    if (run_.rejections().starts_oversize_group(origin)) {
      return {.row = row,
              .message = formatted("its group has more than the `max_group_buffer` of {}",
                                   counted(max_rows(), "row")),
              .category = "group_size_exceeded"};
    }
    return {.row = row,
            .message = key_.empty() ? "another row of its file failed"
                                    : "another row of its correlation group failed"};
  }

  Run& run_;
  const Step& step_;
  const std::vector<Field>& key_;
  OpenGroup<GroupSize> open_;
};

}  // namespace

std::unique_ptr<Operator> make_gate(Run& run, const Step& step) {
  return std::make_unique<GateOperator>(run, step);
}

}  // namespace headrace
