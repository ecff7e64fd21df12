#include "exec/table/table_plan.h"

#include <algorithm>

#include "exec/execute.h"
#include "exec/in_sequence.h"
#include "plan/bind/sink/sink.h"
#include "plan/bind/source/source.h"

namespace headrace {

std::vector<bool> group_by_partition(const delta::Snapshot& table, TableFiles& files) {
  std::vector<std::pair<Value, const delta::DataFile*>> keyed;
  for (const delta::DataFile* file : files) {
    Value::Array values;
    for (const std::string& name : table.schema.partition_columns)
      values.push_back(table.partition_value(*file, *table.schema.find(name)));
    keyed.emplace_back(Value(std::move(values)), file);
  }
  const auto precedes = [](const auto& a, const auto& b) {
    return std::is_lt(compare(a.first, b.first));
  };
  std::ranges::stable_sort(keyed, precedes);
  std::vector<bool> starts;
  for (std::size_t i = 0; i < keyed.size(); ++i) {
    files[i] = keyed[i].second;
    starts.push_back(i == 0 || precedes(keyed[i - 1], keyed[i]));
  }
  return starts;
}

TablePlan::TablePlan(TableWork& work) : work_(work), plan_{.run_id = work.run_id} {}

const Binder& TablePlan::next(NodeKind kind) {
  plan_.nodes.push_back({.name = work_.name.text, .kind = kind, .span = work_.name.span});
  return binders_.emplace_back(plan_, options_, constants_, plan_.nodes.size() - 1);
}

Relation TablePlan::read(const std::shared_ptr<const delta::Snapshot>& table,
                         const TableFiles& files, std::vector<Value> bins) {
  const Binder& source = next(NodeKind::Source);
  Read read{.options = {lake_format()}};
  add_data_files(source, table, files, read);
  Relation rows = bind_read(source, {}, std::move(read));
  while (bins.size() < files.size()) bins.emplace_back(static_cast<std::int64_t>(bins.size()));
  const Field& bin = source.new_column(std::string(kBin), {Kind::Int});
  Read& bound = *plan_.steps[rows.step].as<Read>();
  // It takes no part in a file, and no column of one can have an empty name.
  bound.partition_keys.push_back({bin, std::move(bins), {.type = bin.type}});
  bound.hidden.push_back(bin);
  rows.schema.hidden.push_back(bin);
  return rows;
}

Relation TablePlan::read(const InputFile& file) {
  const Binder& source = next(NodeKind::Source);
  plan_.files.push_back({file, source.node_id()});
  return bind_read(
      source, {},
      {.options = {lake_format()}, .first_file = plan_.files.size() - 1, .file_count = 1});
}

void TablePlan::show(const Relation& rows, ColumnSet columns,
                     const std::function<void(const Batch&)>& take) {
  Demand demand{{std::move(columns)},
                [&](Run&, const Step&) { return make_in_sequence(take); },
                /*takes_memory=*/false};
  plan_.steps.push_back(
      {next(NodeKind::Sink).node_id(), {rows.step}, std::make_shared<Demand>(std::move(demand))});
  run();
}

void TablePlan::write(Relation rows, const std::string& root, const delta::TableSchema& schema,
                      SplitSettings split) {
  Write write = write_of(rows, root, schema, std::move(split));
  for (std::size_t i = 0; i < write.sources.size(); ++i)
    write.sources[i].nulls = schema.find(write.request.names[i])->nulls;
  std::vector<SortKey> keys;
  keys.reserve(write.partition_keys.size());
  for (const Field& key : write.partition_keys) keys.push_back({key.id});
  const Binder& sink = next(NodeKind::Sink);
  if (!keys.empty()) sink.sort(rows, std::move(keys));
  sink.append(rows, std::move(write));
  run();
}

void TablePlan::rewrite(const Relation& rows, const delta::Snapshot& table) {
  // A part is full after one row, but never ends within a group.
  Write write = write_of(rows, table.root, table.schema,
                         {.max_records = 1, .oversize_group = SplitSettings::Oversize::Allow});
  write.group_key = rows.schema.find_hidden(kBin)->id;
  write.is_grouped_by_files = true;
  Relation written = rows;
  next(NodeKind::Sink).append(written, std::move(write));
  run();
}

Write TablePlan::write_of(const Relation& rows, const std::string& root,
                          const delta::TableSchema& schema, SplitSettings split) {
  Write write{.request = {.options = work_.writing, .sink = work_.name}, .path = {root}};
  for (const std::string& name : schema.partition_columns)
    write.partition_keys.push_back(*rows.schema.find(name));
  for (const delta::TableColumn& column : schema.columns) {
    if (column.type.kind == Kind::Null ||
        std::ranges::contains(schema.partition_columns, column.name))
      continue;
    const Field& field = *rows.schema.find(column.name);
    write.request.names.push_back(column.name);
    write.request.types.push_back(column.type.or_null());
    write.sources.push_back({.id = field.id, .type = field.type});
  }
  send_to_table(root, delta::data_file_naming(work_.run_id, ++work_.series), std::move(split),
                write);
  return write;
}

void TablePlan::run() {
  for (StepId id = 0; id < plan_.steps.size(); ++id)
    plan_.nodes[plan_.steps[id].node].ports = {{.step = id}};
  finish_plan(plan_, /*rewrite=*/true);
  const RunOptions& outer = work_.running;
  // The run around it holds no rows any more.
  execute(plan_, {.threads = outer.threads,
                  .batch_rows = outer.batch_rows,
                  .memory_limit = std::max(outer.memory_limit, outer.whole_memory_limit),
                  .spill_dir = outer.spill_dir,
                  .force_spill = outer.force_spill,
                  .data_files = &work_.files.all(),
                  .interrupted = outer.interrupted});
}

}  // namespace headrace
