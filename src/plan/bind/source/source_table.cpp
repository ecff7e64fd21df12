// The files and the partition columns that a Source takes from a Delta table's log.
#include "plan/bind/source/source.h"

#include <algorithm>

#include "delta/snapshot.h"
#include "format/typed/conform.h"

namespace headrace {
namespace {

std::vector<Value> values_in_log(const Read& read, std::size_t field,
                                 const delta::TableColumn& column) {
  std::vector<Value> values;
  values.reserve(read.data_files.size());
  for (const delta::DataFile* file : read.data_files)
    values.push_back(read.snapshot->partition_value(*file, column));
  if (values.empty()) return values;
  RowFailures failures;
  const Column declared =
      conform(Column::of(column.type.kind, values), read.options, field, failures);
  if (!failures.empty()) {
    const RowFailure& failure = failures.all().front();
    delta::unreadable_table(
        read.snapshot->root,
        formatted("for `{}` of {}, {}", printable(column.name),
                  printable(read.data_files[failure.row]->path, 1000), failure.message))
        .at(read.options.columns[field].name.span)
        .raise();
  }
  for (std::size_t file = 0; file < values.size(); ++file) values[file] = declared.value(file);
  return values;
}

}  // namespace

void add_data_files(const Binder& binder, std::shared_ptr<const delta::Snapshot> table,
                    std::vector<const delta::DataFile*> files, Read& read) {
  Plan& plan = binder.plan();
  read.first_file = plan.files.size();
  read.file_count = files.size();
  for (const delta::DataFile* file : files)
    plan.files.push_back({table->input_of(*file), binder.node_id()});
  read.snapshot = std::move(table);
  read.data_files = std::move(files);
}

void take_partition_columns(Read& read) {
  const delta::TableSchema& schema = read.snapshot->schema;
  for (std::size_t i = 0; i < read.fields.size();) {
    const std::string& name = read.options.columns[i].name_in_file();
    if (std::ranges::contains(schema.partition_columns, name)) {
      make_partition_key(read, i, values_in_log(read, i, *schema.find(name)));
    } else {
      ++i;
    }
  }
}

}  // namespace headrace
