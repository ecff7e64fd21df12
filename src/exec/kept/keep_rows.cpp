#include "exec/kept/keep_rows.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <tuple>
#include <utility>

#include "exec/batch_bytes.h"
#include "exec/kept/kept_table.h"
#include "exec/run.h"
#include "exec/worker.h"
#include "plan/bind/sink/sink_schema.h"
#include "plan/bind/sink/sink_types.h"

namespace headrace {
namespace {

/// How the demanded rows become a table.
struct TableSpec {
  MemoryTable::Shape shape;
  /// In the table's sequence.
  std::vector<ColumnId> columns;
  /// If an order holds within each file, each of `files` becomes a part.
  std::optional<ColumnId> file;
  std::size_t first_file = 0;
};

class KeepOperator final : public Operator {
 public:
  KeepOperator(Run& run, const Step& step, const TableSpec& spec, KeptRows& kept)
      : run_(run), spec_(spec), kept_(kept) {
    // What stays in memory is taken from the limit of each later run.
    constexpr std::uint64_t kPartOfLimit = 4;
    const RunOptions& options = run.options();
    table_ = std::make_shared<KeptTable>(
        spec.shape, options.spill_dir,
        std::min(run.memory(step).limit(), options.memory_limit / kPartOfLimit),
        options.force_spill);
  }

  std::unique_ptr<Consumer> consumer(std::size_t /*input*/, Worker& worker,
                                     Receiver& /*next*/) override {
    return std::make_unique<Appender>(*this, worker);
  }

  void finish(Outlet& /*outlet*/) override {
    std::ranges::sort(stored_, {}, &Stored::position);
    for (const Stored& each : stored_) table_->append(each.part, each.ticket);
    run_.spill().count_written(table_->spilled_bytes());
    kept_.table = table_;
  }

 private:
  struct Stored {
    std::int64_t position;
    std::size_t part;
    BatchStore::Ticket ticket;
  };

  /// Batches that a filter has left small are stored together.
  class Appender final : public Consumer {
   public:
    Appender(KeepOperator& owner, Worker& worker) : owner_(owner), worker_(worker) {}

    void push(Batch batch) override {
      const TableSpec& spec = owner_.spec_;
      Batch rows(batch.size());
      for (std::size_t i = 0; i < spec.columns.size(); ++i) {
        rows.set_from(static_cast<ColumnId>(i), batch, spec.columns[i]);
      }
      if (!spec.file) return add(0, std::move(rows));
      const std::span<const std::int64_t> files = batch[*spec.file].values<std::int64_t>();
      for (auto first = files.begin(); first != files.end();) {
        const auto end = std::upper_bound(first, files.end(), *first);
        add(static_cast<std::size_t>(*first) - spec.first_file,
            rows.slice(first - files.begin(), end - first));
        first = end;
      }
    }

    void end_piece() override { store(); }

   private:
    void add(std::size_t part, Batch rows) {
      const bool is_full =
          rows_ + rows.size() > owner_.run_.batch_rows() || bytes_ >= batch_bytes(owner_.run_);
      if (part != part_ || is_full) store();
      bytes_ += rows.bytes();
      part_ = part;
      rows_ += rows.size();
      waiting_.push_back(std::move(rows));
    }

    void store() {
      if (waiting_.empty()) return;
      const Stored stored{
          numbering_.take(worker_, std::exchange(rows_, 0)), part_,
          owner_.table_->store(waiting_.size() == 1 ? waiting_.front() : concat(waiting_))};
      waiting_.clear();
      bytes_ = 0;
      const std::scoped_lock lock(owner_.mutex_);
      owner_.stored_.push_back(stored);
    }

    KeepOperator& owner_;
    Worker& worker_;
    Numbering numbering_;
    std::vector<Batch> waiting_;
    std::size_t rows_ = 0;
    std::size_t bytes_ = 0;
    std::size_t part_ = 0;
  };

  Run& run_;
  const TableSpec& spec_;
  KeptRows& kept_;
  std::shared_ptr<KeptTable> table_;
  std::mutex mutex_;
  std::vector<Stored> stored_;
};

/// The front of the order whose fields are in the output.
std::vector<SortField> order_by_name(const Order& order, const Schema& schema) {
  std::vector<SortField> fields;
  for (const SortKey& key : order.keys) {
    const auto field = std::ranges::find(schema.fields, key.column, &Field::id);
    if (field == schema.fields.end()) break;
    fields.push_back({{field->name, {}},
                      key.descending,
                      key.nulls_first ? SortField::Nulls::First : SortField::Nulls::Last});
  }
  return fields;
}

/// For rows that are still those of a Source's separate files.
void keep_files_apart(const Plan& plan, NodeId node, const Field& file, TableSpec& spec) {
  while (!plan.nodes[node].inputs.empty()) node = plan.nodes[node].inputs.front();
  const auto first = std::ranges::find(plan.files, node, &PlannedFile::source);
  if (first == plan.files.end()) return;
  spec.file = file.id;
  spec.first_file = first - plan.files.begin();
  spec.shape.parts.clear();
  for (auto each = first; each != plan.files.end() && each->source == node; ++each) {
    spec.shape.parts.push_back({.name = "the cached rows of " + each->input.name});
  }
}

}  // namespace

Demand keep_rows(const Plan& plan, NodeId node, const PlannedNode::Port& port, KeptRows& kept) {
  const Schema& schema = port.schema;
  TableSpec spec{.shape = {.parts = {{.name = "the cached rows"}}}};
  std::vector<std::optional<StoredType>> stored = types_at_source(plan, schema.fields);
  std::vector<const Read*> reads;
  for (const Step& step : plan.steps) {
    if (const Read* read = step.as<Read>()) reads.push_back(read);
  }
  for (std::size_t i = 0; i < schema.fields.size(); ++i) {
    const Field& field = schema.fields[i];
    spec.columns.push_back(field.id);
    spec.shape.settled.push_back({.name = {field.name, {}},
                                  .type = field.type,
                                  .stored = std::move(stored[i]),
                                  .literal_name = is_literal_name(reads, field.name)});
  }
  if (const Field* extras = schema.find_hidden(hidden_name::kExtras)) {
    spec.columns.push_back(extras->id);
    spec.shape.has_undeclared = true;
  }

  // The planner records the order of a node's first output only, and its others have the same,
  // unless it is a composition.
  const PlannedNode& planned = plan.nodes[node];
  const bool knows_order = planned.kind != NodeKind::Composition || &port == &planned.ports.front();
  kept.sort_order = order_by_name(knows_order ? planned.order : Order{}, schema);
  if (planned.order.per_file && !kept.sort_order.empty()) {
    const Field* const file = schema.find_hidden(hidden_name::kFile);
    if (file != nullptr && planned.kind != NodeKind::Composition)
      keep_files_apart(plan, node, *file, spec);
    if (!spec.file) kept.sort_order.clear();
  }

  Demand demand;
  ColumnSet& columns = demand.columns.emplace_back(spec.columns);
  if (spec.file) columns.insert(*spec.file);
  demand.make_operator = [spec = std::move(spec), &kept](Run& run, const Step& step) {
    return std::make_unique<KeepOperator>(run, step, spec, kept);
  };
  return demand;
}

}  // namespace headrace
