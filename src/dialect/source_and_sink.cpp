// The `config` of a Source or a Sink: its format, the keys that belong to that, and its own keys.
#include <algorithm>
#include <cctype>
#include <ranges>

#include "base/address.h"
#include "base/paths.h"
#include "dialect/readers.h"
#include "format/zip_members.h"
#include "storage/file_system.h"
#include "storage/stores.h"

namespace headrace::dialect {
namespace {

/// Refuses the keys that only other formats have, and reads those of the chosen one.
template <class Options>
void read_format_keys(const Yaml& config, const FormatChoice& choice,
                      std::span<const OptionKey<Options>> FormatTraits::* table, Options& options) {
  const auto block_of = [&](const OptionKey<Options>& key) -> const Yaml& {
    return key.level == KeyLevel::Options ? config["options"] : config;
  };
  const auto own = choice.format->*table;
  for (const FileFormat* other : all_formats()) {
    for (const OptionKey<Options>& key : other->*table) {
      if (std::ranges::contains(own, key.name, &OptionKey<Options>::name)) continue;
      refuse_for_format(block_of(key), key.name, *choice.format, key.code);
    }
  }
  for (const OptionKey<Options>& key : own) {
    if (key.member.read == nullptr) continue;
    if (block_of(key)[key.name]) {
      key.member.read(*block_of(key).find(key.name), key.shape, options);
    } else if (key.name == choice.extension.key) {
      const Yaml implied{.form = Yaml::Form::Scalar, .text = std::string(choice.extension.value)};
      key.member.read({{std::string(key.name)}, implied}, key.shape, options);
    }
  }
}

void check_null_values(std::span<const ColumnSpec> columns, const FileFormat& format) {
  for (const ColumnSpec& column : columns) {
    if (!column.null_values || format.has_untyped_cells) continue;
    Diagnostic::error("E504", formatted("`{}` has `null_values`, which have no meaning for {}",
                                        printable(column.name.text), format.a_file))
        .at(column.name.span)
        .help("remove them, and turn such values into null in a Transform")
        .raise();
  }
}

std::vector<ColumnSpec> with_fitting_fields(std::vector<ColumnSpec> columns,
                                            const FileFormat& format) {
  for (const ColumnSpec& column : columns) {
    if (!column.field || format.has_fixed_fields) continue;
    Diagnostic::error("E444", formatted("`{}` has a `width`, which has no meaning for {}",
                                        printable(column.name.text), format.a_file))
        .at(column.name.span)
        .help("remove the keys of its field, or change the `type`")
        .raise();
  }
  return columns;
}

ReadOptions read_reading(const Yaml& config, const FormatChoice& choice, const Context& context) {
  using enum OnUnmapped;
  std::vector<ColumnSpec> columns =
      with_fitting_fields(read_schema(config["schema"], context), *choice.format);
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
  if (is_web_address(path)) return false;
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

/// A name that may show the format of the files in zip archives.
Name name_of_members(const FileSelection& files, Name archive, const Context& context) {
  if (files.member && format_shown(files.member->text, false)) return *files.member;
  const std::vector<InputFile> found = select_files(files, context.base_dir).files;
  archive.text = found.empty() ? stem_of(archive.text) : found.front().name;
  return archive;
}

/// Without `partitioned`, keys come from the folders below a `path`. For a format that has a
/// schema, they also come from the folders that the wildcards of a `glob` match.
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

bool is_database(const Yaml& config) { return config["type"].text == "database"; }

bool is_delta(const Yaml& config) { return config["type"].text == "delta"; }

/// Those that only the other types of table have.
void refuse_table_keys(const Yaml& config) {
  const auto refuse = [&](std::initializer_list<std::string_view> keys, std::string_view types) {
    for (const std::string_view key : keys)
      refuse_key(config, key, formatted("is only for {}", types),
                 "remove it, or change the `type`");
  };
  if (!is_database(config)) refuse({"uri", "driver", "table", "query"}, "`type: database`");
  if (is_delta(config)) return;
  refuse({"version", "delete_when", "on_duplicate", "sequence_by", "on_schema_change"},
         "`type: delta`");
  if (!is_database(config)) refuse({"mode", "key"}, "`type: database` and `type: delta`");
}

/// Refuses those keys, and all that any format has.
template <class Options>
void refuse_file_keys(const Yaml& config, std::vector<std::string_view> keys,
                      std::span<const OptionKey<Options>> FormatTraits::* table,
                      std::string_view node) {
  keys.emplace_back("options");
  for (const FileFormat* format : all_formats()) {
    for (const OptionKey<Options>& key : format->*table) {
      if (key.level == KeyLevel::Config) keys.push_back(key.name);
    }
  }
  for (const std::string_view key : keys) {
    refuse_key(config, key,
               formatted("has no meaning for a {} of `type: {}`", node, config["type"].text),
               "remove it, or change the `type`");
  }
}

/// A program or a database gives its rows, so nothing may be said of files.
SourceSpec read_table(const Yaml& config, const Context& context) {
  refuse_file_keys(config,
                   {"path", "paths", "glob", "regex", "exclude", "modified_after",
                    "modified_before", "min_size", "max_size", "files", "partitioned", "transport",
                    "new_files_only", "member", "max_expansion"},
                   &FormatTraits::source_keys, "Source");
  SourceSpec source{.in_memory = true, .read = read_reading(config, {&table_format()}, context)};
  if (is_database(config)) source.database = read_database_origin(config, context);
  return source;
}

/// Its log lists its files.
SourceSpec read_delta_table(const Yaml& config, const Name& node, const Context& context) {
  refuse_file_keys(
      config,
      {"paths", "glob", "regex", "exclude", "modified_after", "modified_before", "min_size",
       "max_size", "partitioned", "new_files_only", "member", "max_expansion"},
      &FormatTraits::source_keys, "Source");
  for (const std::string& key : config["files"].keys()) {
    if (key != "on_no_match")
      refuse_key(config["files"], key, "has no meaning for a Delta table", "remove it");
  }
  const FileSelection files = read_file_selection(config, node, context.now);
  return {.files = files,
          .read = read_reading(config, {&lake_format()}, context),
          .delta = DeltaOrigin{files.patterns.front(), read_count(config["version"])}};
}

SourceSpec read_files(const Yaml& config, const Name& node, const Context& context) {
  const RememberedListings remembering;
  FileSelection files = read_file_selection(config, node, context.now);
  const bool is_folder = names_folder(files, context);
  Name shown = is_folder ? select_folder(files, context) : files.patterns.front();
  if (!config["type"] && (files.member || is_zip_name(shown.text)))
    shown = name_of_members(files, shown, context);
  const ReadOptions read = read_reading(config, read_format(config, shown), context);
  return {.files = files,
          .read = read,
          .partition_root = read_partition_root(config, is_folder, *read.format),
          .new_files_only = read_new_files_only(config)};
}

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
  return std::ranges::to<std::vector>(std::views::transform(list.items, read_mapping_item));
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
  refuse_address(settings.naming.text, "`naming`", settings.naming.span);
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

/// The keys that say where a Sink writes.
SinkSpec read_destination(const Yaml& config, const Context& context) {
  refuse_table_keys(config);
  if (is_database(config)) {
    refuse_file_keys(config, {"path", "if_exists", "unique_suffix_width", "partition_by", "split"},
                     &FormatTraits::sink_keys, "Sink");
    const database::Target target = read_database_target(config, context);
    return {.path = {target.name(), target.table.written.span},
            .write = {table_format()},
            .database = target};
  }
  const Yaml& path = config["path"];
  if (!path) Diagnostic::error("E442", "a Sink's `config` needs `path`").at(config.span).raise();
  if (path.text.empty()) Diagnostic::error("E443", "`path` is empty").at(path.span).raise();
  check_output_path(path.name());
  if (is_delta(config)) {
    for (const std::string_view key : {"if_exists", "unique_suffix_width"})
      refuse_key(config, key, "has no meaning for a Delta table", "remove it, and set `mode`");
    SinkSpec sink{.path = path.name(),
                  .write = read_sink_options(config, {&lake_format()}),
                  .delta = read_delta_target(config)};
    if (config["delete_when"]) sink.delete_when = read_code(config["delete_when"]);
    return sink;
  }
  if (is_zip_name(path.text) && !config["partition_by"]) {
    Diagnostic::error("E443", "a Sink does not write zip archives")
        .at(path.span)
        .help("to compress the file, end its name in `.gz`, `.zst`, `.bz2` or `.xz`")
        .raise();
  }
  return {.path = path.name(),
          .write = read_sink_options(config, read_format(config, path.name()))};
}

}  // namespace

std::optional<FormatChoice> format_shown(std::string name, bool is_regex) {
  if (name == "-") return FormatChoice{&default_format()};
  name = lower_case(is_web_address(name) ? name_of(name) : name);
  if (name.ends_with('/')) name.pop_back();
  if (is_regex && name.ends_with('$')) name.pop_back();
  if (is_regex) std::erase(name, '\\');
  name.resize(name.size() - compression_ending(name).size());
  for (const FileFormat* format : all_formats()) {
    for (const Extension& extension : format->extensions) {
      if (name.ends_with(extension.ending)) return FormatChoice{format, extension};
    }
  }
  return std::nullopt;
}

FormatChoice read_format(const Yaml& config, const Name& path) {
  const std::optional<FormatChoice> shown =
      format_shown(path.text, static_cast<bool>(config["regex"]));
  if (const Yaml& type = config["type"])
    return {format_named(type.text), {shown ? shown->extension.ending : ""}};
  if (shown) return *shown;
  std::vector<std::string> types;
  for (const FileFormat* format : all_formats())
    types.push_back(formatted("`type: {}`", format->name));
  types.emplace_back("`type: delta`");
  Diagnostic::error("E448", formatted("the name `{}` does not show a format", printable(path.text)))
      .at(path.span)
      .help(formatted("add {} beside it", listed(types, "or")))
      .raise();
}

ReadOptions read_source_options(const Yaml& config, const FormatChoice& choice,
                                std::vector<ColumnSpec> columns) {
  ReadOptions options{.format = *choice.format, .columns = std::move(columns)};
  if (choice.format->source_keys.empty()) refuse_for_format(config, "options", *choice.format);
  read_format_keys(config, choice, &FormatTraits::source_keys, options);
  choice.format->finish_source(config, choice.extension.ending, options);
  return options;
}

WriteOptions read_sink_options(const Yaml& config, const FormatChoice& choice) {
  WriteOptions options{*choice.format};
  read_format_keys(config, choice, &FormatTraits::sink_keys, options);
  choice.format->finish_sink(config, choice.extension.ending, options);
  return options;
}

void refuse_for_format(const Yaml& block, std::string_view key, const FileFormat& format,
                       std::string_view code) {
  refuse_key(block, key, formatted("has no meaning for {}", format.a_file),
             "remove it, or change the `type`", code);
}

SourceSpec read_source(const Yaml& config, const Name& node, const Context& context) {
  check_keeps_nulls(config["sort_order"]);
  refuse_table_keys(config);
  SourceSpec source = config["type"].text == "memory" || is_database(config)
                          ? read_table(config, context)
                      : is_delta(config) ? read_delta_table(config, node, context)
                                         : read_files(config, node, context);
  source.sort_order = read_sort_fields(config["sort_order"]);
  source.repair_unsorted = config["on_unsorted"].text != "error";
  source.min_rows = read_count(config["min_rows"]).value_or(0);
  source.correlation_key = read_names(config["correlation_key"]);
  source.rejects_whole_file = config["dlq_granularity"].text == "document";
  return source;
}

SinkSpec read_sink(const Yaml& config, const Context& context) {
  const SinkSpec destination = read_destination(config, context);
  const WriteOptions& write = destination.write;
  return {.path = destination.path,
          .write = write,
          .include_unmapped = read_flag(config["include_unmapped"], true),
          .include_correlation_keys = read_flag(config["include_correlation_keys"], false),
          .mapping = read_mapping(config["mapping"]),
          .exclude = read_names(config["exclude"]),
          .schema = with_fitting_fields(
              without_reading_keys(read_schema(config["schema"], context, &*write.format)),
              *write.format),
          .sort_order = read_sort_fields(config["sort_order"]),
          .any_row_order = config["row_order"].text == "any",
          .if_exists = read_if_exists(config),
          .unique_suffix_width =
              static_cast<int>(read_count(config["unique_suffix_width"]).value_or(0)),
          .split = read_split(config["split"]),
          .partition_by = read_names(config["partition_by"]),
          .database = destination.database,
          .delta = destination.delta,
          .delete_when = destination.delete_when};
}

}  // namespace headrace::dialect
