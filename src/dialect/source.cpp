// A Source's `config`.

#include <algorithm>

#include "dialect/readers.h"
#include "storage/file_system.h"

namespace headrace::dialect {
namespace {

void check_null_values(std::span<const ColumnSpec> columns, const FileFormat& format) {
  for (const ColumnSpec& column : columns) {
    if (!column.null_values || format.has_untyped_cells) continue;
    Diagnostic::error("E504", formatted("`{}` has `null_values`, which are only for a {} file",
                                        printable(column.name.text),
                                        format_titles(&FileFormat::has_untyped_cells, "or")))
        .at(column.name.span)
        .help("remove them, and turn such values into null in a Transform")
        .raise();
  }
}

ReadOptions read_reading(const Yaml& config, const FormatChoice& choice, const Context& context) {
  using enum OnUnmapped;
  std::vector<ColumnSpec> columns = read_schema(config["schema"], context);
  check_null_values(columns, *choice.format);
  if (!config["schema"] && !choice.format->has_schema) {
    Diagnostic::error("E442", "a Source's `config` needs `schema`")
        .at(config.span)
        .note(formatted("only {} files say what their columns are",
                        format_titles(&FileFormat::has_schema)))
        .help("`headrace init FILE` finds the schema of a file")
        .raise();
  }
  ReadOptions read = read_source_options(config, choice, std::move(columns));
  read.on_unmapped = read_word<OnUnmapped>(
      config["on_unmapped"]["mode"], {{"auto_widen", Carry}, {"drop", Drop}, {"reject", Reject}});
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
  files.matcher = FileSelection::Matcher::Glob;
  files.patterns.front().text = path_in(with_backslashes(shown.text, "*?[\\"), "**/*");
  files.is_folder = true;
  const std::vector<InputFile> found = select_files(files, context.base_dir).files;
  if (!found.empty() && !extension_of(found.front().name).empty()) shown.text = found.front().name;
  return shown;
}

/// Unasked, keys come from the folders below a `path`, or that a `glob` leaves open for a
/// format that has a schema.
std::optional<std::string> read_partition_root(const Yaml& config, bool is_folder,
                                               const FileFormat& format) {
  if (const Yaml& flag = config["partitioned"]) {
    return read_flag(flag, false) ? std::optional<std::string>("") : std::nullopt;
  }
  if (is_folder) return config["path"].text;
  if (!config["glob"] || !format.has_schema) return std::nullopt;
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
    refuse_key(config, key, "has no meaning for a Source of `type: memory`",
               "remove it, or change the `type`");
  }
  return {.in_memory = true, .read = read_reading(config, {&table_format()}, context)};
}

SourceSpec read_files(const Yaml& config, const Name& node, const Context& context) {
  FileSelection files = read_file_selection(config, node, context.now);
  const bool is_folder = names_folder(files, context);
  const Name shown = is_folder ? select_folder(files, context) : files.patterns.front();
  const ReadOptions read = read_reading(config, read_format(config, shown), context);
  return {.files = files,
          .read = read,
          .partition_root = read_partition_root(config, is_folder, *read.format)};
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
