#include "inspect/table.h"

#include <utf8proc.h>

#include <algorithm>

#include "base/strings.h"
#include "column/print.h"

namespace headrace {
namespace {

constexpr std::size_t kMaxCellWidth = 48;

struct Cell {
  std::string text;
  std::size_t width = 0;
  bool at_right = false;
};

Cell cell_of(std::string_view raw, bool at_right = false) {
  const std::string safe = printable(raw, 1000);
  Cell cell{.at_right = at_right};
  for (std::string_view rest = safe; !rest.empty();) {
    utf8proc_int32_t point = 0;
    const utf8proc_ssize_t bytes = std::max<utf8proc_ssize_t>(
        1, utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(rest.data()),
                            std::ssize(rest), &point));
    const auto width = static_cast<std::size_t>(utf8proc_charwidth(point));
    if (cell.width + width > kMaxCellWidth) return {cell.text + "…", cell.width + 1, at_right};
    cell.text += rest.substr(0, bytes);
    cell.width += width;
    rest.remove_prefix(bytes);
  }
  return cell;
}

Cell cell_of(const Value& value) {
  if (value.is_null()) return cell_of("null");
  const std::string text = to_text(value);
  const bool misleads = text.empty() || text == "null" || text.front() == ' ' || text.back() == ' ';
  return cell_of(misleads ? '"' + text + '"' : text, is_numeric(value.kind()));
}

/// From top to bottom, all of one width. A column with numbers stands at the right.
std::vector<std::string> lines_of(const Table& table, std::size_t column, bool with_types) {
  std::vector<Cell> cells = {cell_of(table.columns[column].name)};
  if (with_types) cells.push_back(cell_of(table.columns[column].type));
  const std::size_t headings = cells.size();
  for (const std::vector<Value>& row : table.rows) cells.push_back(cell_of(row[column]));

  const std::size_t width = std::ranges::max(cells, {}, &Cell::width).width;
  const bool at_right = std::ranges::any_of(cells, &Cell::at_right);
  std::vector<std::string> lines;
  for (const Cell& cell : cells) {
    const std::string padding(width - cell.width, ' ');
    lines.push_back(at_right ? padding + cell.text : cell.text + padding);
    if (lines.size() == headings) lines.emplace_back(width, '-');
  }
  return lines;
}

}  // namespace

std::string table_text(const Table& table) {
  const bool with_types =
      std::ranges::any_of(table.columns, [](const auto& column) { return !column.type.empty(); });
  std::vector<std::string> lines;
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    const std::vector<std::string> cells = lines_of(table, column, with_types);
    lines.resize(cells.size());
    for (std::size_t i = 0; i < cells.size(); ++i) lines[i] += cells[i] + "  ";
  }
  std::string text;
  for (const std::string& line : lines)
    text.append(line, 0, line.find_last_not_of(' ') + 1) += '\n';
  return text;
}

}  // namespace headrace
