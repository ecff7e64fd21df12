#include "format/infer/infer.h"

#include <algorithm>

#include "base/diagnostic.h"
#include "base/paths.h"
#include "format/columnar/typed_file.h"
#include "format/encoding.h"
#include "format/csv/infer/table.h"
#include "format/infer/guess_encoding.h"
#include "format/json/infer/table.h"
#include "format/infer/trial.h"
#include "format/inferred_cells.h"
#include "format/key_paths.h"

namespace headrace::infer {
namespace {

std::optional<Format> typed_format(std::string_view start) {
  if (start.starts_with("PAR1\x15")) return Format::Parquet;
  if (start.starts_with("ARROW1") || start.starts_with("\xFF\xFF\xFF\xFF")) return Format::Arrow;
  return std::nullopt;
}

Inference infer_typed(const InputFile& file, Format format) {
  Inference found{.options = {.format = format}};
  const TypedFile typed(file, format);
  for (const StoredType& column : typed.columns()) {
    if (column.kind == Kind::Array) found.array_columns.push_back(column.name);
    found.has_maps |= column.kind == Kind::Map;
  }
  return found;
}

/// A header such as `[id],[name]` starts with a bracket too.
bool is_json(std::string_view start, std::string_view name) {
  std::string marks;
  for (std::size_t at = 0; at < start.size() && marks.size() < 2; ++at) {
    if (static_cast<unsigned char>(start[at]) > ' ') marks += start[at];
  }
  if (marks == "{\"" || marks == "{}" || marks == "[{" || marks == "[]") return true;
  name.remove_suffix(compression_ending(name).size());
  return !marks.empty() && (name.ends_with("json") || name.ends_with(".jsonl"));
}

[[noreturn]] void raise_no_table(const InputFile& file, std::string_view why) {
  Diagnostic::error("E406", formatted("{} {}", printable(file.name), why))
      .help("Headrace reads CSV, JSON objects, NDJSON, Parquet and Arrow files")
      .exits(ExitCode::Io)
      .raise();
}

void mark_as_inferred(ReadOptions& options) {
  for (ColumnSpec& column : options.columns) {
    column.inferred = may_lose_under_inference(column.type.kind, options.format);
  }
}

/// Enough for a sample of long rows.
std::uint64_t bytes_for(std::uint64_t rows) {
  constexpr std::uint64_t kBytesPerRow = 1024;
  return rows > kAllRows / kBytesPerRow ? kAllRows : rows * kBytesPerRow;
}

}  // namespace

ReadOptions infer_columns(std::span<const InputFile> files, const ReadOptions& given,
                          std::uint64_t most_rows) {
  ReadOptions found = given.format == Format::Json ? json_columns(files, given, most_rows)
                                                   : csv_columns(files, given, most_rows);
  if (found.columns.empty()) raise_no_table(files.front(), "holds no rows to find columns in");
  mark_as_inferred(found);
  for (ColumnSpec& column : found.columns) {
    column.type = {column.type.kind, true};
    column.required = false;
    if (given.format == Format::Csv) column.literal_name = json::looks_like_path(column.name.text);
  }
  return found;
}

Inference infer_reading(const InputFile& file, std::uint64_t most_rows) {
  std::unique_ptr<ByteSource> bytes = open_bytes(file);
  if (const auto format = typed_format(bytes->peek(kFirstLook))) {
    return infer_typed(file, *format);
  }
  const std::string_view raw = bytes->peek(kFirstLook);
  const bool is_marked = !marked_encoding(raw).empty();
  if (!is_marked && std::ranges::count(raw, '\0') * 100 > std::ssize(raw))
    raise_no_table(file, "is not text, or is UTF-16 without a byte order mark");
  const auto [encoding, example] = guess_encoding(file, bytes_for(most_rows));
  bytes = decoded(std::move(bytes), encoding, file.name);

  Inference found = is_json(bytes->peek(kFirstLook), name_of(file.name))
                        ? infer_json(file, encoding, most_rows)
                        : infer_csv(file, encoding, most_rows);
  if (found.options.columns.empty()) raise_no_table(file, "holds no rows to find columns in");
  mark_as_inferred(found.options);
  if (!encoding.empty()) {
    found.encoding_example = example;
    found.notes.push_back(
        formatted("The text is not UTF-8, and {} is a guess. Check that this reads right: {}",
                  encoding, example));
  }
  found.trial = try_reading(file, found.options, most_rows);
  return found;
}

}  // namespace headrace::infer
