#include "format/csv/preamble.h"

#include <algorithm>
#include <utility>

#include "format/adaptation.h"
#include "format/csv/options.h"
#include "format/header_search.h"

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

struct HeaderLine {
  FoundHeader header;
  std::size_t offset = 0;
  char delimiter = ',';
  std::string data_above = {};
};

/// `text` is padded.
HeaderLine header_in(std::string_view text, std::string_view delimiters, std::size_t max_lines,
                     const ReadOptions& options) {
  const std::string& comment = own(options).comment;
  std::vector<std::string_view> rests;
  for (std::string_view rest = text; rests.size() < max_lines && !rest.empty();
       rest.remove_prefix(line_size(rest))) {
    if (!is_line_end(rest.front()) && (comment.empty() || !rest.starts_with(comment)))
      rests.push_back(rest);
  }
  const auto cells = [&](std::size_t line, std::size_t reading) {
    const Syntax syntax = syntax_of(own(options), delimiters[reading]);
    const std::string_view rest = rests[line];
    ScanState state;
    std::optional<FirstRow> row = first_row_in(rest.substr(0, line_size(rest)), syntax, state);
    if (!row) row = first_row_in(rest, syntax, state);
    return std::move(row).value_or(FirstRow()).cells;
  };
  HeaderLine found{search_header(
      {rests.size(), delimiters.size(), cells, own(options).pads_short_rows}, options)};
  found.delimiter = delimiters[found.header.reading];
  if (!rests.empty()) found.offset = text.size() - rests[found.header.line].size();
  if (const std::optional<std::size_t> above = found.header.data_above)
    found.data_above = rests[*above].substr(0, rests[*above].find_first_of(kLineEnds));
  return found;
}

HeaderLine find_header(ByteSource& bytes, const ReadOptions& options, std::optional<char> known) {
  constexpr std::size_t kSearchedBytes = std::size_t{64} << 10;
  std::string delimiters(1, known.value_or(own(options).usual_delimiter));
  const auto search = [&](std::size_t wanted, std::size_t lines) {
    ByteWriter text;
    text.append(bytes.peek(wanted));
    if (text.size() < wanted) text.append('\n');
    return header_in(text.view(), delimiters, lines, options);
  };
  if (HeaderLine plain = search(kFirstLook, 1); plain.header.found == options.columns.size()) {
    return plain;
  }
  for (const char other : std::string_view(known ? "" : ",;\t|")) {
    if (other != own(options).quote && other != own(options).escape &&
        other != delimiters.front()) {
      delimiters += other;
    }
  }
  return search(kSearchedBytes, options.skip_rows ? 1 : kSearchedLines);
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

Syntax skip_preamble(std::unique_ptr<ByteSource>& bytes, const InputFile& file,
                     const ReadRequest& request) {
  const SourceOptions& options = own(request.options);
  std::optional<char> delimiter = options.delimiter;
  std::uint64_t lines = request.options.skip_rows.value_or(0);
  if (const auto announced = announced_delimiter(bytes->peek(kFirstLook), options.quote)) {
    if (!request.options.skip_rows) lines = 1;
    if (!delimiter && lines > 0) {
      delimiter = announced;
      request.warn(adapted(
          formatted("took {} as the delimiter, as a `sep=` line says", describe(*announced)),
          file.name));
    }
  }
  while (lines > 0 && skip_line(*bytes, lines == 1)) --lines;
  bytes = with_short_delimiter(std::move(bytes), options, options.comment);
  if (!request.options.has_header)
    return syntax_of(options, delimiter.value_or(options.usual_delimiter));

  const HeaderLine header = find_header(*bytes, request.options, delimiter);
  if (header.delimiter != delimiter.value_or(options.usual_delimiter)) {
    request.warn(adapted(formatted("took {} as the delimiter, which shows the declared columns",
                                   describe(header.delimiter)),
                         file.name)
                     .help("to choose it yourself, set `delimiter` in the Source's `options`"));
  }
  report_lines_above(header.header, header.data_above, file, request);
  bytes->skip(header.offset);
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
  const bool spaced = options.has_header && syntax.delimiter != ' ' &&
                      is_spaced(text.substr(0, line_size(text)), syntax) &&
                      is_spaced(rest.substr(0, line_size(rest)), syntax) &&
                      std::ranges::none_of(options.columns, declares_space);
  if (spaced)
    request.warn(adapted("took the space after each delimiter as a part of it", file.name));
  return {own(options).comment, spaced};
}

}  // namespace headrace::csv
