#include "format/csv/infer/start.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/buffer.h"
#include "base/strings.h"
#include "column/parse.h"
#include "format/adaptation.h"
#include "format/csv/format.h"
#include "format/csv/options.h"
#include "format/csv/preamble.h"
#include "format/csv/scanner.h"
#include "format/encoding.h"
#include "format/header_search.h"

namespace headrace::csv {
namespace {

/// Of two that fit as well the earlier is taken: a comma is the likeliest to stand in a cell.
constexpr std::string_view kDelimiters = "\t;|,";
constexpr std::size_t kMaxRows = 1000;
constexpr std::size_t kMaxTitleRows = 100;
constexpr std::size_t kMaxTitleLines = 4;

struct Line {
  std::vector<std::string> cells;
  std::size_t begin = 0;
  std::size_t end = 0;  ///< Where its line end is.

  std::size_t filled() const { return count_filled(cells); }
  bool is_remark() const { return cells.front().starts_with('#'); }
  /// Unlike `#7,Ada`, it cannot be a row of a table of that width.
  bool is_comment(std::size_t width) const {
    return is_remark() && cells.size() != width &&
           (cells.size() == 1 || cells.front().starts_with("# "));
  }
};
using Lines = std::span<const Line>;

struct Table {
  char delimiter = ',';
  std::vector<Line> lines;
  std::size_t width = 1;
  /// The share of the lines that have that width.
  double agreement = 0;
};

/// The whole rows of `text` that hold anything.
std::vector<Line> cut_lines(std::string_view text, Syntax syntax) {
  const Buffer index((text.size() + kScanSlack) * sizeof(CellEnd));
  const ScanResult found = scan(text.data(), 0, text.size(), syntax, {}, index.as<CellEnd>());
  std::vector<Line> lines;
  Line line;
  std::size_t at = 0;
  for (std::size_t i = 0; i < found.cells && lines.size() < kMaxRows; ++i) {
    if (line.cells.empty()) at = line.begin = text.find_first_not_of("\r\n", at);
    line.end = offset_of(index.as<CellEnd>()[i]);
    const std::string_view written = text.substr(at, line.end - at);
    std::string& cell = line.cells.emplace_back(written);
    cell.resize(unquote(written, syntax, cell.data()) - cell.data());
    at = line.end + 1;
    if (!is_line_end(text[line.end])) continue;
    if (line.filled() > 0) lines.push_back(std::move(line));
    line = {};
  }
  return lines;
}

Table cut_table(std::string_view text, char delimiter, char quote = '"',
                std::optional<char> escape = {}) {
  Table table{delimiter, cut_lines(text, {delimiter, quote, escape})};
  std::map<std::size_t, std::size_t> counts;
  std::size_t most = 0;
  std::size_t total = 0;
  for (const Line& line : table.lines) {
    if (line.is_remark() && line.cells.size() == 1) continue;
    ++total;
    if (line.cells.size() == 1 || ++counts[line.cells.size()] <= most) continue;
    table.width = line.cells.size();
    ++most;
  }
  if (total > 0) table.agreement = static_cast<double>(most) / static_cast<double>(total);
  return table;
}

bool looks_like_value(std::string_view cell) {
  cell = trimmed(cell);
  const std::size_t digit = cell.find_first_of("0123456789");
  return digit <= 2 && cell.find_first_not_of("0123456789+-.,:/ TZeE%") == std::string_view::npos &&
         cell.find_first_of("TZeE") > digit;
}

bool is_year(std::string_view cell) {
  const std::int64_t number = parse_int(trimmed(cell)).value_or(0);
  return number >= 1900 && number <= 2100;
}

enum class Role : std::uint8_t { Unclear, Header, Data };

/// What one cell says of its row, given the cells below it.
Role role_in_column(std::string_view top, std::size_t cell, Lines below) {
  if (trimmed(top).empty() || is_null_word(trimmed(top)) || is_non_finite_word(trimmed(top)))
    return Role::Unclear;
  std::size_t values = 0;
  std::size_t words = 0;
  bool all_years = true;
  bool recurs = false;
  for (const Line& line : below) {
    const std::string_view text = cell < line.cells.size() ? trimmed(line.cells[cell]) : "";
    if (text.empty() || is_null_word(text) || is_non_finite_word(text) || line.is_remark())
      continue;
    ++(looks_like_value(text) ? values : words);
    all_years = all_years && is_year(text);
    recurs = recurs || text == top;
  }
  if (looks_like_value(top)) {
    const bool is_label = values == 0 || (is_year(top) && !all_years && !recurs);
    return is_label ? Role::Unclear : Role::Data;
  }
  if (values > 2 * words) return Role::Header;
  return recurs ? Role::Data : Role::Unclear;
}

/// A word above a column of numbers or dates outweighs all else.
Role role_of_first(Lines lines) {
  Role role = Role::Unclear;
  for (std::size_t cell = 0; cell < lines.front().cells.size(); ++cell) {
    const Role said = role_in_column(lines.front().cells[cell], cell, lines.subspan(1));
    if (said == Role::Header) return said;
    if (said == Role::Data) role = said;
  }
  return std::ranges::all_of(lines.front().cells, looks_like_value) && lines.size() == 1
             ? Role::Data
             : role;
}

/// One column under a name, whose cells only happen to hold a delimiter, as `1,5` does.
bool is_one_column(const Table& table) {
  const Lines lines = table.lines;
  if (table.width == 1) return true;
  if (lines.front().cells.size() > 1 || lines.front().is_remark()) return false;
  const auto is_wide = [](const Line& line) { return line.cells.size() > 1; };
  const Lines body(std::ranges::find_if(lines, is_wide), lines.end());
  const auto wide = static_cast<std::size_t>(std::ranges::count_if(body, is_wide));
  if (role_of_first(body) == Role::Header) return wide * 2 < body.size();
  return wide < 2 || wide * 10 < body.size() * 9 || (table.delimiter == ',' && table.width == 2);
}

Table choose_table(std::string_view text) {
  const std::string_view hint = text.substr(text.starts_with('"') ? 1 : 0);
  if (hint.starts_with("sep=") && kDelimiters.contains(hint[4])) {
    Table table = cut_table(text, hint[4]);
    if (table.lines.size() > 1) table.lines.erase(table.lines.begin());
    table.width = std::max(table.width, table.lines.front().cells.size());
    return table;
  }
  Table best;
  for (const char delimiter : kDelimiters) {
    Table table = cut_table(text, delimiter);
    if (table.agreement > best.agreement && !is_one_column(table)) best = std::move(table);
  }
  if (best.width > 1) return best;
  for (const char unused : std::string_view(",;\t|\x1F")) {
    best = cut_table(text, unused);
    if (best.width == 1) break;
  }
  return best;
}

/// A spreadsheet fills a title's row with empty cells.
bool may_be_title(const Line& line) {
  return line.is_remark() ||
         (line.filled() * 2 <= line.cells.size() && trimmed(line.cells.back()).empty());
}

/// The first line that does not look like a title.
std::size_t likely_first_row(const Table& table) {
  const Lines lines = table.lines;
  const auto next_row = [&](std::size_t from, bool past_titles) {
    const auto is_row = [&](const Line& line) {
      return line.cells.size() == table.width && !(past_titles && may_be_title(line));
    };
    return static_cast<std::size_t>(std::ranges::find_if(lines.subspan(from), is_row) -
                                    lines.begin());
  };
  const std::size_t first = next_row(0, false);
  if (first >= std::min(lines.size(), kMaxTitleRows)) return 0;

  if (const std::size_t later = next_row(first, true);
      later < std::min(lines.size(), kMaxTitleRows)) {
    const Role role = role_of_first(lines.subspan(later));
    const bool plain_title = lines[first].filled() == 1 && table.width > 2;
    if (role == Role::Header || (role == Role::Unclear && plain_title)) return later;
  }
  // A header need not have the width that most rows have.
  const bool names_above = first > 0 && lines[first - 1].filled() > 1 &&
                           !lines[first - 1].is_remark() &&
                           role_of_first(lines.subspan(first)) == Role::Data;
  return names_above ? first - 1 : first;
}

std::uint64_t count_line_ends(std::string_view text) {
  std::uint64_t count = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    count += is_line_end(text[at]) && !text.substr(at).starts_with("\r\n") ? 1 : 0;
  }
  return count;
}

/// Whether no line above `row` could be data or its header. A title is a few lines of one cell of
/// words, above an empty line or above what is plainly a header. Where the delimiter `is_guessed`,
/// lines without it may start a file of one column, so only an empty line shows them to be a title.
bool is_below_title(const Table& table, std::size_t row, std::string_view text, bool is_guessed) {
  const Lines lines = table.lines;
  std::size_t titles = 0;
  std::size_t like_rows = 0;
  bool may_be_one_column = false;
  for (const Line& line : lines.first(row)) {
    if (line.is_comment(table.width) || line.cells.front().starts_with("sep=")) continue;
    if (++titles == 1) may_be_one_column = is_guessed && line.cells.size() == 1;
    if (line.filled() > 1 || std::ranges::any_of(line.cells, looks_like_value)) ++like_rows;
  }
  if (titles == 0) return true;
  const std::string_view gap = text.substr(0, lines[row].begin).substr(lines[row - 1].end);
  const bool is_set_off = count_line_ends(gap) > 1 && gap != kDoubledCrLf;
  const bool is_header = role_of_first(lines.subspan(row)) == Role::Header;
  if (titles > kMaxTitleLines) return false;
  // A title may hold the delimiter, or be a date.
  if (like_rows > 0) return like_rows == 1 && is_set_off && is_header;
  return is_set_off || (is_header && !may_be_one_column);
}

struct TableStart {
  std::size_t row = 0;
  /// As in `CsvHeader`.
  std::optional<std::uint64_t> doubtful_lines = {};
};

TableStart find_start(const Table& table, std::string_view text, bool is_guessed) {
  const std::size_t likely = likely_first_row(table);
  if (is_below_title(table, likely, text, is_guessed)) return {likely};
  const auto first = std::ranges::find_if_not(
      table.lines, [&](const Line& line) { return line.is_comment(table.width); });
  return {static_cast<std::size_t>(first - table.lines.begin()),
          count_line_ends(text.substr(0, table.lines[likely].begin))};
}

/// Whether the rows and their header differ in width only by delimiters at the end of a line.
bool differs_by_empty_cells(Lines rows, std::size_t width) {
  const std::size_t shared = std::min(width, rows.front().cells.size());
  return std::ranges::all_of(rows, [&](const Line& line) {
    return std::ranges::all_of(std::span(line.cells).subspan(std::min(shared, line.cells.size())),
                               &std::string::empty);
  });
}

/// Returns whether the header gave each column a name of its own.
bool name_columns(std::span<const std::string> header, std::vector<ColumnSpec>& columns) {
  std::set<std::string, std::less<>> written;
  for (const std::string& cell : header) written.emplace(trimmed(cell));
  std::set<std::string> taken;
  bool as_written = header.size() == columns.size();
  for (std::size_t cell = 0; cell < columns.size(); ++cell) {
    const std::string_view given = cell < header.size() ? trimmed(header[cell]) : "";
    const std::string stem =
        given.empty() ? formatted("col_{}", cell) : with_bad_bytes_escaped(given);
    std::string name = stem;
    for (int copy = 2; taken.contains(name) || (name != given && written.contains(name)); ++copy) {
      name = formatted("{}_{}", stem, copy);
    }
    as_written = as_written && name == given;
    taken.insert(name);
    columns[cell] = {.name = {name}, .type = {Kind::String}};
  }
  // The reader takes a space after every delimiter as part of it, unless a name claims the space.
  const auto after_space = [](const std::string& cell) { return cell.starts_with(' '); };
  if (as_written && header.size() > 1 && std::ranges::all_of(header.subspan(1), after_space))
    return true;
  for (std::size_t cell = 0; cell < columns.size(); ++cell) {
    ColumnSpec& column = columns[cell];
    // Without a header, a name such as `col_2` would ask for that cell.
    if (as_written || column.name.text.starts_with("col_")) {
      const std::string source = as_written ? header[cell] : formatted("col_{}", cell);
      if (source != column.name.text) column.source_name = source;
    }
  }
  return as_written;
}

void find_comments(Lines rows, std::size_t width, Inference& found) {
  const auto is_data = [&](const Line& line) {
    return line.is_remark() && !line.is_comment(width);
  };
  if (std::ranges::none_of(rows, &Line::is_remark) || std::ranges::any_of(rows, is_data)) return;
  own(found.options).comment = "#";
  found.notes.emplace_back("Lines that start with `#` are taken for comments.");
}

void find_columns(std::string_view text, Lines rows, std::size_t width, bool has_comments,
                  Inference& found) {
  ReadOptions& options = found.options;
  const Line& first = rows.front();
  const Role role = role_of_first(rows);
  if (role != Role::Data && !differs_by_empty_cells(rows, width)) width = first.cells.size();
  options.columns.resize(width);
  options.has_header =
      name_columns(role == Role::Data ? std::vector<std::string>() : first.cells, options.columns);
  if (role == Role::Data) {
    found.notes.emplace_back(
        "The first row looks like data, so columns are read by position and can be renamed freely. "
        "If it is a header, add 1 to `skip_rows`.");
  } else if (!options.has_header) {
    options.skip_rows = count_line_ends(text.substr(0, first.end)) + 1;
    found.notes.emplace_back(
        "The header lacks a name or repeats one, so it is skipped and columns are read by "
        "position.");
  } else if (role == Role::Unclear && rows.size() > 1) {
    found.notes.emplace_back(
        "The first row is taken for the header. If it is data, set the option `has_header: "
        "false`.");
  }
  if (has_comments) find_comments(rows, width, found);
}

std::string_view after_lines(std::string_view text, std::uint64_t count) {
  for (; count > 0 && !text.empty(); --count) {
    text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size() - 1));
    text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  }
  return text;
}

/// The usual delimiter if it divides the first line, and otherwise the likeliest.
Table given_table(std::string_view text, const ReadOptions& options) {
  const SourceOptions& given = own(options);
  const auto cut = [&](char delimiter) {
    Table table = cut_table(text, delimiter, given.quote, given.escape);
    std::erase_if(table.lines, [&](const Line& line) {
      return !given.comment.empty() && text.substr(line.begin).starts_with(given.comment);
    });
    return table;
  };
  Table usual = cut(given.likely_delimiter());
  if (given.delimiter || usual.lines.empty() || usual.lines.front().cells.size() > 1) return usual;
  const Table likeliest = choose_table(text);
  if (likeliest.width == 1) return usual;
  Table guessed = cut(likeliest.delimiter);
  // If no title can be above it, a first line of one cell shows a file of one column.
  const bool starts_here = options.skip_rows || !options.has_header;
  if (guessed.lines.empty() || (starts_here && guessed.lines.front().cells.size() == 1))
    return usual;
  return guessed;
}

}  // namespace

CsvHeader read_csv_header(std::string_view start, bool is_all, ReadOptions options) {
  const ReadOptions given = options;
  ByteWriter padded;
  padded.append(after_lines(start, given.skip_rows.value_or(0)));
  if (is_all) padded.append('\n');
  const std::string_view text = padded.view();
  const Table table = given_table(text, given);
  if (table.lines.empty()) return {options};
  if (table.delimiter != own(given).usual_delimiter) own(options).delimiter = table.delimiter;

  const auto skip_to = [&](std::size_t offset) {
    options.skip_rows = given.skip_rows.value_or(0) + count_line_ends(text.substr(0, offset));
  };
  const bool is_guessed = !own(given).delimiter && table.delimiter != own(given).usual_delimiter;
  const auto [row, doubtful_lines] =
      given.has_header && !given.skip_rows ? find_start(table, text, is_guessed) : TableStart{};
  const Line& first = table.lines[row];
  if (row > 0) skip_to(first.begin);
  options.columns.resize(first.cells.size());
  options.has_header =
      name_columns(given.has_header ? first.cells : std::vector<std::string>(), options.columns);
  // A header that lacks or repeats a name is passed over, and columns are read by position.
  if (given.has_header && !options.has_header) {
    skip_to(first.end + 1);
    // The first row then gives the width, with the empty cell after a last delimiter.
    const Lines rows = Lines(table.lines).subspan(row);
    if (rows.size() > 1 && rows[1].cells.size() == first.cells.size() + 1 &&
        rows[1].cells.back().empty()) {
      options.columns.resize(rows[1].cells.size());
      name_columns(first.cells, options.columns);
    }
  }
  return {options, doubtful_lines};
}

Inference read_csv_start(std::string_view start, bool is_all, std::optional<char> delimiter) {
  ByteWriter padded;
  padded.append(start);
  if (is_all) padded.append('\n');
  const std::string_view text = padded.view();
  Table table = delimiter ? cut_table(text, *delimiter) : choose_table(text);
  Inference found{.options = {.format = format()}};
  if (table.lines.empty()) return found;

  const bool is_guessed = table.delimiter != ',' && table.delimiter != '\t';
  const auto [first, doubtful_lines] = find_start(table, text, is_guessed);
  if (doubtful_lines) {
    std::string keys = formatted("`skip_rows: {}`", *doubtful_lines);
    if (Table column = cut_table(text, ','); is_guessed && first == 0 &&
                                             table.lines.front().cells.size() == 1 &&
                                             column.width == 1 && !column.lines.empty()) {
      keys += formatted(" and `delimiter: \"{}\"`", table.delimiter);
      table = std::move(column);
    }
    found.notes.push_back(
        formatted("The first lines could be rows, and are read. If they are a title, set "
                  "{} and declare the columns below it.",
                  keys));
  }
  own(found.options).delimiter = table.delimiter;
  const std::string_view above = text.substr(0, table.lines[first].begin);
  if (above.find_first_not_of("\r\n") != std::string_view::npos) {
    found.options.skip_rows = count_line_ends(above);
  }
  if (first > 0) {
    const Line& title = table.lines.front();
    found.notes.push_back(
        formatted("`skip_rows` passes over what looks like a title: {}",
                  printable(text.substr(title.begin, title.end - title.begin), 60)));
  }
  find_columns(text, Lines(table.lines).subspan(first), table.width, /*has_comments=*/!delimiter,
               found);
  return found;
}

}  // namespace headrace::csv
