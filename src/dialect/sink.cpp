// A Sink's `config`.
#include "dialect/readers.h"
#include "dialect/values.h"

namespace headrace::dialect {
namespace {

[[noreturn]] void raise_bad_mapping(const Span& span, std::string message, std::string help) {
  Diagnostic::error("E364", std::move(message)).at(span).help(std::move(help)).raise();
}

SinkSpec::Mapping read_mapping_item(const Yaml& item) {
  if (item.is_scalar()) return {item.name(), item.name()};
  if (item.entries.size() != 1) {
    raise_bad_mapping(item.span, "an item of `mapping` must name one column",
                      "start each `new_name: name` with its own `- `");
  }
  return {item.entries[0].key, item.entries[0].value.name()};
}

std::vector<SinkSpec::Mapping> read_mapping(const Yaml& list) {
  if (!list) return {};
  if (!list.entries.empty()) {
    raise_bad_mapping(list.span, "`mapping` must be a list, but is a map",
                      "write one `- new_name: name` for each column, the output's name first");
  }
  if (list.items.empty()) {
    raise_bad_mapping(list.span, "`mapping` is empty", "remove it to write every column");
  }
  std::vector<SinkSpec::Mapping> mapping;
  mapping.reserve(list.items.size());
  for (const Yaml& item : list.items) mapping.push_back(read_mapping_item(item));
  return mapping;
}

std::vector<JoinValues> read_join_values(const Yaml& list) {
  using OnConflict = JoinValues::OnConflict;
  std::vector<JoinValues> joins;
  joins.reserve(list.items.size());
  for (const Yaml& item : list.items) {
    joins.emplace_back(
        field_of(item).name(), read_text_or(item["delimiter"], ";"),
        read_word<OnConflict>(item["on_conflict"], {{"error", OnConflict::Error},
                                                    {"escape", OnConflict::Escape},
                                                    {"encode_json", OnConflict::EncodeJson}}),
        read_text_or(item["escape"], "\\"));
  }
  return joins;
}

WriteOptions read_typed_writing(const Yaml& config, Format format) {
  const Yaml& options = config["options"];
  refuse_for_format(options, {"delimiter", "format", "pretty", "non_finite"}, format);
  refuse_for_format(config, {"escape_formulas", "include_header", "preserve_nulls"}, format);
  refuse_for_format(config, {"join_values"}, format, "E362");
  const Yaml& written = options["compression"];
  std::string codec = read_text_or(written, format == Format::Parquet ? "zstd" : "none");
  if (format == Format::Arrow && (codec == "snappy" || codec == "gzip")) {
    Diagnostic::error("E444", formatted("an Arrow file cannot be compressed with {}", codec))
        .at(written.span)
        .help("use `zstd` or `lz4`")
        .raise();
  }
  if (codec == "none") codec.clear();
  if (codec == "lz4" && format == Format::Parquet) codec = "lz4_raw";
  return {.format = format, .codec = std::move(codec)};
}

WriteOptions read_writing(const Yaml& config) {
  const FormatChoice choice = read_format(config, config["path"].name());
  if (is_typed(choice.format)) return read_typed_writing(config, choice.format);
  const Yaml& options = config["options"];
  refuse_for_format(options, {"compression"}, choice.format);
  if (choice.format == Format::Csv) {
    refuse_for_format(options, {"format", "pretty", "non_finite"}, Format::Csv);
  } else {
    refuse_for_format(options, {"delimiter"}, Format::Json);
    refuse_for_format(config, {"escape_formulas"}, Format::Json);
  }
  WriteOptions write{.format = choice.format};
  write.delimiter = read_character(options, "delimiter").value_or(choice.tabs ? '\t' : ',');
  write.include_header = read_flag(config["include_header"], true);
  write.join_values = read_join_values(config["join_values"]);
  write.escape_formulas = read_flag(config["escape_formulas"], false);
  write.json_lines = options["format"] ? options["format"].text == "ndjson" : choice.json_lines;
  write.pretty = read_flag(options["pretty"], false);
  write.preserve_nulls = read_flag(config["preserve_nulls"], false);
  write.non_finite = read_word<NonFinite>(
      options["non_finite"],
      {{"error", NonFinite::Error}, {"as_null", NonFinite::Null}, {"keep", NonFinite::Keep}});
  return write;
}

std::optional<SplitSettings> read_split(const Yaml& split) {
  using Oversize = SplitSettings::Oversize;
  if (!split) return {};
  SplitSettings settings{
      .max_records = read_count(split["max_records"]),
      .max_bytes = read_byte_size(split["max_bytes"]),
      .group_key = read_name(split["group_key"]),
      .repeat_header = read_flag(split["repeat_header"], true),
      .oversize_group = read_word<Oversize>(
          split["oversize_group"],
          {{"warn", Oversize::Warn}, {"error", Oversize::Error}, {"allow", Oversize::Allow}})};
  if (const Yaml& naming = split["naming"]) settings.naming = naming.name();
  check_path(settings.naming);
  return settings;
}

IfExists read_if_exists(const Yaml& config) {
  const Yaml& word = config["if_exists"];
  if (!word && config["partition_by"]) return IfExists::ErrorUnlessSame;
  if (word.text == "replace_all" && !config["partition_by"] && !config["split"]) {
    Diagnostic::error("E571",
                      "`if_exists: replace_all` is for a Sink with `partition_by` or `split`")
        .at(word.span)
        .help("to replace a file, use `overwrite`")
        .raise();
  }
  return read_word<IfExists>(word, {{"overwrite", IfExists::Overwrite},
                                    {"error", IfExists::Error},
                                    {"unique_suffix", IfExists::UniqueSuffix},
                                    {"replace_all", IfExists::ReplaceAll}});
}

}  // namespace

SinkSpec read_sink(const Yaml& config, const Context& context) {
  const Yaml& path = config["path"];
  if (path.text.empty()) Diagnostic::error("E443", "`path` is empty").at(path.span).raise();
  check_path(path.name());
  const WriteOptions write = read_writing(config);
  return {.path = path.name(),
          .write = write,
          .include_unmapped = read_flag(config["include_unmapped"], true),
          .include_correlation_keys = read_flag(config["include_correlation_keys"], false),
          .mapping = read_mapping(config["mapping"]),
          .exclude = read_names(config["exclude"]),
          .schema = without_reading_keys(read_schema(config["schema"], context, write.format)),
          .sort_order = read_sort_fields(config["sort_order"]),
          .any_row_order = config["row_order"].text == "any",
          .if_exists = read_if_exists(config),
          .unique_suffix_width =
              static_cast<int>(read_count(config["unique_suffix_width"]).value_or(0)),
          .split = read_split(config["split"]),
          .partition_by = read_names(config["partition_by"])};
}

}  // namespace headrace::dialect
