#include "exec/kept/keep_rows.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "exec/groups/open_group.h"
#include "exec/kept/kept_table.h"
#include "exec/ordered_operator.h"
#include "exec/run.h"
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

struct KeepPiece : PieceState {
  /// Each stored batch, after the number of its part.
  std::vector<std::pair<std::size_t, BatchStore::Ticket>> stored;
};

class KeepOperator final : public OrderedOperator<KeepPiece> {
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

  void finish(Outlet& /*outlet*/) override {
    run_.spill().count_written(table_->spilled_bytes());
    kept_.table = table_;
  }

 private:
  /// Batches that a filter has left small are stored together.
  void start(KeepPiece& piece) override { piece.max_held_rows = run_.batch_rows() / 2; }

  void add(KeepPiece& piece, Batch batch) override {
    if (piece.hold(std::move(batch))) prepare(piece);
  }

  void prepare(KeepPiece& piece) override {
    if (piece.batches.empty()) return;
    const Batch held = piece.batches.size() == 1 ? piece.batches.front() : concat(piece.batches);
    piece.release();
    Batch rows(held.size());
    for (std::size_t i = 0; i < spec_.columns.size(); ++i)
      rows.set_from(static_cast<ColumnId>(i), held, spec_.columns[i]);
    const std::vector<Column> files =
        spec_.file ? std::vector{held[*spec_.file]} : std::vector<Column>{};
    const std::vector<Row> bounds = group_bounds(files, rows.size());
    for (std::size_t i = 0; i + 1 < bounds.size(); ++i) {
      const std::size_t part =
          spec_.file ? files[0].values<std::int64_t>()[bounds[i]] - spec_.first_file : 0;
      piece.stored.emplace_back(part,
                                table_->store(rows.slice(bounds[i], bounds[i + 1] - bounds[i])));
    }
  }

  void in_order(KeepPiece& piece) override {
    for (const auto& [part, ticket] : std::exchange(piece.stored, {})) table_->append(part, ticket);
  }

  Run& run_;
  const TableSpec& spec_;
  KeptRows& kept_;
  std::shared_ptr<KeptTable> table_;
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
