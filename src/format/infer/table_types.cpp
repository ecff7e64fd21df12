#include "format/infer/table_types.h"

#include <algorithm>
#include <set>

#include "base/diagnostic.h"
#include "column/print.h"
#include "format/adaptation.h"
#include "format/infer/cell_types.h"
#include "format/infer/totals.h"
#include "format/key_paths.h"
#include "storage/stores.h"

namespace headrace::infer {
namespace {

/// Names match as the reader matches them: exactly, or else loosely. Returns whether any is new.
bool add_columns(const std::vector<ColumnSpec>& header, std::vector<ColumnSpec>& columns) {
  std::set<std::string> written;
  for (const ColumnSpec& column : header) written.insert(column.name.text);
  std::set<std::string> known;
  std::set<std::string> unmatched;
  for (const ColumnSpec& column : columns) {
    known.insert(column.name.text);
    if (!written.contains(column.name.text)) unmatched.insert(loose_name(column.name.text));
  }
  const std::size_t before = columns.size();
  for (const ColumnSpec& column : header) {
    if (!known.contains(column.name.text) && !unmatched.contains(loose_name(column.name.text)))
      columns.push_back(column);
  }
  return columns.size() > before;
}

/// Only the reader knows which cells are quoted. With these options it gives the others as null if
/// they are null words.
ReadOptions with_null_words(ReadOptions options) {
  for (ColumnSpec& column : options.columns) column.type.nullable = true;
  for (const std::string_view word : null_words()) {
    // In a workbook this one is an error, and fails its row.
    if (word != "#N/A" || options.format->is_text) options.null_values.emplace_back(word);
  }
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
      if (block.is_marked_as_text(i, row)) {
        evidence[i].add_text(cell);
      } else {
        evidence[i].add(cell, /*is_quoted=*/is_null_word(cell));
      }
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

/// Returns the cells of the file's last row, if the sample reaches it.
std::vector<std::string> declare_from_sample(const InputFile& file, std::uint64_t max_rows,
                                             char delimiter, Inference& found) {
  std::vector<CellEvidence> evidence(found.options.columns.size());
  bool has_empty_rows = false;
  std::vector<Row> filled;
  std::vector<std::string> last_row;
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
    if (block.size() == 0) return;
    const auto last = static_cast<Row>(block.size() - 1);
    last_row.resize(evidence.size());
    for (std::size_t i = 0; i < last_row.size(); ++i)
      last_row[i] = to_text(block.read_raw(i, {&last, 1}).value(0));
  };
  if (!read_rows(file, with_null_words(found.options), max_rows, add).read_all) last_row.clear();
  declare_columns(evidence, found, delimiter);
  if (has_empty_rows) pass_over_empty_rows(evidence, found);
  return last_row;
}

}  // namespace

void find_types(const InputFile& file, std::uint64_t max_rows, Inference& found, char delimiter) {
  Inference above_last = found;
  const std::vector<std::string> last = declare_from_sample(file, max_rows, delimiter, found);
  const bool is_labelled = is_labelled_total(last);
  const auto has_lines = [](const std::string& cell) {
    return cell.find_first_of("\r\n") != std::string::npos;
  };
  if (last.size() < 2 || (!is_labelled && !trimmed(last.front()).empty()) ||
      std::ranges::any_of(last, has_lines))
    return;
  above_last.options.skip_footer = 1;
  declare_from_sample(file, max_rows, delimiter, above_last);
  const std::string shown = printable(join(last), 60);
  if (holds_totals(last, file, above_last.options)) {
    found = std::move(above_last);
    found.notes.push_back(
        "`skip_footer` passes over the last row, which holds the totals of the others: " + shown);
  } else if (is_labelled) {
    found.notes.push_back(
        "The last row is read, as it is not the sum of the others. If it is no data, set "
        "`skip_footer: 1`: " +
        shown);
  }
}

ReadOptions find_types(std::span<const InputFile> files, const Headers& headers,
                       std::uint64_t max_rows, char delimiter) {
  ReadOptions options = headers.options;
  if (options.columns.empty()) return options;
  std::vector<CellEvidence> evidence(options.columns.size());
  const auto add = [&](RowBlock& block, std::span<const Column> cells, Rows rows) {
    add_cells(block, cells, rows, options, evidence);
  };
  const ReadOptions sampling = with_null_words(options);
  std::uint64_t left = max_rows;
  FilesAhead ahead(files.size(), [&](std::size_t i) { return first_look(files[i], false); });
  for (std::size_t file = 0; file < files.size(); ++file) {
    const std::uint64_t rows = headers.adds_columns[file] ? max_rows : left;
    if (left > 0) ahead.reach(file);
    if (rows > 0) left -= std::min(left, read_rows(files[file], sampling, rows, add).rows);
  }
  declare_unseen(evidence, options, delimiter);
  for (ColumnSpec& column : options.columns)
    column.literal_name = looks_like_path(column.name.text);
  return options;
}

bool add_header(const ReadOptions& given, const ReadOptions& own, const InputFile& first,
                const InputFile& file, ReadOptions& all) {
  const auto name = [](const ColumnSpec& column) { return column.name.text; };
  const bool skips_header = given.has_header && !(own.has_header && all.has_header);
  const bool reads_alike = own.has_header == all.has_header && own.skip_rows == all.skip_rows &&
                           std::ranges::equal(own.columns, all.columns, {}, name, name);
  if (skips_header && !reads_alike) raise_unlike(first, file);
  // Where files differ, the reader finds each one's header by its names.
  if (own.skip_rows != all.skip_rows) all.skip_rows = given.skip_rows;
  return add_columns(own.columns, all.columns);
}

void raise_doubtful_title(const InputFile& file, std::uint64_t lines) {
  Diagnostic::error("E524",
                    formatted("the first lines of {} may be a title, or its header and rows",
                              printable(file.name)))
      .help(formatted("set `skip_rows` to {} if the header is on line {}, or to 0 if it is first",
                      lines, lines + 1))
      .exits(ExitCode::Io)
      .raise();
}

void raise_unlike(const InputFile& first, const InputFile& file) {
  Diagnostic::error(
      "E525", formatted("{} and {} start differently, and their columns cannot be matched by name",
                        printable(first.name), printable(file.name)))
      .note("columns are read by position where a header is absent, lacks a name or repeats one")
      .help("scan them apart, or declare the columns with `schema=`")
      .exits(ExitCode::Io)
      .raise();
}

}  // namespace headrace::infer
