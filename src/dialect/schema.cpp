// Schemas: the columns of a Source, a Sink or a port.
#include "column/type_spelling.h"
#include "column/zone.h"
#include "dialect/keys/table.h"
#include "dialect/readers.h"
#include "dialect/text.h"
#include "format/adaptation.h"
#include "format/option_member.h"

namespace headrace::dialect {
namespace {

Type read_type(const Yaml& type) {
  if (type.form == Yaml::Form::Map) return read_type(type["nullable"]).or_null();
  return *parse_type(type.text);
}

void check_applies(const Yaml& column, std::string_view key, bool applies, std::string_view to) {
  if (applies || !column[key]) return;
  Diagnostic::error("E444", formatted("`{}` is only for a column of type {}", key, to))
      .at(column.find(key)->key.span)
      .note("the type is declared here", column["type"].span)
      .raise();
}

void check_said_once(const Yaml& column, std::string_view key, bool is_in_type) {
  if (!is_in_type || !column[key]) return;
  Diagnostic::error("E444", formatted("the column's type already says what `{}` does", key))
      .at(column.find(key)->key.span)
      .note("the type is declared here", column["type"].span)
      .help("remove the key")
      .raise();
}

void read_digits(const Yaml& column, ColumnSpec& spec) {
  for (const std::string_view key : {"precision", "scale"}) {
    check_applies(column, key, spec.type.kind == Kind::Decimal, "`decimal`");
    check_said_once(column, key, spec.type.precision > 0);
  }
  if (spec.type.precision > 0) spec.precision = spec.type.precision;
  const auto precision = read_count(column["precision"]);
  const auto scale = read_count(column["scale"]);
  if (precision) spec.precision = static_cast<int>(*precision);
  if (scale) spec.type.scale = static_cast<std::int8_t>(*scale);
  if (precision && scale && *scale > *precision) {
    Diagnostic::error(
        "E444", formatted("a `scale` of {} does not fit a `precision` of {}", *scale, *precision))
        .at(column["scale"].span)
        .help("`precision` counts the digits on both sides of the point")
        .raise();
  }
}

void read_date_formats(const Yaml& column, const Context& context, ColumnSpec& spec) {
  const bool is_date = spec.type.kind == Kind::Date || spec.type.kind == Kind::DateTime;
  check_applies(column, "format", is_date, "`date` or `date_time`");
  if (const Yaml& format = column["format"]) {
    spec.date_formats.emplace_back(format.text);
  } else if (is_date && !context.date_formats.empty()) {
    for (const std::string& text : context.date_formats) spec.date_formats.emplace_back(text);
    spec.date_formats.emplace_back();  // Stands for the default spellings.
  }
}

void read_timestamp(const Yaml& column, ColumnSpec& spec) {
  for (const std::string_view key : {"unit", "utc", "zone"}) {
    check_applies(column, key, spec.type.kind == Kind::DateTime, "`date_time`");
    check_said_once(
        column, key,
        key == "unit" ? spec.type.unit != TimeUnit::Unknown : spec.type.zone != Zone::None);
  }
  if (read_flag(column["utc"], false)) spec.type.zone = Zone::Utc;
  if (spec.type.unit == TimeUnit::Unknown && (column["unit"] || column["utc"]))
    spec.type.unit = parse_type(formatted("time({})", read_text_or(column["unit"], "us")))->unit;
}

void read_zone(const Yaml& column, ColumnSpec& spec) {
  const Yaml& name = column["zone"];
  if (!name) return;
  if (column["utc"]) {
    Diagnostic::error("E444", "a column cannot have both `zone` and `utc`")
        .at(column.find("utc")->key.span)
        .help("remove `utc`")
        .raise();
  }
  const std::optional<Zone> zone = zone_named(name.text);
  if (!zone) {
    Diagnostic::error("E443", formatted("there is no time zone `{}`", printable(name.text)))
        .at(name.span)
        .help("write a name such as `UTC` or `America/Chicago`, or an offset such as `+05:30`")
        .raise();
  }
  spec.type.zone = *zone;
}

void read_missing_values(const Yaml& column, ColumnSpec& spec) {
  spec.optional = read_flag(column["optional"], false);
  if (const Yaml& values = column["null_values"]) spec.null_values = read_texts(values);
  const bool has_nulls = spec.optional || (spec.null_values && !spec.null_values->empty());
  if (!has_nulls || may_be_missing(spec)) return;
  const std::string_view key = spec.optional ? "optional" : "null_values";
  Diagnostic::error("E504",
                    formatted("`{}` has `{}`, but cannot be null", printable(spec.name.text), key))
      .at(column.find(key)->key.span)
      .help(spec.required ? "remove `required`" : "make its type nullable, or give it a `default`")
      .raise();
}

ColumnSpec read_column(const Yaml& column, const Context& context) {
  ColumnSpec spec{.name = column["name"].name(),
                  .type = read_type(column["type"]),
                  .source_name = read_text_or(column["source_name"], ""),
                  .inferred = read_flag(column["inferred"], false),
                  .multiple = read_flag(column["multiple"], false),
                  .required = read_flag(column["required"], false),
                  .allowed = read_texts(column["enum"])};
  if (!read_flag(column["coerce"], true)) {
    Diagnostic::error("E604", "`coerce: false` is not supported: a value is read as its `type`")
        .at(column["coerce"].span)
        .help(
            "remove the key, and declare `type: string` or `type: any` to keep values as they are")
        .raise();
  }
  if (const Yaml& fallback = column["default"]) spec.default_text = fallback.text;
  read_missing_values(column, spec);
  spec.literal_name = read_flag(column["literal_name"], false);
  read_digits(column, spec);
  read_timestamp(column, spec);
  read_zone(column, spec);
  read_date_formats(column, context, spec);
  return spec;
}

constexpr std::string_view kFieldKeys[] = {"start", "width", "end",       "justify",
                                           "pad",   "trim",  "truncation"};

/// `next` is where the field before it ends.
std::optional<FixedField> read_field(const Yaml& column, Kind kind, std::size_t& next) {
  using Truncation = FixedField::Truncation;
  if (std::ranges::none_of(kFieldKeys,
                           [&](std::string_view key) { return static_cast<bool>(column[key]); }))
    return std::nullopt;
  const auto refuse = [&](std::string_view fault) {
    Diagnostic::error("E663", formatted("`{}` {}", printable(column["name"].text), fault))
        .at(column["name"].span)
        .raise();
  };
  const std::size_t start = read_count(column["start"]).value_or(next);
  const std::optional<std::uint64_t> width = read_count(column["width"]);
  next = read_count(column["end"]).value_or(start + width.value_or(0));
  if (next <= start) refuse("needs a `width`, or an `end` after its `start`");
  if (width && start + *width != next) refuse("has a `width` and an `end` that disagree");
  if (next > kMaxRecordLength)
    refuse(formatted("ends past {}, the limit for a record", kMaxRecordLength));
  const FixedField field{
      .start = start,
      .width = next - start,
      .is_right_justified =
          column["justify"] ? column["justify"].text == "right" : is_numeric(kind),
      .pad =
          column["pad"] && !column["pad"].text.empty() ? read_character(*column.find("pad")) : ' ',
      .trims = read_flag(column["trim"], true),
      .truncation = read_word<Truncation>(column["truncation"], {{"error", Truncation::Error},
                                                                 {"warn", Truncation::Warn},
                                                                 {"silent", Truncation::Silent}})};
  const bool pads_with_digit = field.pad >= '0' && field.pad <= '9';
  if (is_numeric(kind) && pads_with_digit && (field.pad != '0' || !field.is_right_justified))
    refuse("has a `pad` that could not be told from its digits");
  return field;
}

void fit_to_sink(const Yaml& column, const FileFormat& format, ColumnSpec& spec) {
  const auto refuse = [&](std::string_view key) { refuse_for_format(column, key, format, "E541"); };
  if (format.has_schema) {
    refuse("format");
  } else {
    refuse("unit");
    refuse("utc");
  }
  if (!format.has_keyed_rows) refuse("literal_name");
  // The pipeline's `date_formats` are for reading.
  if (!column["format"]) spec.date_formats.clear();
}

Yaml read_schema_file(const Yaml& reference, const Context& context) {
  if (reference.text == "generated") {
    Diagnostic::error("E159", "`schema: generated` is not supported: it is only for EDI")
        .at(reference.span)
        .raise();
  }
  const auto path = find_named_file(reference, context);
  if (!path) {
    Diagnostic::error("E157", formatted("there is no schema file `{}`", printable(reference.text)))
        .at(reference.span)
        .help("its path starts at the folder of the file that names it")
        .raise();
  }
  if (context.files_read != nullptr) context.files_read->push_back(*path);
  try {
    Yaml columns = parse_yaml(read_text(*path));
    check_shape(columns, kColumns, {*path});
    return columns;
  } catch (const Error& error) {
    Diagnostic fault = error.diagnostic();
    if (is_general_code(fault.code)) fault.code = "E157";
    fault.note("the schema file is named here", reference.span).exits(ExitCode::Invalid).raise();
  }
}

}  // namespace

std::vector<ColumnSpec> without_reading_keys(std::vector<ColumnSpec> columns) {
  for (const ColumnSpec& column : columns) {
    if (!column.optional && !column.null_values && !column.inferred) continue;
    const char* const key = column.optional   ? "optional"
                            : column.inferred ? "inferred"
                                              : "null_values";
    Diagnostic::error("E541", formatted("`{}` of `{}` is only for a Source's `schema`", key,
                                        printable(column.name.text)))
        .at(column.name.span)
        .help("remove the key")
        .raise();
  }
  return columns;
}

std::vector<ColumnSpec> read_schema(const Yaml& schema, const Context& context,
                                    const FileFormat* written) {
  if (schema.is_scalar()) return read_schema(read_schema_file(schema, context), context, written);
  constexpr std::size_t kMaxColumns = 20'000;
  if (schema.items.size() > kMaxColumns) {
    Diagnostic::error("E446", formatted("this schema has more than {}, the limit",
                                        counted(kMaxColumns, "column")))
        .at(schema.items[kMaxColumns].span)
        .help("declare only the columns that the pipeline reads: the others are carried through")
        .raise();
  }
  std::vector<ColumnSpec> columns;
  std::vector<Name> names;
  for (std::size_t next = 0; const Yaml& column : schema.items) {
    columns.push_back(read_column(column, context));
    columns.back().field = read_field(column, columns.back().type.kind, next);
    if (written != nullptr) fit_to_sink(column, *written, columns.back());
    names.push_back(columns.back().name);
  }
  check_distinct(names, "schema");
  return columns;
}

}  // namespace headrace::dialect
