// A Source's `config`.

#include <algorithm>

#include "dialect/readers.h"
#include "dialect/values.h"
#include "format/encoding.h"
#include "storage/file_system.h"

namespace headrace::dialect {
namespace {

std::string read_encoding(const Yaml& value) {
  if (!value) return {};
  if (is_known_encoding(value.text)) return value.text;
  Diagnostic::error("E521", formatted("the encoding `{}` is not known", printable(value.text)))
      .at(value.span)
      .help("use a name that iconv knows, such as `windows-1252`, `utf-16le` or `shift_jis`")
      .raise();
}

void read_separators(const Yaml& options, ReadOptions& read) {
  const Yaml& decimal = options["decimal_separator"];
  const Yaml& thousands = options["thousands_separator"];
  if (decimal) read.decimal_separator = decimal.text.front();
  if (!thousands) return;
  read.thousands_separator = thousands.text;
  if (thousands.text.empty() ||
      thousands.text.find_first_of("0123456789+-eE") != std::string::npos) {
    Diagnostic::error("E443",
                      "`thousands_separator` must be a mark that is no other part of a number")
        .at(thousands.span)
        .help(R"(for example ",", ".", "'" or " ")")
        .raise();
  }
  if (thousands.text.contains(read.point())) {
    Diagnostic::error("E444", "the thousands separator and the decimal separator must differ")
        .at(thousands.span)
        .help(R"(for numbers such as 1.234,5, set `decimal_separator: ","` as well)")
        .raise();
  }
}

void read_quoting(const Yaml& options, ReadOptions& read) {
  read.quote = options["quote_char"].text == "none"
                   ? kNoQuote
                   : read_character(options, "quote_char").value_or(read.quote);
  read.escape = read_character(options, "escape_char");
  // A quote always escapes a quote.
  if (read.escape == read.quote) read.escape.reset();
  if (read.escape == read.delimiter.value_or(read.usual_delimiter)) {
    Diagnostic::error("E505", "the delimiter and the escape character must differ")
        .at(options["escape_char"].span)
        .raise();
  }
}

void refuse_null_values_outside_csv(const ReadOptions& read) {
  for (const ColumnSpec& column : read.columns) {
    if (!column.null_values || read.format == Format::Csv) continue;
    Diagnostic::error("E504", formatted("`{}` has `null_values`, which are only for a CSV file",
                                        printable(column.name.text)))
        .at(column.name.span)
        .help("remove them, and turn such values into null in a Transform")
        .raise();
  }
}

void read_csv_options(const Yaml& options, bool tabs, ReadOptions& read) {
  refuse_for_format(options, {"format", "record_path", "max_index_bytes"}, Format::Csv);
  read.delimiter = read_character(options, "delimiter");
  if (tabs) read.usual_delimiter = '\t';
  read_quoting(options, read);
  read.pads_short_rows = options["short_rows"].text == "pad";
  read.has_header = read_flag(options["has_header"], true);
  read.encoding = read_encoding(options["encoding"]);
  read.skip_rows = read_count(options["skip_rows"]);
  read.comment = read_text_or(options["comment"], "");
  read.null_values = read_texts(options["null_values"]);
  read_separators(options, read);
  if (read.comment.find_first_of(std::string{read.quote, '\r', '\n'}) != std::string::npos) {
    Diagnostic::error("E443", "`comment` cannot hold the quote character or a line end")
        .at(options["comment"].span)
        .raise();
  }
  if (read.quote != kNoQuote && read.quote == read.delimiter.value_or(read.usual_delimiter)) {
    Diagnostic::error("E444", "the delimiter and the quote character must differ")
        .at(options[options["quote_char"] ? "quote_char" : "delimiter"].span)
        .raise();
  }
}

std::vector<std::string> read_dotted_path(const Name& path, std::string_view code) {
  std::vector<std::string> keys(1);
  for (const char letter : path.text) {
    if (letter == '.') {
      keys.emplace_back();
    } else {
      keys.back() += letter;
    }
  }
  const bool anchored = path.text.starts_with("$.") || path.text.starts_with('/');
  if (!anchored && std::ranges::none_of(keys, &std::string::empty)) return keys;
  Diagnostic::error(code, formatted("`{}` is not a path of keys", printable(path.text)))
      .at(path.span)
      .help("join the keys with single dots, with no `$.` or `/` in front: `data.rows`")
      .raise();
}

void read_json_options(const Yaml& options, ReadOptions& read) {
  using enum JsonShape;
  refuse_for_format(options,
                    {"delimiter", "quote_char", "has_header", "skip_rows", "comment", "null_values",
                     "decimal_separator", "thousands_separator"},
                    Format::Json);
  refuse_for_format(options, {"escape_char", "short_rows"}, Format::Json);
  read.encoding = read_encoding(options["encoding"]);
  if (const Yaml& shape = options["format"]) {
    read.json_shape =
        read_word<JsonShape>(shape, {{"array", Array}, {"ndjson", Lines}, {"object", Object}});
  }
  if (const Yaml& path = options["record_path"]) {
    read.record_path = read_dotted_path(path.name(), "E363");
    read.json_shape = Object;
  }
  read.takes_last_of_repeated_keys = options["repeated_keys"].text == "last";
  read.replaces_lone_surrogates = options["lone_surrogates"].text == "replace";
}

[[noreturn]] void raise_bad_split(const Name& field, std::string_view fault, std::string help) {
  Diagnostic::error("E358", formatted("`{}` {}", printable(field.text), fault))
      .at(field.span)
      .help(std::move(help))
      .raise();
}

const ColumnSpec* column_reading(const ReadOptions& read, const Name& field) {
  const auto found = std::ranges::find(read.columns, field.text, &ColumnSpec::name_in_file);
  return found == read.columns.end() ? nullptr : &*found;
}

void check_split_values(const SplitValues& split, const ReadOptions& read) {
  const ColumnSpec* column = column_reading(read, split.field);
  if (column == nullptr || !column->multiple) {
    raise_bad_split(split.field, "is in `split_values`, but no `multiple` column reads it",
                    "declare the column `multiple: true`, and name it here as the file does");
  }
  if (split.delimiter.empty()) {
    raise_bad_split(split.field, "is split at an empty `delimiter`", "leave it out to use `;`");
  }
  if (split.json && !split.escape.empty()) {
    raise_bad_split(split.field, "has both `json` and `escape`", "keep one of them");
  }
  if (split.escape.size() > 1 || split.escape == split.delimiter) {
    raise_bad_split(split.field, "has an `escape` that cannot be used",
                    "use one ASCII character that is not the delimiter");
  }
}

void read_split_values(const Yaml& list, ReadOptions& read) {
  check_distinct(read_names(list), "split_values", "E358");
  for (const Yaml& item : list.items) {
    read.split_values.push_back({field_of(item).name(), read_text_or(item["delimiter"], ";"),
                                 read_text_or(item["escape"], ""), read_flag(item["json"], false)});
    check_split_values(read.split_values.back(), read);
  }
}

/// Against the schema and the entries before it.
void check_split_to_rows(const SplitToRows& split, const ReadOptions& read) {
  read_dotted_path(split.field, "E358");
  if (const ColumnSpec* column = column_reading(read, split.field); column && column->multiple) {
    raise_bad_split(split.field, "is in `split_to_rows`, and also a `multiple` column",
                    "choose one row for each element, or one array");
  }
  for (const SplitToRows& earlier : read.split_to_rows) {
    if (earlier.extract && split.field.text.starts_with(earlier.field.text + '.')) {
      raise_bad_split(split.field, "lies inside a field whose keys `mode: extract` has lifted",
                      formatted("give `{}` `mode: split`", printable(earlier.field.text)));
    }
  }
}

void read_split_to_rows(const Yaml& list, ReadOptions& read) {
  check_distinct(read_names(list), "split_to_rows", "E358");
  std::vector<Name> positions;
  for (const Yaml& item : list.items) {
    const Yaml& position = item["position_column"];
    if (position) positions.push_back(position.name());
    const SplitToRows split{field_of(item).name(), read_flag(item["keep_empty"], true),
                            item["mode"].text != "split", read_text_or(position, "")};
    check_split_to_rows(split, read);
    read.split_to_rows.push_back(split);
  }
  check_distinct(positions, "position_column", "E358");
}

void check_cells_are_split(const ReadOptions& read) {
  for (const ColumnSpec& column : read.columns) {
    const auto splits = [&](const SplitValues& s) { return s.field.text == column.name_in_file(); };
    if (!column.multiple || std::ranges::any_of(read.split_values, splits)) continue;
    Diagnostic::error("E361", formatted("`{}` is `multiple`, but a CSV cell holds one text",
                                        printable(column.name.text)))
        .at(column.name.span)
        .help(formatted("add `split_values: [{}]` to split it at `;`",
                        printable(column.name_in_file())))
        .raise();
  }
}

ReadOptions read_reading(const Yaml& config, const FormatChoice& choice, const Context& context) {
  using enum OnUnmapped;
  ReadOptions read{.format = choice.format,
                   .columns = read_schema(config["schema"], context),
                   .on_unmapped = read_word<OnUnmapped>(
                       config["on_unmapped"]["mode"],
                       {{"auto_widen", Carry}, {"drop", Drop}, {"reject", Reject}})};
  refuse_null_values_outside_csv(read);
  if (is_typed(read.format)) {
    refuse_for_format(config, {"options"}, read.format);
    refuse_for_format(config, {"split_values", "split_to_rows"}, read.format, "E358");
    return read;
  }
  if (!config["schema"]) {
    Diagnostic::error("E442", "a Source's `config` needs `schema`")
        .at(config.span)
        .note("only Parquet and Arrow files say what their columns are")
        .help("`headrace init FILE` finds the schema of a file")
        .raise();
  }
  read_split_values(config["split_values"], read);
  if (read.format == Format::Csv) {
    refuse_for_format(config, {"split_to_rows"}, Format::Csv, "E358");
    refuse_for_format(config["options"], {"repeated_keys", "lone_surrogates"}, Format::Csv, "E541");
    read_csv_options(config["options"], choice.tabs, read);
    check_cells_are_split(read);
  } else {
    if (choice.json_lines) read.json_shape = JsonShape::Lines;
    read_json_options(config["options"], read);
    read_split_to_rows(config["split_to_rows"], read);
  }
  return read;
}

bool names_folder(const FileSelection& files, const Context& context) {
  if (files.matcher != FileSelection::Matcher::Path) return false;
  const std::string& path = files.patterns.front().text;
  return is_folder(path_in(context.base_dir, path), Access::Data, files.patterns.front().span) ||
         path.ends_with('/');
}

/// Selects the data files at any depth. Returns a name that may show their format.
Name select_folder(FileSelection& files, const Context& context) {
  Name shown = files.patterns.front();
  std::string folder;
  for (const char letter : shown.text) {
    if (std::string_view("*?[\\").contains(letter)) folder += '\\';
    folder += letter;
  }
  files.matcher = FileSelection::Matcher::Glob;
  files.patterns.front().text = path_in(folder, "**/*");
  files.is_folder = true;
  const std::vector<InputFile> found = select_files(files, context.base_dir).files;
  if (!found.empty() && !extension_of(found.front().name).empty()) shown.text = found.front().name;
  return shown;
}

/// Unasked, keys come from the folders below a `path`, or that a typed format's `glob` leaves open.
std::optional<std::string> read_partition_root(const Yaml& config, bool is_folder, Format format) {
  if (const Yaml& flag = config["partitioned"]) {
    return read_flag(flag, false) ? std::optional<std::string>("") : std::nullopt;
  }
  if (is_folder) return config["path"].text;
  if (!config["glob"] || !is_typed(format)) return std::nullopt;
  const std::string& glob = config["glob"].text;
  return std::string(folder_of(std::string_view(glob).substr(0, glob.find_first_of("*?["))));
}

void check_keeps_nulls(const Yaml& sort_order) {
  for (const Yaml& item : sort_order.items) {
    if (item["null_order"].text != "drop") continue;
    Diagnostic::error("E443", "a Source's `sort_order` cannot have `null_order: drop`")
        .at(item["null_order"].span, "declaring an order never removes rows")
        .help("use `first` or `last`, and remove the rows with a `filter`")
        .raise();
  }
}

/// A program attaches its rows, so nothing may be said of files.
SourceSpec read_table(const Yaml& config, const Context& context) {
  for (const std::string_view key :
       {"path", "paths", "glob", "regex", "exclude", "modified_after", "modified_before",
        "min_size", "max_size", "files", "partitioned"}) {
    if (!config[key]) continue;
    Diagnostic::error("E444", formatted("`{}` has no meaning for a Source of `type: memory`", key))
        .at(config.find(key)->key.span)
        .help("remove it, or change the `type`")
        .raise();
  }
  return {.in_memory = true, .read = read_reading(config, {.format = Format::Arrow}, context)};
}

SourceSpec read_files(const Yaml& config, const Name& node, const Context& context) {
  FileSelection files = read_file_selection(config, node, context.now);
  const bool is_folder = names_folder(files, context);
  const Name shown = is_folder ? select_folder(files, context) : files.patterns.front();
  const ReadOptions read = read_reading(config, read_format(config, shown), context);
  return {.files = files,
          .read = read,
          .partition_root = read_partition_root(config, is_folder, read.format)};
}

}  // namespace

SourceSpec read_source(const Yaml& config, const Name& node, const Context& context) {
  check_keeps_nulls(config["sort_order"]);
  SourceSpec source = config["type"].text == "memory" ? read_table(config, context)
                                                      : read_files(config, node, context);
  source.sort_order = read_sort_fields(config["sort_order"]);
  source.repair_unsorted = config["on_unsorted"].text != "error";
  source.min_rows = read_count(config["min_rows"]).value_or(0);
  source.correlation_key = read_names(config["correlation_key"]);
  source.rejects_whole_file = config["dlq_granularity"].text == "document";
  return source;
}

}  // namespace headrace::dialect
