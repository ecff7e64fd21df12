// Inferring a sheet's columns. Its title and header are found as those of a CSV file are, in the
// text that a spreadsheet would save.
#include <algorithm>

#include "column/print.h"
#include "format/csv/format.h"
#include "format/csv/infer/start.h"
#include "format/infer/table_types.h"
#include "format/xlsx/sheet.h"

namespace headrace::xlsx {
namespace {

/// The first rows of a sheet as CSV, without the columns on their left that are empty.
class SheetText {
 public:
  SheetText(const InputFile& file, const ReadOptions& options) {
    constexpr std::size_t kRows = 200;
    const ReadRequest request{.options = options};
    const OpenSheet sheet(file, request, kRows);
    range_ = sheet.range;
    std::size_t width = 0;
    for (const auto& [number, cells] : sheet.first_rows) {
      if (cells.empty()) continue;
      width = std::max(width, cells.size());
      margin_ = std::min<std::size_t>(
          margin_, std::ranges::find_if_not(cells, &std::string::empty) - cells.begin());
    }
    if (margin_ >= width || !own(options).range.empty() || !options.has_header) margin_ = 0;
    for (std::uint32_t before = range_.first.row - 1;
         const auto& [number, cells] : sheet.first_rows) {
      // One blank line sets off a title as well as many do.
      if (number > std::exchange(before, number) + 1) add_lines(number - 1, "\n");
      ByteWriter line;
      for (std::size_t cell = margin_; cell < width; ++cell) {
        append_csv_cell(cell < cells.size() ? cells[cell] : "", ',', line);
        line.append(cell + 1 < width ? ',' : '\n');
      }
      add_lines(number, line.view());
    }
  }

  const std::string& text() const { return text_; }

  /// The sheet's rows that so many lines of the text stand for.
  std::uint64_t rows_in(std::uint64_t lines) const {
    return lines == 0 ? 0 : row_of_line_[lines - 1] - range_.first.row + 1;
  }

  /// Takes over what CSV's rules have found.
  void adopt(const ReadOptions& found, ReadOptions& options) const {
    options.columns = found.columns;
    options.has_header = found.has_header;
    if (found.skip_rows.value_or(0) > 0)
      options.skip_rows = options.skip_rows.value_or(0) + rows_in(*found.skip_rows);
    if (margin_ > 0 && !found.has_header)
      options.format.edit<SourceOptions>().range =
          reference_text({static_cast<std::uint32_t>(margin_ + 1)});
  }

 private:
  void add_lines(std::uint32_t row, std::string_view lines) {
    text_ += lines;
    for (std::size_t at = 0; at < lines.size(); ++at) {
      if (lines[at] == '\n' || (lines[at] == '\r' && lines[at + 1] != '\n'))
        row_of_line_.push_back(row);
    }
  }

  CellRange range_;
  std::size_t margin_ = kMaxSheetColumns;
  std::string text_;
  std::vector<std::uint32_t> row_of_line_;
};

/// With no columns if the sheet is empty.
ReadOptions header_of(const InputFile& file, const ReadOptions& given) {
  const SheetText sheet(file, given);
  ReadOptions as_csv{.format = csv::format(), .has_header = given.has_header};
  csv::own(as_csv).delimiter = ',';
  if (given.skip_rows || parse_range(own(given).range).value_or(CellRange()).names_first_row)
    as_csv.skip_rows = 0;
  const auto [found, doubtful_lines] = csv::read_csv_header(sheet.text(), /*is_all=*/true, as_csv);
  if (doubtful_lines) infer::raise_doubtful_title(file, sheet.rows_in(*doubtful_lines));
  ReadOptions options = given;
  sheet.adopt(found, options);
  return options;
}

/// Unless one is named, it takes the first that is not hidden.
void choose_sheet(const InputFile& file, infer::Inference& found) {
  const std::vector<Workbook::Sheet> sheets = Workbook(file).worksheets();
  if (own(found.options).sheet || sheets.size() < 2) return;
  const Workbook::Sheet& first = *std::ranges::min_element(sheets, {}, &Workbook::Sheet::is_hidden);
  found.options.format.edit<SourceOptions>().sheet = first.name;
  std::vector<std::string> names;
  names.reserve(sheets.size());
  for (const Workbook::Sheet& each : sheets) names.push_back(each.name);
  found.notes.push_back(formatted(
      "The workbook has the sheets {}. For the columns of another, use `headrace init --sheet`.",
      listed_names(names)));
}

}  // namespace

ReadOptions XlsxFormat::infer_columns(std::span<const InputFile> files, const ReadOptions& given,
                                      std::uint64_t max_rows) const {
  infer::Headers all{given, std::vector<bool>(files.size())};
  const InputFile* first = nullptr;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (is_lock_file(files[i])) continue;
    const ReadOptions header = header_of(files[i], given);
    if (header.columns.empty()) continue;
    if (first == nullptr) {
      first = &files[i];
      all.options = header;
    } else if (own(header).range != own(all.options).range) {
      infer::raise_unlike(*first, files[i]);
    } else {
      all.adds_columns[i] = infer::add_header(given, header, *first, files[i], all.options);
    }
  }
  return infer::find_types(files, all, max_rows);
}

infer::Inference XlsxFormat::infer_reading(const InputFile& file, const ReadOptions& given,
                                           std::uint64_t max_rows) const {
  infer::Inference found{.options = given};
  choose_sheet(file, found);
  const SheetText sheet(file, found.options);
  const infer::Inference as_csv = csv::read_csv_start(sheet.text(), /*is_all=*/true, ',');
  sheet.adopt(as_csv.options, found.options);
  found.notes.append_range(as_csv.notes);
  if (!found.options.columns.empty()) infer::find_types(file, max_rows, found);
  found.written_options = infer::changed_options({.format = *this}, found.options);
  return found;
}

}  // namespace headrace::xlsx
