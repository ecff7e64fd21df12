#include "plan/bind/sink/sink.h"

#include <algorithm>

#include "column/inferred_type.h"
#include "cxl/functions/dates.h"
#include "format/file_format.h"
#include "format/narrowing.h"
#include "format/typed/stored_form.h"
#include "plan/declared_value.h"

namespace headrace {
namespace {

const ColumnSpec* entry_for(const SinkSpec& spec, std::string_view name) {
  const auto found = std::ranges::find(
      spec.schema, name, [](const ColumnSpec& each) -> std::string_view { return each.name.text; });
  return found == spec.schema.end() ? nullptr : &*found;
}

bool has_rules(const ColumnSpec& column) {
  return column.default_text || column.required || !column.allowed.empty() ||
         !column.date_formats.empty();
}

bool has_scale(const ColumnSpec& column) { return column.type.scale != Type::kUnknownScale; }

/// Whether it declares widths, units, zones or members that `type` does not have.
bool narrows(const ColumnSpec& column, Type type) {
  return (is_narrow(column.type) || column.type.has_members()) &&
         (has_inferred_members(type) || describe(column.column_type()) != describe(type));
}

/// A file that has a schema converts and checks some values by itself, as it stores them.
bool needs_each_value(const ColumnSpec& column, Type type, bool has_schema) {
  const Kind kind = type.kind;
  const Kind wanted = column.column_type().kind;
  if (has_rules(column) || (column.multiple && has_scale(column))) return true;
  const bool may_round = column.type.has_members() || column.type.kind == Kind::Float;
  if (narrows(column, type) && (!has_schema || may_round)) return true;
  const bool differs = kind != wanted && wanted != Kind::Any && kind != Kind::Null;
  const bool has_room = kind == Kind::Decimal && has_scale(column) &&
                        type.scale == column.type.scale && type.precision > 0 &&
                        type.precision < Decimal::kMaxDigits && type.precision <= column.precision;
  if (!has_schema) return differs || column.multiple || (column.precision && !has_room);
  if (column.precision && !has_scale(column)) return true;
  return differs && kind != Kind::Any && (kind != Kind::Int || wanted != Kind::Decimal);
}

Diagnostic bad_entry(const Binder& binder, const ColumnSpec& column, std::string_view why) {
  return Diagnostic::error("E541", formatted("`{}` declares `{}` {}", binder.name(),
                                             printable(column.name.text), why))
      .at(column.name.span);
}

void check_entry(const Binder& binder, const ColumnSpec& column, Kind kind) {
  if (!can_write_as(kind, column)) {
    bad_entry(
        binder, column,
        formatted("as {}, but it is {}", kind_name(column.column_type().kind), kind_name(kind)))
        .help(kind == Kind::Array ? "to declare the type of its elements, add `multiple: true`"
                                  : "correct the type, or convert the column in a Transform")
        .raise();
  }
  for (const DatePattern& format : column.date_formats) {
    std::string trial;
    const auto written = cxl::write_time({}, format, trial);
    if (written) continue;
    bad_entry(binder, column, "with a `format` that cannot be written: " + written.error())
        .help("correct the `format`, or remove it")
        .raise();
  }
  if (!column.default_text) return;
  if (const auto fallback = as_declared({}, column); !fallback) {
    bad_entry(binder, column, "with a `default` that does not fit: " + fallback.error())
        .help("correct the `default`, or remove it")
        .raise();
  }
}

void check_partition_key(const Binder& binder, const ColumnSpec& column, const Field& key) {
  const bool changes = needs_each_value(column, key.type, /*has_schema=*/false) ||
                       (has_scale(column) && column.type.scale != key.type.scale);
  if (!changes && column.name_in_file() == key.name) return;
  bad_entry(binder, column, "in another form, but as a key of `partition_by` it is in no file")
      .help("take it out of `schema`, and change the column in a Transform")
      .raise();
}

/// Columns may swap their names, so each is checked against the names that all will have.
void check_new_name(const Binder& binder, const ColumnSpec& column, const Write& write) {
  if (std::ranges::contains(write.partition_keys, column.source_name, &Field::name) ||
      std::ranges::count(write.request.names, column.source_name) > 1) {
    Diagnostic::error("E364", formatted("`{}` would write two columns named `{}`", binder.name(),
                                        printable(column.source_name)))
        .at(column.name.span)
        .help("change this column's `source_name`, which is its name in the file")
        .raise();
  }
}

/// Gives the columns their `source_name`. Returns the entry of each, or null.
std::vector<const ColumnSpec*> rename(const Binder& binder, const SinkSpec& spec, Write& write) {
  WriteRequest& request = write.request;
  for (Name* name : request.options.format->column_names(request.options)) {
    if (const ColumnSpec* column = entry_for(spec, name->text)) name->text = column->name_in_file();
  }
  std::vector<const ColumnSpec*> entries;
  for (std::string& name : request.names) {
    if (const ColumnSpec* column = entries.emplace_back(entry_for(spec, name)))
      name = column->name_in_file();
  }
  for (const ColumnSpec* column : entries) {
    if (column == nullptr || column->name_in_file() == column->name.text) continue;
    check_new_name(binder, *column, write);
    const std::string& name = column->source_name;
    if (!write.extras || std::ranges::contains(request.skipped_extras, name)) continue;
    request.skipped_extras.push_back(name);
    write.new_names.push_back({name, column->name.span});
  }
  return entries;
}

}  // namespace

void apply_sink_schema(const Binder& binder, const SinkSpec& spec, Write& write) {
  WriteRequest& request = write.request;
  for (const Field& key : write.partition_keys) {
    if (const ColumnSpec* column = entry_for(spec, key.name))
      check_partition_key(binder, *column, key);
  }
  for (std::size_t i = 0; i < request.names.size(); ++i) {
    const ColumnSpec* const column = entry_for(spec, request.names[i]);
    if (column == nullptr) continue;
    Type& type = request.types[i];
    check_entry(binder, *column, type.kind);
    if (!needs_each_value(*column, type, request.options.format->has_schema)) {
      if (has_scale(*column)) write.sources[i].scale = column->type.scale;
      continue;
    }
    write.sources[i].declared = *column;
    if (type.kind != written_kind(*column)) {
      type = {written_kind(*column), true};
      // What is converted has a last digit.
      if (type.kind == Kind::Decimal) type.precision = Decimal::kMaxDigits;
    } else if (column->default_text) {
      type = with_room_for_default(type);
    }
    if (type.kind == Kind::Decimal && has_scale(*column) && type.scale != column->type.scale)
      type = {Kind::Decimal, type.nullable, column->type.scale};
    if (narrows(*column, type) && column->date_formats.empty())
      type = column->column_type().with_nulls(type.nullable);
  }
}

void name_written_columns(const Binder& binder, const SinkSpec& spec,
                          std::span<const Read* const> reads, Write& write) {
  const std::vector<const ColumnSpec*> entries = rename(binder, spec, write);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const ColumnSpec* const column = entries[i];
    const std::string& name = write.request.names[i];
    if (write.request.options.format->has_fixed_fields)
      write.request.fields.push_back(column != nullptr ? column->field : std::nullopt);
    if (name.find_first_of(".\\") == std::string::npos) continue;
    if ((column != nullptr && column->literal_name) || is_literal_name(reads, name)) {
      write.request.literal_names.push_back(name);
    }
  }
}

bool is_literal_name(std::span<const Read* const> reads, std::string_view name) {
  bool has_literal_stem = false;
  for (const Read* read : reads) {
    for (const ColumnSpec& column : read->options.columns) {
      const std::string& stem = column.name.text;
      if (stem == name) return column.literal_name;
      has_literal_stem |=
          column.literal_name && name.starts_with(stem) && !name.substr(stem.size()).contains('.');
    }
  }
  return has_literal_stem;
}

}  // namespace headrace
