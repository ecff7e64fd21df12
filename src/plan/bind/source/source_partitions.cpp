#include "plan/bind/source/source.h"

#include <algorithm>

#include "column/fit.h"
#include "column/parse.h"
#include "column/print.h"
#include "format/column_parser.h"
#include "format/encoding.h"
#include "format/partition_names.h"

namespace headrace {
namespace {

using Texts = std::span<const std::optional<std::string>>;

/// A kind only if each value would be written back as it stands, so that `007` stays text.
Kind kind_of(Texts texts) {
  if (std::ranges::none_of(texts, [](const auto& text) { return text.has_value(); })) {
    return Kind::String;
  }
  for (const Kind kind : {Kind::Int, Kind::Date, Kind::DateTime, Kind::Bool}) {
    const auto holds = [&](const std::optional<std::string>& text) {
      const std::optional<Value> value = text ? parse_scalar(kind, *text) : std::nullopt;
      return !text || (value && to_text(*value) == *text);
    };
    if (std::ranges::all_of(texts, holds)) return kind;
  }
  return Kind::String;
}

/// How the folders spell a column. What was inferred from the files' cells does not bind them, and
/// they may have plain dates where the cells have a `format`.
ReadOptions spelling_of(Texts texts, const ColumnSpec& spec) {
  ReadOptions plain{.columns = {spec}};
  plain.columns.front().inferred = false;
  if (spec.date_formats.empty()) return plain;
  const ColumnParser parser(plain, 0);
  const auto fits = [&](const auto& text) { return text && parser.parse_value(*text); };
  const Kind kind = kind_of(texts);
  if ((kind == Kind::Date || kind == Kind::DateTime) && std::ranges::none_of(texts, fits)) {
    plain.columns.front().date_formats.emplace_back();
  }
  return plain;
}

[[noreturn]] void raise_bad_folder(const PlannedFile& file, std::string_view why,
                                   const Span& span = {}) {
  Diagnostic::error("E569",
                    formatted("cannot read the folders of {}: {}", printable(file.input.name), why))
      .at(span)
      .help("to take no columns from folders, set `partitioned: false`")
      .exits(ExitCode::Io)
      .raise();
}

}  // namespace

SourcePartitions::SourcePartitions(std::span<const PlannedFile> files,
                                   const std::optional<std::string>& root)
    : files_(files) {
  for (std::size_t file = 0; root && file < files.size(); ++file) {
    std::vector<std::string> seen;
    for (auto& [name, value, is_bare_null] : folder_keys(files[file].input.name, *root)) {
      if (!is_utf8(name) || !is_utf8(value.value_or(""))) {
        raise_bad_folder(files[file], "a key or its value is not UTF-8");
      }
      if (std::ranges::contains(seen, name)) {
        raise_bad_folder(files[file], formatted("they give `{}` twice", printable(name)));
      }
      seen.push_back(name);
      auto key = std::ranges::find(keys_, name, &Key::name);
      if (key == keys_.end()) key = keys_.insert(key, {name, decltype(Key::values)(files.size())});
      key->values[file] = std::move(value);
      if (is_bare_null) key->bare_nulls.push_back(file);
    }
  }
}

std::vector<std::string> SourcePartitions::names() const {
  std::vector<std::string> names;
  names.reserve(keys_.size());
  for (const Key& key : keys_) names.push_back(key.name);
  return names;
}

void SourcePartitions::declare(ReadOptions& options, const Span& span) const {
  for (const Key& key : keys_) {
    if (std::ranges::contains(options.columns, key.name, &ColumnSpec::name_in_file)) continue;
    const bool has_nulls = std::ranges::contains(key.values, std::optional<std::string>());
    options.columns.push_back({.name = {key.name, span}, .type = {kind_of(key.values), has_nulls}});
  }
}

std::vector<Value> SourcePartitions::parse(const Key& key, const ColumnSpec& spec) const {
  const bool is_text = spec.type.kind == Kind::String;
  Column cells = Column::nulls(Kind::String, files_.size());
  for (std::size_t file = 0; file < files_.size(); ++file) {
    if (const auto& text = key.values[file]) cells.set(file, Value(*text));
  }
  if (is_text && !spec.type.nullable && !spec.default_text) {
    for (const std::size_t file : key.bare_nulls) cells.set(file, Value("NULL"));
  }
  const ReadOptions plain = spelling_of(key.values, spec);
  RowFailures failures;
  const Column parsed =
      fitted(ColumnParser(plain, 0).parse(cells, failures), spec.column_type(), failures);
  if (!failures.empty()) {
    const RowFailure& failure = failures.all().front();
    raise_bad_folder(files_[failure.row],
                     formatted("for `{}`, {}", printable(key.name), failure.message),
                     spec.name.span);
  }
  std::vector<Value> values(files_.size());
  for (std::size_t file = 0; file < values.size(); ++file) {
    values[file] = parsed.value(file);
    // Null has its own spellings, so `key=` is the empty text.
    if (is_text && key.values[file] == "" && values[file].is_null()) values[file] = Value("");
  }
  return values;
}

void SourcePartitions::take_keys(Read& read) const {
  std::vector<ColumnSpec>& columns = read.options.columns;
  for (std::size_t i = 0; i < columns.size();) {
    const auto key = std::ranges::find(keys_, columns[i].name_in_file(), &Key::name);
    // A column of a type that Headrace lacks could not be compared with its key.
    const bool is_lacking = !columns[i].lacking.empty();
    if (key == keys_.end() || is_lacking) {
      ++i;
      continue;
    }
    make_partition_key(read, i, parse(*key, columns[i]));
  }
}

void make_partition_key(Read& read, std::size_t field, std::vector<Value> values) {
  std::vector<ColumnSpec>& columns = read.options.columns;
  read.partition_keys.push_back({read.fields[field], std::move(values), columns[field]});
  read.hidden.push_back(read.fields[field]);
  read.fields.erase(read.fields.begin() + static_cast<std::ptrdiff_t>(field));
  columns.erase(columns.begin() + static_cast<std::ptrdiff_t>(field));
}

void require_folders(const Plan& plan, const Read& read, const Read::PartitionKey& key) {
  const ColumnSpec& spec = key.spec;
  if (spec.optional || spec.default_text || std::ranges::none_of(key.values, &Value::is_null)) {
    return;
  }
  const auto files = std::span(plan.files).subspan(read.first_file, read.file_count);
  // Folders above the data set may have the key's name too, but then they do for every file.
  const auto folders = [&](const PlannedFile& file) {
    return std::ranges::count(folder_keys(file.input.name, ""), spec.name_in_file(),
                              &FolderKey::key);
  };
  const auto [lacking, having] = std::ranges::minmax_element(files, {}, folders);
  if (folders(*lacking) == folders(*having)) return;
  Diagnostic::error("E501",
                    formatted("{} has no folder for the key `{}`, as {} has",
                              printable(lacking->input.name, 1000), printable(spec.name_in_file()),
                              printable(having->input.name, 1000)))
      .at(spec.name.span, "the job computes with this key")
      .help("if its folder spells the key in another way, rename the folder")
      .help("if a file may lack it, declare the column with `optional: true`, or a `default`")
      .exits(ExitCode::Io)
      .raise();
}

}  // namespace headrace
