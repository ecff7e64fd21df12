#include <algorithm>
#include <utility>

#include "column/widening.h"
#include "database/query_table.h"
#include "format/column_parser.h"
#include "format/file_format.h"
#include "format/memory_table.h"
#include "format/typed/stored_form.h"
#include "plan/bind/source/source.h"
#include "plan/bind/tables.h"
#include "plan/increment/increment.h"
#include "plan/steps/pass_through.h"
#include "storage/stores.h"

namespace headrace {
namespace {

void report_missing(const Binder& binder, const FileSelection& selection, Diagnostic diagnostic) {
  if (selection.on_no_match == FileSelection::OnNoMatch::Skip) return;
  const std::string& base = binder.plan().settings.base_dir;
  if (!base.empty()) diagnostic.note(formatted("relative paths start at {}", printable(base)));
  if (selection.on_no_match == FileSelection::OnNoMatch::Warn) {
    diagnostic.severity = Diagnostic::Severity::Warning;
    binder.plan().warnings.push_back(std::move(diagnostic));
    return;
  }
  diagnostic.help("if the job may run without it, set `files: {on_no_match: skip}`");
  binder.plan().missing_inputs.push_back(std::move(diagnostic));
}

std::vector<PlannedFile> find_files(const Binder& binder, const SourceSpec& spec) {
  const RememberedListings remembering;
  const FileSelection& selection = spec.files;
  SelectedFiles selected = select_files(selection, binder.plan().settings.base_dir);
  const bool finds_none = selected.files.empty() && selected.missing.empty();
  std::vector<PlannedFile> files;
  files.reserve(selected.files.size());
  for (InputFile& file : selected.files) files.push_back({std::move(file), binder.node_id()});
  if (spec.new_files_only && binder.plan().increment) {
    // Files that were read may all have been moved away.
    if (keep_new_files(binder, spec, files) && finds_none) {
      binder.plan().increment->lacks_columns =
          spec.read.format->has_schema && spec.read.columns.empty();
      return files;
    }
  }
  for (const Name& path : selected.missing) {
    report_missing(binder, selection,
                   Diagnostic::error("E216", formatted("`{}` reads {}, which does not exist",
                                                       binder.name(), printable(path.text)))
                       .at(path.span));
  }
  if (finds_none) {
    const Name pattern = selection.patterns.empty() ? Name{} : selection.patterns.front();
    report_missing(binder, selection,
                   Diagnostic::error("E216", formatted("`{}` selects no file with {}",
                                                       binder.name(), printable(pattern.text)))
                       .at(pattern.span));
  }
  return files;
}

void add_files(const Binder& binder, const SourceSpec& spec, Read& read) {
  Plan& plan = binder.plan();
  const std::vector<PlannedFile>* const pinned = binder.options().files;
  std::vector<PlannedFile> found;
  if (pinned == nullptr) found = find_files(binder, spec);
  read.first_file = plan.files.size();
  for (const PlannedFile& file : pinned != nullptr ? *pinned : found) {
    if (file.source != binder.node_id()) continue;
    if (file.is_model) read.skipped_files.push_back(plan.files.size());
    plan.files.push_back(file);
  }
  read.file_count = plan.files.size() - read.first_file;
}

void add_delta_table(const Binder& binder, const SourceSpec& spec, Read& read) {
  auto table = table_to_read(binder.plan(), binder.options(), binder.name(), *spec.delta);
  if (!table->exists()) {
    Diagnostic missing = delta::missing_table(table->root).at(spec.delta->path.span);
    if (spec.read.columns.empty()) {
      missing
          .help(
              "if the job may run without it, give it a `schema` and `files: {on_no_match: skip}`")
          .raise();
    }
    report_missing(binder, spec.files, std::move(missing));
  }
  std::vector<const delta::DataFile*> files;
  files.reserve(table->files.size());
  for (const delta::DataFile& file : table->files) files.push_back(&file);
  add_data_files(binder, std::move(table), std::move(files), read);
}

void add_table(const Binder& binder, const SourceSpec& spec, Read& read) {
  Plan& plan = binder.plan();
  read.in_memory = true;
  // A cluster's worker has a stand-in for a database's table.
  read.table =
      spec.database && !spec.table ? database::QueryTable::describe(*spec.database) : spec.table;
  read.first_file = plan.files.size();
  if (read.table) {
    read.file_count = read.table->shape().parts.size();
    for (const InputFile& part : read.table->shape().parts) {
      plan.files.push_back({part, binder.node_id()});
    }
    return;
  }
  Diagnostic missing =
      Diagnostic::error(
          "E216", formatted("`{}` reads a table in memory, and none is attached", binder.name()))
          .at(binder.node().span)
          .help("only a program can give one, with `from_arrow`; here, read a file in its place");
  if (read.options.columns.empty()) missing.raise();
  plan.missing_inputs.push_back(std::move(missing));
}

void check_default(const ReadOptions& options, std::size_t column) {
  const ColumnSpec& spec = options.columns[column];
  if (!spec.default_text) return;
  RowFailures failures;
  ColumnParser(options, column).check(Column::nulls(Kind::String, 1), failures);
  if (failures.empty()) return;
  Diagnostic::error("E443", formatted("the default of `{}` does not fit the column: {}",
                                      spec.name.text, failures.all().front().message))
      .at(spec.name.span)
      .raise();
}

/// A decimal that was read has a last digit, whatever its scale. See `may_need_rounding`.
Type as_read(Type type) {
  if (!may_need_rounding(type)) return type;
  if (type.has_members()) return with_member_types(type, as_read);
  type.precision = Decimal::kMaxDigits;
  return type;
}

Schema make_schema(const Binder& binder, const ReadOptions& options, bool was_computed) {
  Schema schema;
  for (const ColumnSpec& column : options.columns) {
    if (schema.find(column.name.text) != nullptr) {
      Diagnostic::error("E443",
                        formatted("`{}` declares `{}` twice", binder.name(), column.name.text))
          .at(column.name.span)
          .raise();
    }
    check_default(options, schema.fields.size());
    const Type type = column.column_type();
    schema.fields.push_back(
        binder.new_column(column.name.text, was_computed ? type : as_read(type)));
  }
  const auto hide = [&](std::string_view name, Kind kind) {
    schema.hidden.push_back(binder.new_column(std::string(name), {kind}));
  };
  hide(hidden_name::kOrigin, Kind::Int);
  hide(hidden_name::kFile, Kind::Int);
  if (options.on_unmapped == OnUnmapped::Carry) hide(hidden_name::kExtras, Kind::String);
  hide(source_column::kFile, Kind::String);
  hide(source_column::kPath, Kind::String);
  hide(source_column::kName, Kind::String);
  hide(source_column::kRow, Kind::Int);
  return schema;
}

/// Called once the keys of folders, which need none, are out of the options.
void check_fields(const ReadOptions& options) {
  for (const ColumnSpec& column : options.columns) {
    if (column.field || !options.format->has_fixed_fields) continue;
    Diagnostic::error("E663",
                      formatted("`{}` needs a `width`, or an `end`", printable(column.name.text)))
        .at(column.name.span)
        .raise();
  }
}

/// Those that are declared, then those of typed files, then the keys of folders.
Schema add_columns(const Binder& binder, const SourceSpec& spec, Read& read) {
  const auto files = std::span(binder.plan().files).subspan(read.first_file);
  const SourcePartitions partitions(files, spec.partition_root);
  if (read.table) {
    add_table_columns(binder, *read.table, read.options);
  } else if (read.snapshot && read.snapshot->exists()) {
    add_logged_columns(binder, *read.snapshot, read.options);
  } else if (read.options.format->has_schema) {
    add_stored_columns(binder, files, partitions.names(), read.options);
  }
  partitions.declare(read.options, binder.node().span);
  const bool is_cached = read.table && !read.table->shape().settled.empty();
  Schema schema = make_schema(binder, read.options, is_cached);
  read.fields = schema.fields;
  read.hidden = schema.hidden;
  partitions.take_keys(read);
  if (read.snapshot) take_partition_columns(read);
  check_fields(read.options);
  return schema;
}

/// Ascending, with nulls last.
std::vector<SortKey> correlation_order(const Binder& binder, const SourceSpec& spec,
                                       const Schema& schema) {
  std::vector<SortField> fields;
  for (const Name& name : spec.correlation_key) {
    if (schema.find(name.text) == nullptr) {
      Diagnostic::error("E153",
                        formatted("the `correlation_key` of `{}` names `{}`, which is not in "
                                  "its schema",
                                  binder.name(), printable(name.text)))
          .at(name.span)
          .suggest(name.text, schema.names())
          .raise();
    }
    fields.push_back({name});
  }
  return binder.sort_keys(schema, fields, "correlation_key");
}

/// A failed row has no typed values, so its dead letter shows other columns: the text as read.
FailureSite failure_site(const Binder& binder, const Read& read, const Schema& schema,
                         std::vector<Field> key) {
  FailureSite site{.stage = "source",
                   .category = "type_coercion_failure",
                   .origin = schema.find_hidden(hidden_name::kOrigin)->id};
  if (!binder.dead_letters()) return site;
  site.correlation_key = std::move(key);
  if (!binder.plan().settings.errors.dead_letters.include_source_row) return site;
  const auto show = [&](const Field& field) {
    site.row.push_back(binder.new_column(field.name, {Kind::Any, true}));
  };
  for (const Field& field : read.fields) show(field);
  for (const Read::PartitionKey& folder : read.partition_keys) show(folder.field);
  return site;
}

/// Makes one stream of all files, with the rows of each key together.
void order_by_key(const Binder& binder, std::vector<SortKey> key, std::size_t files, Stream& rows) {
  const std::vector<SortKey>& declared = rows.order.keys;
  const bool files_are_sorted = key.size() <= declared.size() &&
                                std::ranges::equal(key, std::span(declared).first(key.size()), {},
                                                   &SortKey::column, &SortKey::column);
  if (files_are_sorted) key.clear();
  for (const SortKey& field : declared) {
    if (!std::ranges::contains(key, field.column, &SortKey::column)) key.push_back(field);
  }
  // The sort is not the author's, so the plan should not note why it stays.
  rows.order = {};
  if (!files_are_sorted || files > 1) binder.sort(rows, key);
  rows.order.keys = std::move(key);
}

/// For rows that fail together: by a correlation key, or by file.
void add_gate(const Binder& binder, const SourceSpec& spec, Relation& rows) {
  if (!binder.dead_letters() || (spec.correlation_key.empty() && !spec.rejects_whole_file)) return;
  Gate gate{binder.fields(rows.schema, spec.correlation_key, "correlation_key")};
  FailureSite site = gate.key.empty()
                         ? binder.failure_site(rows, "document_dlq", "document_rejected")
                         : binder.failure_site(rows, "correlation_commit", "correlated");
  binder.append(rows, std::move(gate), std::move(site));
}

}  // namespace

Stream bind_node(const Binder& binder, const SourceSpec& spec) {
  Read read;
  read.options = spec.read;
  if (spec.in_memory) {
    add_table(binder, spec, read);
  } else if (spec.delta) {
    add_delta_table(binder, spec, read);
  } else {
    add_files(binder, spec, read);
  }
  return bind_read(binder, spec, std::move(read));
}

Stream bind_read(const Binder& binder, const SourceSpec& spec, Read read) {
  read.selection = spec.files;
  Stream rows{{.schema = add_columns(binder, spec, read)}};
  read.declared_order = binder.sort_keys(rows.schema, spec.sort_order, "sort_order");
  read.repair_unsorted = spec.repair_unsorted;
  read.rejects_whole_file = spec.rejects_whole_file;
  const auto own_files = std::span(binder.plan().files).subspan(read.first_file, read.file_count);
  const bool is_idle =
      spec.new_files_only && std::ranges::all_of(own_files, &PlannedFile::is_model);
  read.min_rows = is_idle ? 0 : spec.min_rows;
  read.sample_rows = binder.options().sample_rows;

  rows.order = {
      .keys = read.declared_order,
      .per_file = spec.in_memory || read.snapshot
                      ? read.file_count > 1
                      : spec.files.matcher != FileSelection::Matcher::Path || spec.files.member};
  rows.source = binder.node_id();

  std::vector<SortKey> key = correlation_order(binder, spec, rows.schema);
  std::vector<Field> key_fields;
  for (const SortKey& part : key) {
    Field field = binder.plan().columns[part.column];
    field.name.insert(0, hidden_name::kCorrelationPrefix);
    rows.schema.hidden.push_back(field);
    key_fields.push_back(std::move(field));
  }
  const std::size_t files = read.file_count;
  FailureSite site = failure_site(binder, read, rows.schema, std::move(key_fields));
  rows.step = binder.read(std::move(read), std::move(site));
  if (!key.empty()) order_by_key(binder, std::move(key), files, rows);
  add_gate(binder, spec, rows);
  return rows;
}

}  // namespace headrace
