#include "exec/failure/gate.h"

#include <algorithm>

#include "exec/failure/dead_letters.h"
#include "exec/hash/key_table.h"
#include "exec/run.h"
#include "plan/steps/gate.h"

namespace headrace {
namespace {

/// Neighbouring rows of one group.
struct Stretch {
  std::optional<GroupId> group;
  std::int64_t first_origin = 0;
  std::uint64_t rows = 0;
};

/// In the first attempt it measures the groups, and in later ones it takes out those that failed.
class GateOperator final : public Operator {
 public:
  GateOperator(Run& run, const Step& step) : run_(run), step_(step), key_(step.as<Gate>()->key) {}

  std::unique_ptr<Consumer> consumer(std::size_t /*input*/, Worker& worker,
                                     Receiver& next) override {
    return std::make_unique<Share>(*this, worker, next);
  }

 private:
  class Share final : public Consumer {
   public:
    Share(GateOperator& gate, Worker& worker, Receiver& next)
        : gate_(gate), worker_(worker), next_(next) {}

    void push(Batch batch) override {
      if (!gate_.run_.rejections().empty())
        return next_.push(gate_.without_rejected(batch, worker_));
      if (!gate_.key_.empty()) gate_.find_long_stretches(batch, stretches_);
      next_.push(std::move(batch));
    }

    void end_piece() override {
      gate_.turnstile_.enter(worker_);
      for (const Stretch& stretch : stretches_) gate_.count(stretch);
      gate_.turnstile_.leave(worker_);
      stretches_.clear();
    }

   private:
    GateOperator& gate_;
    Worker& worker_;
    Receiver& next_;
    std::vector<Stretch> stretches_;
  };

  std::uint64_t most_rows() const { return run_.plan().settings.errors.max_group_buffer; }

  std::span<const std::int64_t> origins(const Batch& batch) const {
    return batch[*step_.failure.origin].values<std::int64_t>();
  }

  /// The first row of each group, and then the batch's size.
  std::vector<Row> group_bounds(const Batch& batch) const {
    std::vector<std::uint8_t> starts(batch.size());
    if (key_.empty()) {
      const std::span<const std::int64_t> packed = origins(batch);
      for (Row row = 0; row < batch.size(); ++row) {
        starts[row] =
            row == 0 || Origin::unpack(packed[row]).file != Origin::unpack(packed[row - 1]).file;
      }
    } else {
      std::vector<Column> columns;
      columns.reserve(key_.size());
      for (const Field& field : key_) columns.push_back(batch[field.id]);
      mark_key_changes(columns, starts);
    }
    std::vector<Row> bounds;
    for (Row row = 0; row < batch.size(); ++row) {
      if (starts[row] != 0) bounds.push_back(row);
    }
    bounds.push_back(batch.size());
    return bounds;
  }

  std::optional<GroupId> group_at(const Batch& batch, Row row) const {
    if (key_.empty()) return group_of_file(Origin::unpack(origins(batch)[row]).file);
    std::vector<Value> key;
    key.reserve(key_.size());
    for (const Field& field : key_) key.push_back(batch[field.id].value(row));
    return group_of_key(step_.node, key);
  }

  /// Those that are too long, or that touch an end of the batch and so may turn out to be.
  void find_long_stretches(const Batch& batch, std::vector<Stretch>& stretches) const {
    const std::vector<Row> bounds = group_bounds(batch);
    for (std::size_t i = 0; i + 1 < bounds.size(); ++i) {
      const Row first = bounds[i];
      const Row end = bounds[i + 1];
      if (first == 0 || end == batch.size() || end - first > most_rows()) {
        stretches.push_back({group_at(batch, first), origins(batch)[first], end - first});
      }
    }
  }

  void count(const Stretch& stretch) {
    if (stretch.group != open_.group) open_ = {stretch.group, stretch.first_origin};
    const bool was_within = open_.rows <= most_rows();
    open_.rows += stretch.rows;
    if (open_.group && was_within && open_.rows > most_rows()) {
      run_.dead_letters().add_oversize(*open_.group, open_.first_origin);
    }
  }

  Batch without_rejected(const Batch& batch, Worker& worker) const {
    const Rejections& rejections = run_.rejections();
    const std::vector<Row> bounds = group_bounds(batch);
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
                                   counted(most_rows(), "row")),
              .category = "group_size_exceeded"};
    }
    return {.row = row,
            .message = key_.empty() ? "another row of its file failed"
                                    : "another row of its correlation group failed"};
  }

  Run& run_;
  const Step& step_;
  const std::vector<Field>& key_;
  Turnstile turnstile_;
  Stretch open_;
};

}  // namespace

std::unique_ptr<Operator> make_gate(Run& run, const Step& step) {
  return std::make_unique<GateOperator>(run, step);
}

}  // namespace headrace
