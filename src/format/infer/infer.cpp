#include "format/infer/infer.h"

#include <algorithm>

#include "base/paths.h"
#include "column/print.h"
#include "format/adaptation.h"
#include "format/encoding.h"
#include "format/infer/evidence.h"

namespace headrace {

infer::Inference FileFormat::infer_reading(const InputFile& file, const ReadOptions& given,
                                           std::uint64_t /*most_rows*/) const {
  infer::Inference found{.options = given};
  for (const StoredType& column : read_schema(file)) {
    if (column.kind == Kind::Array) found.array_columns.push_back(column.name);
    found.has_maps |= column.kind == Kind::Map;
  }
  return found;
}

namespace infer {
namespace {

const FileFormat* recognise(ByteSource& bytes, const InputFile& file, bool is_text) {
  const auto found = std::ranges::find_if(all_formats(), [&](const FileFormat* format) {
    return format->is_text == is_text &&
           format->recognises(bytes.peek(kFirstLook), name_of(file.name));
  });
  return found == all_formats().end() ? nullptr : *found;
}

[[noreturn]] void raise_no_table(const InputFile& file, std::string_view why) {
  file_error(file.name, why)
      .help(formatted("Headrace reads {} files",
                      format_titles([](const FileFormat&) { return true; })))
      .raise();
}

void mark_as_inferred(ReadOptions& options) {
  for (ColumnSpec& column : options.columns) {
    column.inferred = may_lose_under_inference(column.type.kind, *options.format);
  }
}

/// Enough for a sample of long rows.
std::uint64_t bytes_for(std::uint64_t rows) {
  constexpr std::uint64_t kBytesPerRow = 1024;
  return rows > kAllRows / kBytesPerRow ? kAllRows : rows * kBytesPerRow;
}

}  // namespace

Value::Map changed_options(const ReadOptions& given, const ReadOptions& found) {
  Value::Map changed;
  for (const SourceKey& key : found.format->source_keys) {
    if (key.member.show == nullptr) continue;
    Value value = key.member.show(found, key.shape);
    if (!value.is_null() && to_json(value) != to_json(key.member.show(given, key.shape)))
      changed.emplace_back(key.name, std::move(value));
  }
  return changed;
}

ReadOptions infer_columns(std::span<const InputFile> files, const ReadOptions& given,
                          std::uint64_t most_rows) {
  ReadOptions found = given.format->infer_columns(files, given, most_rows);
  if (found.columns.empty()) raise_no_table(files.front(), "holds no rows to find columns in");
  mark_as_inferred(found);
  for (ColumnSpec& column : found.columns) {
    column.type = {column.type.kind, true};
    column.required = false;
  }
  return found;
}

Inference infer_reading(const InputFile& file, std::uint64_t most_rows) {
  std::unique_ptr<ByteSource> bytes = open_bytes(file);
  if (const FileFormat* format = recognise(*bytes, file, /*is_text=*/false)) {
    return format->infer_reading(file, {.format = *format}, most_rows);
  }
  const std::string_view raw = bytes->peek(kFirstLook);
  const bool is_marked = !marked_encoding(raw).empty();
  if (!is_marked && std::ranges::count(raw, '\0') * 100 > std::ssize(raw))
    raise_no_table(file, "is not text, or is UTF-16 without a byte order mark");
  const auto [encoding, example] = guess_encoding(file, bytes_for(most_rows));
  bytes = decoded(std::move(bytes), encoding, file.name);

  const FileFormat* const known = recognise(*bytes, file, /*is_text=*/true);
  const FileFormat& format = known != nullptr ? *known : default_format();
  Inference found = format.infer_reading(file, {.format = format, .encoding = encoding}, most_rows);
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

}  // namespace infer
}  // namespace headrace
