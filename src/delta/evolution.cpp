#include "delta/evolution.h"

#include <algorithm>
#include <set>

#include "delta/snapshot.h"

namespace headrace::delta {
namespace {

constexpr const char* kReplaceSchema =
    "to get the job's schema, write to a new folder, or set `mode: replace` and `on_schema_change: "
    "replace`";

void check_names(const Snapshot& table, std::span<const Member> columns, const Span& span) {
  std::set<std::string> seen;
  for (const auto& [name, type] : columns) {
    if (name.empty() || !seen.insert(lower_case(name)).second) {
      misfit(table, name.empty() ? "a column has no name"
                                 : formatted("`{}` differs from another name only in letter case",
                                             printable(name)))
          .at(span)
          .help("rename it with `mapping`")
          .raise();
    }
    check_names(table, type.members(), span);
  }
}

/// Those that the table lacks.
std::vector<Member> new_columns(const Snapshot& table, const Evolution& job, const Span& span) {
  std::vector<Member> added;
  for (const Member& column : job.columns) {
    const TableColumn* const known = table.schema.find(column.name);
    if (known != nullptr && known->name == column.name) {
      if (known->type.or_null() != column.type)
        wrong_type(table, *known, column.type).at(span).raise();
    } else if (known == nullptr && job.may_add_columns) {
      added.push_back(column);
    } else {
      misfit(table, formatted("it has no column `{}`", printable(column.name)))
          .at(span)
          .suggest(column.name, table.schema.names())
          .help("list it in the Sink's `exclude`, or set `on_schema_change: add_columns`")
          .raise();
    }
  }
  for (const TableColumn& column : table.schema.columns) {
    if (job.may_lack_columns || !column.nulls.is_required ||
        std::ranges::contains(job.columns, column.name, &Member::name))
      continue;
    misfit(table, formatted("its column `{}` may not be null, and the job lacks it",
                            printable(column.name)))
        .at(span)
        .raise();
  }
  return added;
}

}  // namespace

TableSchema Evolution::applied_to(const Snapshot& table, const Span& span) const {
  check_names(table, columns, span);
  const bool keeps = table.exists() && !replaces;
  if (keeps) check_partitions(table, partition_columns, span);
  for (const std::string& name : partition_columns) {
    const auto column = std::ranges::find(columns, lower_case(name),
                                          [](const Member& each) { return lower_case(each.name); });
    const bool is_written = column != columns.end();
    if (is_written && column->type.kind != Kind::Binary && !is_boxed(column->type.kind)) continue;
    misfit(table, formatted("`{}` cannot be a partition column, as it is {}", printable(name),
                            is_written ? printable(describe(column->type)) : "not written"))
        .at(span)
        .help("emit a column that is an int, a string or a date")
        .raise();
  }
  const std::string text = keeps ? schema_text(table.schema.json, new_columns(table, *this, span))
                                 : schema_text({}, columns);
  std::optional<TableSchema> schema = parse_schema(text, partition_columns);
  if (schema && schema->columns.size() > partition_columns.size()) return *std::move(schema);
  if (!schema && columns.empty() && may_lack_columns) return {};
  misfit(table, schema || columns.empty() ? "it would have no column but its partition columns"
                                          : "a column is nested too deep")
      .at(span)
      .raise();
}

void check_partitions(const Snapshot& table, std::span<const std::string> columns,
                      const Span& span) {
  const std::vector<std::string>& own = table.schema.partition_columns;
  if (std::ranges::equal(own, columns, {}, lower_case, lower_case)) return;
  const auto shown = [](std::span<const std::string> names) {
    return names.empty() ? "nothing" : printable(join(names));
  };
  misfit(table,
         formatted("it is partitioned by {}, and the Sink by {}", shown(own), shown(columns)))
      .at(span)
      .help("remove `partition_by`, as a table keeps its own")
      .help(kReplaceSchema)
      .raise();
}

Diagnostic misfit(const Snapshot& table, std::string_view why) {
  return Diagnostic::error("E575",
                           formatted("cannot write the Delta table {}: {}", table.shown(), why))
      .exits(ExitCode::Io);
}

Diagnostic wrong_type(const Snapshot& table, const TableColumn& column, Type given) {
  return misfit(
             table,
             formatted("its column `{}` is {}, and the job's is {}", printable(column.name),
                       printable(column.lacking.empty() ? describe(column.type) : column.lacking),
                       printable(describe(given))))
      .help("declare the table's type in the `schema` of the Source or the Sink")
      .help(kReplaceSchema);
}

}  // namespace headrace::delta
