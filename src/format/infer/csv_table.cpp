#include "format/infer/csv_table.h"

#include <algorithm>

#include "format/adaptation.h"
#include "format/encoding.h"
#include "format/infer/cell_types.h"
#include "format/infer/csv_start.h"
#include "format/infer/trial.h"

namespace headrace::infer {
namespace {

constexpr std::size_t kWindow = std::size_t{1} << 20;

/// Whether most of the first text beyond ASCII is not UTF-8. A few bad bytes in UTF-8 should fail
/// their rows, and not garble all the others.
bool is_single_byte_text(const InputFile& file, std::uint64_t most_bytes) {
  const auto is_high = [](char byte) { return static_cast<unsigned char>(byte) >= 0x80; };
  const std::unique_ptr<ByteSource> bytes = open_bytes(file);
  std::int64_t balance = 0;
  for (std::uint64_t read = 0; balance == 0 && read < most_bytes; read += kWindow) {
    const std::string_view text = bytes->peek(kWindow);
    if (text.empty()) break;
    for (const auto* end = text.begin(); end != text.end();) {
      const auto* const begin = std::find_if(end, text.end(), is_high);
      end = std::find_if_not(begin, text.end(), is_high);
      if (begin != end) balance += is_utf8({begin, end}) ? -1 : 1;
    }
    bytes->skip(text.size());
  }
  return balance > 0;
}

Inference read_start(const InputFile& file, Encoding encoding) {
  const DecodedText text = decoded(open_bytes(file), encoding);
  const std::string_view start = text.bytes->peek(kWindow);
  Inference found = read_csv_start(start, start.size() < kWindow);
  if (encoding != Encoding::Utf8) found.options.encoding = encoding;
  if (encoding == Encoding::Windows1252) {
    found.notes.emplace_back("The text is not UTF-8. Windows-1252 is a guess: check its accents.");
  }
  return found;
}

/// An empty row is passed over only if it fails.
void pass_over_empty_rows(std::span<const CellEvidence> evidence, Inference& found) {
  std::vector<ColumnSpec>& columns = found.options.columns;
  const auto needs_value = [](const ColumnSpec& column) {
    return column.type.kind != Kind::String && !column.type.nullable;
  };
  if (std::ranges::none_of(columns, needs_value)) {
    const auto full = std::ranges::find_if(evidence, [](const CellEvidence& column) {
      return !column.has_empty && column.null_words == 0;
    });
    if (full == evidence.end()) return;
    columns[full - evidence.begin()].required = true;
  }
  found.notes.emplace_back("Rows with only empty cells are passed over.");
}

/// Returns whether some rows could not be read even as text.
bool find_types(const InputFile& file, std::uint64_t most_rows, Inference& found) {
  std::vector<CellEvidence> evidence(found.options.columns.size());
  bool has_empty_rows = false;
  std::vector<Row> filled;
  const auto add = [&](std::span<const Column> columns, Rows rows) {
    filled.assign(rows.begin(), rows.end());
    const auto is_empty = [&](Row row) {
      return std::ranges::all_of(
          columns, [&](const Column& cells) { return trimmed(cells.values<Text>()[row]).empty(); });
    };
    if (columns.size() > 1 && std::erase_if(filled, is_empty) > 0) has_empty_rows = true;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const std::span<const Text> cells = columns[i].values<Text>();
      for (const Row row : filled) evidence[i].add(cells[row]);
    }
  };
  const Trial trial = read_rows(file, found.options, most_rows, add);
  declare_columns(evidence, found);
  if (has_empty_rows) pass_over_empty_rows(evidence, found);
  return trial.failed_rows > 0;
}

}  // namespace

ReadOptions csv_columns(std::span<const InputFile> files, const ReadOptions& given,
                        std::uint64_t most_rows) {
  const DecodedText text = decoded(open_bytes(files.front()), given.encoding);
  const std::string_view start = text.bytes->peek(kWindow);
  Inference found{.options = read_csv_header(start, start.size() < kWindow, given)};
  std::vector<ColumnSpec>& columns = found.options.columns;
  if (columns.empty()) return found.options;

  std::vector<CellEvidence> evidence(columns.size());
  const auto add = [&](std::span<const Column> cells, Rows rows) {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      for (const Row row : rows) {
        evidence[i].add(cells[i].is_null(row) ? kEmptyText : cells[i].values<Text>()[row]);
      }
    }
  };
  for (ColumnSpec& column : columns) column.type.nullable = true;
  for (const InputFile& file : files) {
    most_rows -= read_rows(file, found.options, most_rows, add).rows;
    if (most_rows == 0) break;
  }
  declare_columns(evidence, found);
  const bool has_point = found.options.decimal_separator == '.';
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const NumberEvidence& numbers = has_point ? evidence[i].with_point : evidence[i].with_comma;
    if (columns[i].type.kind == Kind::Decimal && numbers.has_fraction() && numbers.fits_float()) {
      columns[i].type.kind = Kind::Float;
    }
  }
  return found.options;
}

Inference infer_csv(const InputFile& file, Encoding encoding, std::uint64_t most_rows) {
  if (encoding == Encoding::Utf8 && is_single_byte_text(file, kWindow)) {
    encoding = Encoding::Windows1252;
  }
  Inference found = read_start(file, encoding);
  if (found.options.columns.empty()) return found;
  const bool has_failures = find_types(file, most_rows, found);
  if (has_failures && encoding == Encoding::Utf8 && is_single_byte_text(file, kAllRows)) {
    return infer_csv(file, Encoding::Windows1252, most_rows);
  }
  return found;
}

}  // namespace headrace::infer
