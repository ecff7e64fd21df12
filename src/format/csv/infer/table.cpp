
#include <algorithm>

#include "format/adaptation.h"
#include "format/csv/format.h"
#include "format/csv/infer/cell_types.h"
#include "format/csv/infer/start.h"
#include "format/encoding.h"
#include "format/infer/trial.h"
#include "format/key_paths.h"

namespace headrace::csv {
namespace {

constexpr std::size_t kCsvWindow = std::size_t{1} << 20;

/// Only the reader knows which cells are quoted. With these options it gives the others as null if
/// they are null words.
ReadOptions with_null_words(ReadOptions options) {
  for (ColumnSpec& column : options.columns) column.type.nullable = true;
  for (const std::string_view word : null_words()) options.null_values.emplace_back(word);
  return options;
}

/// Adds `rows` of a block that was read `with_null_words(options)`.
void add_cells(RowBlock& block, std::span<const Column> columns, Rows rows,
               const ReadOptions& options, std::span<CellEvidence> evidence) {
  std::vector<Row> nulls;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    nulls.clear();
    for (const Row row : rows) {
      if (columns[i].is_null(row)) {
        nulls.push_back(row);
        continue;
      }
      // A word with spaces around it is not null in a text column, even without quotes.
      const Text cell = columns[i].values<Text>()[row];
      evidence[i].add(cell, /*is_quoted=*/is_null_word(cell));
    }
    const Column written = block.read_raw(i, nulls);
    for (Row row = 0; row < nulls.size(); ++row) {
      const Text word = written.is_null(row) ? kEmptyText : written.values<Text>()[row];
      evidence[i].add(std::ranges::contains(options.null_values, word) ? kEmptyText : word);
    }
  }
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

void find_types(const InputFile& file, std::uint64_t most_rows, Inference& found) {
  std::vector<CellEvidence> evidence(found.options.columns.size());
  bool has_empty_rows = false;
  std::vector<Row> filled;
  const auto add = [&](RowBlock& block, std::span<const Column> columns, Rows rows) {
    filled.assign(rows.begin(), rows.end());
    const auto is_empty = [&](Row row) {
      const auto lacks_text = [&](const Column& cells) {
        return cells.is_null(row) || trimmed(cells.values<Text>()[row]).empty();
      };
      return std::ranges::all_of(columns, lacks_text) && block.is_empty(row);
    };
    if (columns.size() > 1 && std::erase_if(filled, is_empty) > 0) has_empty_rows = true;
    add_cells(block, columns, filled, found.options, evidence);
  };
  read_rows(file, with_null_words(found.options), most_rows, add);
  declare_columns(evidence, found);
  if (has_empty_rows) pass_over_empty_rows(evidence, found);
  // A run then need not look for a number that shows it.
  const auto has_fraction = [](const ColumnSpec& column) {
    return column.type.kind == Kind::Float || column.type.kind == Kind::Decimal;
  };
  ReadOptions& options = found.options;
  if (own(options).delimiter == ';' && options.format->may_doubt_point(options, {}) &&
      std::ranges::any_of(options.columns, has_fraction)) {
    options.decimal_separator = '.';
  }
}

}  // namespace

ReadOptions CsvFormat::infer_columns(std::span<const InputFile> files, const ReadOptions& given,
                                     std::uint64_t most_rows) const {
  const CsvHeaders headers = read_csv_headers(files, given);
  Inference found{.options = headers.options};
  std::vector<ColumnSpec>& columns = found.options.columns;
  if (columns.empty()) return found.options;

  std::vector<CellEvidence> evidence(columns.size());
  const auto add = [&](RowBlock& block, std::span<const Column> cells, Rows rows) {
    add_cells(block, cells, rows, found.options, evidence);
  };
  const ReadOptions sampling = with_null_words(found.options);
  std::uint64_t left = most_rows;
  for (std::size_t file = 0; file < files.size(); ++file) {
    const std::uint64_t rows = headers.adds_columns[file] ? most_rows : left;
    if (rows > 0) left -= std::min(left, read_rows(files[file], sampling, rows, add).rows);
  }
  declare_columns(evidence, found);
  const bool has_point = found.options.point() == '.';
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const NumberEvidence& numbers = has_point ? evidence[i].with_point : evidence[i].with_comma;
    if (columns[i].type.kind == Kind::Decimal && numbers.has_fraction() && numbers.fits_float()) {
      columns[i].type.kind = Kind::Float;
    }
    columns[i].literal_name = looks_like_path(columns[i].name.text);
  }
  return found.options;
}

Inference CsvFormat::infer_reading(const InputFile& file, const ReadOptions& given,
                                   std::uint64_t most_rows) const {
  const std::unique_ptr<ByteSource> text = decoded(open_bytes(file), given.encoding, file.name);
  const std::string_view start = text->peek(kCsvWindow);
  Inference found = read_csv_start(start, start.size() < kCsvWindow);
  found.options.encoding = given.encoding;
  if (!found.options.columns.empty()) find_types(file, most_rows, found);
  ReadOptions implied{.format = format()};
  if (file.name.ends_with(".csv")) own(implied).delimiter = ',';
  found.written_options = changed_options(implied, found.options);
  return found;
}

}  // namespace headrace::csv
