#include "dialect/inferred_schema.h"

#include <algorithm>
#include <ranges>

#include "base/strings.h"
#include "column/type_spelling.h"
#include "dialect/keys/table.h"
#include "format/infer/infer.h"
#include "storage/file_system.h"
#include "storage/stores.h"

namespace headrace::dialect {
namespace {

[[noreturn]] void raise_needs_schema(std::string message) {
  Diagnostic::error("E406", std::move(message)).help("declare the columns with `schema=`").raise();
}

std::vector<InputFile> files_to_sample(const FileSelection& wanted, const std::string& base_dir) {
  const SelectedFiles selected = select_files(wanted, base_dir);
  if (!selected.missing.empty() || selected.files.empty()) {
    const bool is_named = !selected.missing.empty();
    const Name& name = is_named ? selected.missing.front() : wanted.patterns.front();
    Diagnostic::error("E216", formatted("{} {}", is_named ? "there is no file" : "no file matches",
                                        printable(name.text, 1000)))
        .at(name.span)
        .note("with neither a file nor `schema=`, the columns are not known")
        .raise();
  }
  for (const InputFile& file : selected.files) {
    if (file.path != kStandardInput && !is_stream(file.path)) continue;
    raise_needs_schema(formatted("{} can be read only once, so its columns cannot be inferred",
                                 printable(file.name)));
  }
  std::vector<InputFile> files = selected.files;
  std::erase_if(files, [](const InputFile& file) { return file.size == 0; });
  return files.empty() ? selected.files : files;
}

/// The keys that say where a column is in the file, unless `entry` has them.
void add_naming_keys(const ColumnSpec& column, Yaml& entry) {
  if (!column.source_name.empty() && !entry["source_name"])
    put(entry, "source_name", yaml_of(Value(column.source_name), entry.span));
  if (column.literal_name && !entry["literal_name"])
    put(entry, "literal_name", yaml_of(Value(true), entry.span));
}

Yaml columns_found(const ReadOptions& given, const ReadOptions& found, const Span& place) {
  Yaml columns{.form = Yaml::Form::List, .span = place};
  for (const ColumnSpec& column : found.columns) {
    Yaml& entry = columns.items.emplace_back(Yaml{.span = place});
    const auto add = [&](std::string_view key, const Value& value) {
      put(entry, key, yaml_of(value, place));
    };
    add("name", Value(column.name.text));
    add("type", Value(spelling_of(column.type)));
    if (column.multiple) add("multiple", Value(true));
    if (column.inferred) add("inferred", Value(true));
    if (!column.date_formats.empty()) add("format", Value(column.date_formats.front().text()));
    add_naming_keys(column, entry);
    // A word that was inferred to be null among numbers is a value in a text column.
    if (column.type.kind == Kind::String && found.null_values != given.null_values)
      add("null_values", Value(std::ranges::to<Value::Array>(
                             given.null_values | std::views::transform([](const std::string& word) {
                               return Value(word);
                             }))));
  }
  return columns;
}

void override_columns(const Yaml& overrides, const ReadOptions& found, Yaml& columns) {
  std::vector<std::string> names;
  names.reserve(found.columns.size());
  for (const ColumnSpec& column : found.columns) names.push_back(column.name.text);
  for (const Yaml& entry : overrides.items) {
    const Yaml& name = entry["name"];
    const auto place =
        static_cast<std::size_t>(std::ranges::find(names, name.text) - names.begin());
    if (place == names.size()) {
      Diagnostic::error("E203", formatted("`schema_overrides` names `{}`, which the file lacks",
                                          printable(name.text)))
          .at(name.span)
          .suggest(name.text, names)
          .raise();
    }
    add_naming_keys(found.columns[place], columns.items[place] = entry);
  }
}

}  // namespace

void infer_format(Yaml& config, const Context& context) {
  constexpr std::uint64_t kRowsToRecognise = 100;
  const RememberedListings remembering;
  if (format_shown(config[config["glob"] ? "glob" : "path"].text, false)) return;
  Yaml trial = config;
  put(trial, "type", yaml_of(Value(default_format().name), config.span));
  put(trial, "schema", yaml_of(Value(Value::Array()), config.span));
  const FileSelection wanted = read_source(trial, {"scan", config.span}, context).files;
  const InputFile first = files_to_sample(wanted, context.base_dir).front();
  const std::optional<FormatChoice> shown = format_shown(first.name, false);
  // A Source finds that of a folder by itself, and with it the option that an ending stands for.
  if (shown && (wanted.is_folder || first.member)) return;
  const std::string_view name =
      shown ? shown->format->name
            : infer::infer_reading(first, kRowsToRecognise).options.format->name;
  put(config, "type", yaml_of(Value(name), config.span));
}

void infer_schema(Yaml& config, const Yaml& overrides, std::uint64_t rows, const Context& context,
                  TimesInDoubt times) {
  for (const std::string_view key : {"split_to_rows", "split_values"}) {
    if (config[key])
      raise_needs_schema(formatted("the columns that `{}` gives cannot be inferred", key));
  }
  const RememberedListings remembering;
  const Span place = config.span;
  Yaml trial = config;
  put(trial, "schema", yaml_of(Value(Value::Array()), place));
  config::check_shape(trial, kSourceConfig, {"config", place});
  const SourceSpec spec = read_source(trial, {"scan", place}, context);
  ReadOptions found =
      infer::infer_columns(files_to_sample(spec.files, context.base_dir), spec.read, rows);
  for (ColumnSpec& column : found.columns) {
    if (times == TimesInDoubt::StayText || !column.time_type) continue;
    column.type = *column.time_type;
    column.inferred = false;
  }

  Yaml options = config["options"];
  options.span = place;
  for (const auto& [key, value] : infer::changed_options(spec.read, found))
    put(options, key, yaml_of(value, place));
  if (options) put(config, "options", std::move(options));
  // A file that comes later with another column does not fit. A key of JSON may well be rare, and
  // is carried.
  if (found.format->has_header && !config["on_unmapped"])
    put(config, "on_unmapped", yaml_of(Value(Value::Map{{"mode", Value("reject")}}), place));
  Yaml columns = columns_found(spec.read, found, place);
  override_columns(overrides, found, columns);
  put(config, "schema", std::move(columns));
}

}  // namespace headrace::dialect
