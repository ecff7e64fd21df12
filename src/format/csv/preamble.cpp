#include "format/csv/preamble.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "format/adaptation.h"
#include "format/column_parser.h"
#include "format/csv/options.h"

namespace headrace::csv {
namespace {

constexpr std::string_view kLineEnds = "\r\n";

Syntax syntax_of(const SourceOptions& options, char delimiter) {
  return {delimiter, options.quote, options.escape};
}

/// The size of the first line with its line end, or of all of `text` if it has none.
std::size_t line_size(std::string_view text) {
  const std::size_t end = text.find_first_of(kLineEnds);
  if (end == std::string_view::npos) return text.size();
  return end + (text.substr(end).starts_with(kLineEnds) ? 2 : 1);
}

/// Returns false at the end of the file. `skip_rows` counts `kDoubledCrLf` as two lines, but the
/// last to be skipped leaves no half of it behind as a blank one.
bool skip_line(ByteSource& bytes, bool is_last) {
  for (std::size_t wanted = 256;; wanted = kFirstLook) {
    const std::string_view text = bytes.peek(wanted);
    const std::size_t size = line_size(text);
    if (size < text.size() || text.size() < wanted) {
      const bool may_be_half = is_last && text.substr(0, size).ends_with('\r');
      bytes.skip(size);
      if (may_be_half && bytes.peek(kLineEnds.size()).starts_with(kLineEnds))
        bytes.skip(kLineEnds.size());
      return size > 0;
    }
    bytes.skip(size - kLineEnds.size());
  }
}

/// What a first line such as `sep=;` names. Spreadsheets write it in quotes too, and pad it.
std::optional<char> announced_delimiter(std::string_view text, char quote) {
  constexpr std::string_view kKey = "sep=";
  text = text.substr(0, text.find_first_of(kLineEnds));
  if (text.starts_with(quote)) text.remove_prefix(1);
  if (text.size() <= kKey.size() || loose_name(text.substr(0, kKey.size())) != kKey) return {};
  const char delimiter = text[kKey.size()];
  const std::string padding = {delimiter, quote, ' '};
  const bool alone = text.find_first_not_of(padding, kKey.size()) == std::string_view::npos;
  return alone && delimiter != quote && (delimiter & 0x80) == 0 ? std::optional(delimiter)
                                                                : std::nullopt;
}

/// One way to read a file's start.
struct Candidate {
  std::size_t lines_before = 0;  ///< Without blank ones and comments.
  std::size_t offset = 0;
  char delimiter = ',';
  std::size_t found = 0;  ///< Declared columns.
  bool complete = true;   ///< It has all that may not be missing.
  std::size_t filled_cells = 0;
  std::vector<std::string> cells = {};
  /// A line above it that could be data.
  std::optional<std::string> data_above = {};
};

class HeaderSearch {
 public:
  HeaderSearch(const ReadOptions& options, std::string_view text, bool whole_file)
      : options_(options) {
    buffer_.append(text);
    if (whole_file) buffer_.append('\n');
    for (const ColumnSpec& column : options.columns) {
      names_.push_back(loose_name(column.name_in_file()));
    }
  }

  Candidate find(std::string_view delimiters, std::size_t max_lines) const {
    std::vector<std::size_t> lines;
    Candidate header = best(delimiters, max_lines, lines);
    Candidate above;
    for (const std::size_t offset : std::span(lines).first(header.lines_before)) {
      Candidate line = read({.offset = offset, .delimiter = header.delimiter});
      // An earlier table has a header of its own, which may have other columns.
      const bool is_in_table = above.found > 0 && line.cells.size() == above.cells.size() &&
                               line.filled_cells >= std::min<std::size_t>(line.cells.size(), 2);
      if (is_in_table || could_be_row(line, header)) {
        const std::string_view rest = buffer_.view().substr(offset);
        header.data_above = rest.substr(0, rest.find_first_of(kLineEnds));
        break;
      }
      above = std::move(line);
    }
    return header;
  }

 private:
  /// Takes the first line, unless another reading is plainly better. `lines` gets the offset of
  /// each that it has tried.
  Candidate best(std::string_view delimiters, std::size_t max_lines,
                 std::vector<std::size_t>& lines) const {
    std::optional<Candidate> best;
    std::vector<std::size_t> widest_above(delimiters.size());
    std::size_t offset = 0;
    for (std::size_t line = 0; line < max_lines && offset < buffer_.size();) {
      const std::string_view rest = buffer_.view().substr(offset);
      const bool is_comment =
          !own(options_).comment.empty() && rest.starts_with(own(options_).comment);
      if (!is_line_end(rest.front()) && !is_comment) {
        lines.push_back(offset);
        for (std::size_t i = 0; i < delimiters.size(); ++i) {
          const Candidate each = read({line, offset, delimiters[i]});
          if (!best || is_better(each, *best, widest_above[i])) best = each;
          if (best->found == names_.size()) return *best;
          widest_above[i] = std::max(widest_above[i], each.filled_cells);
        }
        ++line;
      }
      offset += line_size(rest);
    }
    return best.value_or(Candidate{.delimiter = delimiters.front()});
  }

  /// A line of the header's width could be a row if it is as full, or if the schema allows it. Text
  /// in a single cell is a title.
  bool could_be_row(const Candidate& line, const Candidate& header) const {
    const std::size_t width = header.cells.size();
    const bool has_width = line.cells.size() == width ||
                           (line.cells.size() == width + 1 && line.cells.back().empty()) ||
                           (line.cells.size() < width && own(options_).pads_short_rows);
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
  static bool is_better(const Candidate& each, const Candidate& best, std::size_t widest_above) {
    if (each.found <= best.found) return false;
    if (each.offset == best.offset || widest_above == 0) return true;
    const bool best_will_do = best.found > 0 && best.complete;
    const bool below_title = widest_above < each.filled_cells;
    return best_will_do ? below_title && each.complete : below_title || each.found > 1;
  }

  Candidate read(Candidate candidate) const {
    const Syntax syntax = syntax_of(own(options_), candidate.delimiter);
    const std::string_view rest = buffer_.view().substr(candidate.offset);
    ScanState state;
    std::optional<FirstRow> row = first_row_in(rest.substr(0, line_size(rest)), syntax, state);
    if (!row) row = first_row_in(rest, syntax, state);
    if (row) candidate.cells = std::move(row->cells);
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

  const ReadOptions& options_;
  ByteWriter buffer_;
  std::vector<std::string> names_;
};

Candidate find_header(ByteSource& bytes, const ReadOptions& options, std::optional<char> known) {
  constexpr std::size_t kSearchedBytes = std::size_t{64} << 10;
  constexpr std::size_t kSearchedLines = 30;
  std::string delimiters(1, known.value_or(own(options).usual_delimiter));
  const auto search = [&](std::size_t wanted, std::size_t lines) {
    const std::string_view text = bytes.peek(wanted);
    return HeaderSearch(options, text, text.size() < wanted).find(delimiters, lines);
  };
  if (Candidate plain = search(kFirstLook, 1); plain.found == options.columns.size()) {
    return plain;
  }
  for (const char other : std::string_view(known ? "" : ",;\t|")) {
    if (other != own(options).quote && other != own(options).escape &&
        other != delimiters.front()) {
      delimiters += other;
    }
  }
  return search(kSearchedBytes, own(options).skip_rows ? 1 : kSearchedLines);
}

/// Whether each delimiter outside quotes has a space after it, and no space starts the line.
bool is_spaced(std::string_view line, Syntax syntax) {
  bool in_quotes = false;
  bool found = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == syntax.escape) {
      ++at;
      continue;
    }
    if (syntax.is_quote(line[at])) in_quotes = !in_quotes;
    if (in_quotes || line[at] != syntax.delimiter) continue;
    if (!line.substr(at + 1).starts_with(' ')) return false;
    found = true;
  }
  return found && !line.starts_with(' ');
}

std::string describe(char delimiter) {
  return delimiter == '\t' ? "a tab" : formatted("`{}`", printable({&delimiter, 1}));
}

}  // namespace

std::size_t count_filled(std::span<const std::string> cells) {
  return static_cast<std::size_t>(
      std::ranges::count_if(cells, [](const std::string& cell) { return !trimmed(cell).empty(); }));
}

std::optional<FirstRow> first_row_in(std::string_view text, Syntax syntax, ScanState& state) {
  const Buffer index((text.size() + kScanSlack) * sizeof(CellEnd));
  const ScanResult found = scan_rows(text.data(), 0, text.size(), syntax, index.as<CellEnd>());
  state = found.state;
  if (found.rows == 0) return std::nullopt;
  FirstRow row{.bytes = text.find_first_not_of("\r\n")};
  for (const CellEnd* end = index.as<CellEnd>();; ++end) {
    const std::string_view written = text.substr(row.bytes, offset_of(*end) - row.bytes);
    std::string& cell = row.cells.emplace_back(written);
    cell.resize(static_cast<std::size_t>(unquote(written, syntax, cell.data()) - cell.data()));
    if (!row.stray && has_stray_quote(written, syntax)) row.stray = written;
    row.bytes = offset_of(*end) + 1;
    // The row takes both CRs of `kDoubledCrLf`, also where the text stops short of the LF.
    const std::string_view ending = text.substr(offset_of(*end), kDoubledCrLf.size());
    if (ending.size() > 1 && kDoubledCrLf.starts_with(ending)) ++row.bytes;
    if (is_line_end(text[offset_of(*end)]) || row.cells.size() > kMaxColumns) return row;
  }
}

Syntax skip_preamble(ByteSource& bytes, const InputFile& file, const ReadRequest& request) {
  const SourceOptions& options = own(request.options);
  std::optional<char> delimiter = options.delimiter;
  std::uint64_t lines = options.skip_rows.value_or(0);
  if (const auto announced = announced_delimiter(bytes.peek(kFirstLook), options.quote)) {
    if (!options.skip_rows) lines = 1;
    if (!delimiter && lines > 0) {
      delimiter = announced;
      request.warn(adapted(
          formatted("took {} as the delimiter, as a `sep=` line says", describe(*announced)),
          file.name));
    }
  }
  while (lines > 0 && skip_line(bytes, lines == 1)) --lines;
  if (!options.has_header) return syntax_of(options, delimiter.value_or(options.usual_delimiter));

  const Candidate header = find_header(bytes, request.options, delimiter);
  if (header.data_above) {
    file_error(file.name,
               "has a line above its header that could be data: " + printable(*header.data_above),
               "E503")
        .note(formatted("the declared columns are in the line: {}", printable(join(header.cells))))
        .help("set `skip_rows` in the Source's `options` to the number of lines above the header")
        .raise();
  }
  if (header.delimiter != delimiter.value_or(options.usual_delimiter)) {
    request.warn(adapted(formatted("took {} as the delimiter, which shows the declared columns",
                                   describe(header.delimiter)),
                         file.name)
                     .help("to choose it yourself, set `delimiter` in the Source's `options`"));
  }
  if (header.lines_before > 0) {
    request.warn(adapted("passed over the lines above the header", file.name)
                     .help("to choose how many, set `skip_rows` in the Source's `options`"));
  }
  bytes.skip(header.offset);
  return syntax_of(options, header.delimiter);
}

Prefilter choose_prefilter(ByteSource& bytes, Syntax syntax, const InputFile& file,
                           const ReadRequest& request) {
  const ReadOptions& options = request.options;
  const auto declares_space = [](const ColumnSpec& column) {
    return column.name_in_file().starts_with(' ');
  };
  const std::string_view text = bytes.peek(kFirstLook);
  const std::string_view rest = text.substr(line_size(text));
  const bool spaced = own(options).has_header && syntax.delimiter != ' ' &&
                      is_spaced(text.substr(0, line_size(text)), syntax) &&
                      is_spaced(rest.substr(0, line_size(rest)), syntax) &&
                      std::ranges::none_of(options.columns, declares_space);
  if (spaced)
    request.warn(adapted("took the space after each delimiter as a part of it", file.name));
  return {own(options).comment, spaced};
}

}  // namespace headrace::csv
