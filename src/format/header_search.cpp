#include "format/header_search.h"

#include <algorithm>
#include <unordered_set>

#include "format/adaptation.h"
#include "format/column_parser.h"

namespace headrace {
namespace {

/// One way to read a file's start.
struct LineReading : FoundHeader {
  bool complete = true;  ///< It has all that may not be missing.
  std::size_t filled_cells = 0;
};

class HeaderSearch {
 public:
  HeaderSearch(const FirstLines& lines, const ReadOptions& options)
      : lines_(lines), options_(options) {
    names_.reserve(options.columns.size());
    for (const ColumnSpec& column : options.columns)
      names_.push_back(loose_name(column.name_in_file()));
  }

  FoundHeader find() const {
    LineReading header = best();
    LineReading above;
    for (std::size_t number = 0; number < header.line && !header.data_above; ++number) {
      LineReading line = read(number, header.reading);
      // An earlier table has a header of its own, which may have other columns.
      const bool is_in_table = above.found > 0 && line.cells.size() == above.cells.size() &&
                               line.filled_cells >= std::min<std::size_t>(line.cells.size(), 2);
      if (is_in_table || could_be_row(line, header)) header.data_above = number;
      above = std::move(line);
    }
    return header;
  }

 private:
  LineReading best() const {
    std::optional<LineReading> best;
    std::vector<std::size_t> widest_above(lines_.readings);
    for (std::size_t line = 0; line < lines_.count; ++line) {
      for (std::size_t i = 0; i < lines_.readings; ++i) {
        const LineReading each = read(line, i);
        if (!best || is_better(each, *best, widest_above[i])) best = each;
        if (best->found == names_.size()) return *best;
        widest_above[i] = std::max(widest_above[i], each.filled_cells);
      }
    }
    return best.value_or(LineReading());
  }

  /// A line of the header's width could be a row if it is as full, or if the schema allows it. Text
  /// in a single cell is a title.
  bool could_be_row(const LineReading& line, const LineReading& header) const {
    const std::size_t width = header.cells.size();
    const bool has_width = line.cells.size() == width ||
                           (line.cells.size() == width + 1 && line.cells.back().empty()) ||
                           (line.cells.size() < width && lines_.pads_short_rows);
    if (!has_width || line.filled_cells == 0) return false;
    if (line.filled_cells >= header.filled_cells) return true;
    bool has_typed_value = false;
    for (std::size_t column = 0; column < names_.size(); ++column) {
      const auto cell = static_cast<std::size_t>(
          std::ranges::find(header.cells, names_[column], loose_name) - header.cells.begin());
      if (cell >= std::min(width, line.cells.size())) continue;
      const ColumnParser parser(options_, column);
      const std::string& text = line.cells[cell];
      Column cells = Column::nulls(Kind::String, 1);
      if (!parser.is_null_value(text)) cells.set(0, Value(text));
      RowFailures failures;
      const Value value = parser.parse(std::move(cells), failures).value(0);
      if (!failures.empty()) return false;
      has_typed_value |= !text.empty() && !value.is_null() && value.kind() != Kind::String;
    }
    return line.filled_cells > 1 || has_typed_value;
  }

  /// A row of data may hold a column's name by chance, so a later line needs more than one match or
  /// only narrower lines above it.
  static bool is_better(const LineReading& each, const LineReading& best,
                        std::size_t widest_above) {
    if (each.found <= best.found) return false;
    if (each.line == best.line || widest_above == 0) return true;
    const bool best_will_do = best.found > 0 && best.complete;
    const bool below_title = widest_above < each.filled_cells;
    return best_will_do ? below_title && each.complete : below_title || each.found > 1;
  }

  LineReading read(std::size_t line, std::size_t reading) const {
    LineReading candidate{{.line = line, .reading = reading, .cells = lines_.cells(line, reading)}};
    candidate.filled_cells = count_filled(candidate.cells);
    std::unordered_set<std::string> cells;
    for (const std::string& cell : candidate.cells) cells.insert(loose_name(cell));
    for (std::size_t column = 0; column < names_.size(); ++column) {
      if (cells.contains(names_[column])) {
        ++candidate.found;
      } else if (!may_be_missing(options_.columns[column])) {
        candidate.complete = false;
      }
    }
    return candidate;
  }

  const FirstLines& lines_;
  const ReadOptions& options_;
  std::vector<std::string> names_;
};

}  // namespace

std::size_t count_filled(std::span<const std::string> cells) {
  return static_cast<std::size_t>(
      std::ranges::count_if(cells, [](const std::string& cell) { return !trimmed(cell).empty(); }));
}

FoundHeader search_header(const FirstLines& lines, const ReadOptions& options) {
  return HeaderSearch(lines, options).find();
}

void report_lines_above(const FoundHeader& header, std::string_view line, const InputFile& file,
                        const ReadRequest& request) {
  if (header.data_above) {
    file_error(file.name, "has a line above its header that could be data: " + printable(line),
               "E503")
        .note(formatted("the declared columns are in the line: {}", printable(join(header.cells))))
        .help("set `skip_rows` in the Source's `options` to the number of lines above the header")
        .raise();
  }
  if (header.line == 0) return;
  request.warn(adapted("passed over the lines above the header", file.name)
                   .help("to choose how many, set `skip_rows` in the Source's `options`"));
}

}  // namespace headrace
