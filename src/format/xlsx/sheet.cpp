#include "format/xlsx/sheet.h"

#include <algorithm>
#include <charconv>

#include "format/adaptation.h"
#include "format/xlsx/strings.h"

namespace headrace::xlsx {
namespace {

// The levels of the elements in `<worksheet><sheetData><row><c>`.
constexpr int kDataLevel = 2;
constexpr int kRowLevel = 3;
constexpr int kCellLevel = 4;

/// The largest number stands for one that is not valid.
std::uint64_t number_in(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), number);
  return fault == std::errc() && end == text.data() + text.size() ? number : ~std::uint64_t{0};
}

std::optional<CellType> type_named(std::string_view name) {
  if (name == "s") return CellType::Shared;
  if (name == "n" || name.empty()) return CellType::Number;
  if (name == "inlineStr" || name == "str") return CellType::Text;
  if (name == "b") return CellType::Bool;
  if (name == "e") return CellType::Error;
  return name == "d" ? std::optional(CellType::IsoDate) : std::nullopt;
}

}  // namespace

Cell SheetRows::resolve(const Line& line, const Stored& cell, SharedStrings::Cursor& strings,
                        TextArena& arena) const {
  const Text written =
      cell.size == 0 ? kEmptyText : text.view().substr(line.text_start + cell.at, cell.size);
  if (cell.type != CellType::Shared) return {written, cell.type, cell.format};
  return {arena.copy(strings.text(number_in(written))), CellType::Text};
}

SheetParser::SheetParser(std::string name, std::vector<NumberFormat> formats,
                         const CellRange& range, std::uint64_t skip_footer)
    : Parser(std::move(name), Input::Document),
      formats_(std::move(formats)),
      range_(range),
      skip_footer_(skip_footer) {}

std::size_t SheetParser::ready() const {
  const auto is_ready = [&](const SheetRows::Line& line) {
    return line.number + skip_footer_ <= rows_.lines.back().number;
  };
  return std::ranges::partition_point(rows_.lines, is_ready) - rows_.lines.begin();
}

SheetRows SheetParser::take(std::size_t count) {
  if (count == 0) return {};
  const SheetRows::Line from = count < rows_.lines.size() ? rows_.lines[count] : line_;
  const auto move_up = [&](SheetRows::Line& line) {
    line.first_cell -= from.first_cell;
    line.text_start -= from.text_start;
  };
  SheetRows rest;
  rest.lines.assign_range(std::span(rows_.lines).subspan(count));
  rest.cells.reserve(rows_.cells.size());
  rest.cells.assign_range(std::span(rows_.cells).subspan(from.first_cell));
  rest.text.append(rows_.text.view().substr(from.text_start));
  std::ranges::for_each(rest.lines, move_up);
  move_up(line_);
  rows_.lines.resize(count);
  return std::exchange(rows_, std::move(rest));
}

void SheetParser::start(std::string_view name, xml::Attributes attributes) {
  if (name.size() > 1) name = xml::local_name(name);
  if (is_in_cell_) {
    // A reading aid for Japanese, which is no part of the text.
    if (level() == kCellLevel + 2) is_in_phonetics_ = name == "rPh";
    takes_text_ = name == "v" || (name == "t" && !is_in_phonetics_);
    has_formula_ |= name == "f";
    has_value_ |= takes_text_;
    // Some programs give an inline string as `v` too.
    if (name == "is" || name == "v") rows_.text.truncate(line_.text_start + cell_.at);
  } else if (level() == kDataLevel) {
    is_in_data_ = name == "sheetData";
  } else if (is_in_data_ && level() == kCellLevel && name == "c") {
    start_cell(attributes);
  } else if (is_in_data_ && level() == kRowLevel && name == "row") {
    start_row(attributes);
  }
}

void SheetParser::start_row(xml::Attributes attributes) {
  const std::string_view written = attributes["r"];
  const std::uint64_t number = written.empty() ? at_.row + 1 : number_in(written);
  if (number <= at_.row) raise_damaged("its rows are out of sequence");
  if (number > kMaxRows) raise_damaged("it has more rows than Excel allows");
  at_ = {0, static_cast<std::uint32_t>(number)};
}

void SheetParser::start_cell(xml::Attributes attributes) {
  std::optional<Reference> place = Reference{at_.column + 1};
  std::optional<CellType> type = CellType::Number;
  std::uint64_t style = 0;
  for (const char* const* pair = attributes.pairs; *pair != nullptr; pair += 2) {
    const char name = pair[0][1] == '\0' ? pair[0][0] : ' ';
    if (name == 'r') place = parse_reference(pair[1]);
    if (name == 't') type = type_named(pair[1]);
    if (name == 's') style = number_in(pair[1]);
  }
  if (!place || place->column <= at_.column || place->column > kMaxSheetColumns)
    raise_damaged("its cells are out of sequence");
  if (!type) raise_damaged("a cell is of no known type");
  at_.column = place->column;
  is_in_cell_ = at_.column >= range_.first.column && at_.column <= range_.last.column &&
                at_.row >= range_.first.row && at_.row <= range_.last.row;
  has_formula_ = has_value_ = is_in_phonetics_ = false;
  cell_ = {.at = static_cast<std::uint32_t>(rows_.text.size() - line_.text_start),
           .column = static_cast<std::uint16_t>(at_.column - range_.first.column),
           .type = *type,
           .format = style < formats_.size() ? formats_[style] : NumberFormat()};
}

void SheetParser::text(std::string_view part) {
  if (!takes_text_) return;
  rows_.text.append(part);
  // With the rows that wait, as they may be the header or the footer.
  if (rows_.text.size() - line_.text_start > kMaxRowBytes || rows_.text.size() > 2 * kMaxRowBytes)
    error(formatted("has more than {} in the sheet's row {}, the limit for one row",
                    byte_size(kMaxRowBytes), at_.row),
          "E660")
        .raise();
}

void SheetParser::end() {
  takes_text_ = false;
  if (level() == kCellLevel && std::exchange(is_in_cell_, false)) return end_cell();
  if (level() != kRowLevel || line_.cell_count == 0) return;
  line_.number = at_.row;
  rows_.lines.push_back(std::exchange(line_, {0, 0, rows_.cells.size(), rows_.text.size()}));
}

void SheetParser::end_cell() {
  const std::size_t start = line_.text_start + cell_.at;
  if (cell_.type == CellType::Text) unescape_from(start, rows_.text);
  cell_.size = static_cast<std::uint32_t>(rows_.text.size() - start);
  const bool is_empty_text = cell_.type == CellType::Text && has_value_;
  if (cell_.size == 0 && has_formula_ && !is_empty_text) {
    cell_.type = CellType::Unsaved;
  } else if (cell_.size == 0 && (has_formula_ || !is_empty_text)) {
    // A formula that gives "" stands for an empty cell.
    return;
  }
  rows_.cells.push_back(cell_);
  ++line_.cell_count;
}

void SheetParser::raise_damaged(std::string_view why) const {
  file_error(file_name(), formatted("is a damaged sheet: {}, after {}", why, reference_text(at_)))
      .raise();
}

OpenSheet::OpenSheet(const InputFile& file, const ReadRequest& request, std::size_t wanted_rows) {
  constexpr std::size_t kWindow = std::size_t{16} << 10;
  constexpr std::size_t kEnoughBytes = std::size_t{4} << 20;
  const ReadOptions& options = request.options;
  const Workbook workbook(file);
  const Workbook::Sheet& sheet = workbook.sheet(own(options));
  name = sheet.name;
  range = parse_range(own(options).range).value_or(CellRange());
  range.first.row +=
      static_cast<std::uint32_t>(std::min<std::uint64_t>(options.skip_rows.value_or(0), kMaxRows));
  is_1904 = workbook.is_1904();
  unpacked_size = sheet.part->size;
  strings = std::make_shared<SharedStrings>(workbook, file, request);
  parser = std::make_unique<SheetParser>(workbook.name_of_part(*sheet.part),
                                         workbook.read_formats(), range, options.skip_footer);
  rest = sequential_bytes(workbook.archive().unpack(*sheet.part));
  const SheetRows& rows = parser->rows();
  while (!has_ended && parser->ready() < wanted_rows &&
         (parser->ready() < 2 || rows.text.size() < kEnoughBytes)) {
    const std::string_view bytes = rest->peek(kWindow);
    has_ended = bytes.size() < kWindow;
    parser->parse(bytes, has_ended);
    rest->skip(bytes.size());
  }

  SharedStrings::Cursor cursor(*strings);
  std::size_t bytes = 0;
  for (const SheetRows::Line& line :
       std::span(rows.lines).first(std::min(parser->ready(), wanted_rows))) {
    if (bytes > kEnoughBytes && first_rows.size() >= 2) break;
    TextArena arena;
    FirstRow& row = first_rows.emplace_back(line.number);
    for (const SheetRows::Stored& cell : rows.cells_of(line)) {
      const Text text = CellPrinter(is_1904, arena).plain(rows.resolve(line, cell, cursor, arena));
      if (text.empty() && cell.type != CellType::Unsaved) continue;
      row.cells.resize(cell.column + 1);
      row.cells.back() = text;
    }
    bytes += arena.bytes() + (row.cells.size() * sizeof(std::string));
  }
}

}  // namespace headrace::xlsx
