#include "plan/bind/source_partitions.h"

#include <algorithm>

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

[[noreturn]] void raise_bad_folder(const PlannedFile& file, std::string_view why,
                                   const Span& span = {}) {
  Diagnostic::error("",
                    formatted("cannot read the folders of {}: {}", printable(file.input.name), why))
      .at(span)
      .exits(ExitCode::Io)
      .raise();
}

}  // namespace

SourcePartitions::SourcePartitions(std::span<const PlannedFile> files,
                                   const std::optional<std::string>& root)
    : files_(files) {
  for (std::size_t file = 0; root && file < files.size(); ++file) {
    std::vector<std::string> seen;
    for (auto& [name, value] : folder_keys(files[file].input.name, *root)) {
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
      ++key->files_with_it;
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

/// Absent if the files hold the column too, and tell it better than the folders do.
std::optional<std::vector<Value>> SourcePartitions::parse(const Key& key,
                                                          const ReadOptions& options,
                                                          std::size_t column) const {
  const ColumnSpec& spec = options.columns[column];
  const bool is_in_files = is_typed(options.format) && spec.stored;
  if (is_in_files && (key.files_with_it < files_.size() || is_boxed(spec.type.kind))) return {};

  Column cells = Column::nulls(Kind::String, files_.size());
  for (std::size_t file = 0; file < files_.size(); ++file) {
    if (const auto& text = key.values[file]) cells.set(file, Value(*text));
  }
  // A folder's name is not spelt as the file's cells are.
  const ReadOptions plain{.columns = {spec}};
  RowFailures failures;
  const Column parsed = ColumnParser(plain, 0).parse(cells, failures);
  if (!failures.empty()) {
    if (is_in_files) return {};
    const RowFailure& failure = failures.all().front();
    raise_bad_folder(files_[failure.row],
                     formatted("for `{}`, {}", printable(key.name), failure.message),
                     spec.name.span);
  }
  std::vector<Value> values(files_.size());
  for (std::size_t file = 0; file < values.size(); ++file) values[file] = parsed.value(file);
  return values;
}

void SourcePartitions::take_keys(Read& read) const {
  std::vector<ColumnSpec>& columns = read.options.columns;
  for (std::size_t i = 0; i < columns.size();) {
    const auto key = std::ranges::find(keys_, columns[i].name_in_file(), &Key::name);
    auto values = key != keys_.end() ? parse(*key, read.options, i) : std::nullopt;
    if (!values) {
      ++i;
      continue;
    }
    read.partition_keys.push_back({read.fields[i], *std::move(values)});
    read.hidden.push_back(read.fields[i]);
    read.fields.erase(read.fields.begin() + static_cast<std::ptrdiff_t>(i));
    columns.erase(columns.begin() + static_cast<std::ptrdiff_t>(i));
  }
}

}  // namespace headrace
