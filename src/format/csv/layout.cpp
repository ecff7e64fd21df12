#include "format/csv/layout.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "column/parse.h"
#include "format/adaptation.h"
#include "format/csv/preamble.h"
#include "format/encoding.h"

namespace headrace::csv {
namespace {

using Names = std::vector<std::string>;

Diagnostic file_error(const Layout& layout, std::string_view what) {
  return Diagnostic::error("", formatted("{} {}", printable(layout.file_name), what))
      .exits(ExitCode::Io);
}

FirstRow peek_first_row(ByteSource& bytes, const Layout& layout, bool is_header) {
  for (std::size_t wanted = 1024;; wanted *= 4) {
    const std::string_view front = bytes.peek(wanted);
    const bool whole_file = front.size() < wanted;
    ByteWriter text;
    text.append(front);
    if (whole_file) text.append('\n');
    ScanState state;
    if (std::optional<FirstRow> row = first_row_in(text.view(), layout.syntax, state)) {
      row->bytes = std::min(row->bytes, front.size());
      return std::move(*row);
    }
    if (whole_file && !state.in_quotes) return {};
    if (whole_file || wanted >= kMaxRowBytes) {
      raise_endless_row(layout, is_header ? 0 : 1, front, state.in_quotes);
    }
  }
}

std::string name_by_position(std::size_t cell) { return formatted("col_{}", cell); }

Names header_names(Names cells, const Layout& layout) {
  if (cells.empty()) {
    file_error(layout, "is empty: it has no header line")
        .help("to pass over empty files, set `min_size: 1` on the Source")
        .raise();
  }
  bool met_blank = false;
  for (std::size_t cell = 0; cell < cells.size(); ++cell) {
    std::string& name = cells[cell];
    if (!is_utf8(name)) {
      file_error(layout, formatted("has a header that is not UTF-8: \"{}\"", printable(name)))
          .help(std::string(kEncodingHelp))
          .raise();
    }
    // Spreadsheets leave any number of columns without a name.
    if (name.empty() && std::exchange(met_blank, true)) name = name_by_position(cell);
  }
  return cells;
}

/// Gives its declared spelling to each name that differs from it only in letter case or in the
/// spaces around it, unless the header has that spelling too.
void respell_names(Names& names, const ReadRequest& request, const Layout& layout) {
  const std::vector<ColumnSpec>& columns = request.options.columns;
  Names loose;  // Empty for a name that is declared as it is.
  bool padded = false;
  for (const ColumnSpec& column : columns) {
    const std::string& declared = column.name_in_file();
    if (std::ranges::contains(names, declared)) continue;
    for (const std::string& name : std::span(names).subspan(loose.size())) {
      const bool taken = std::ranges::contains(columns, name, &ColumnSpec::name_in_file);
      loose.push_back(taken ? "" : loose_name(name));
    }
    const std::string wanted = loose_name(declared);
    const auto found = std::ranges::find(loose, wanted);
    if (found == loose.end() || wanted.empty()) continue;
    std::string& name = names[found - loose.begin()];
    if (const auto other = std::find(found + 1, loose.end(), wanted); other != loose.end()) {
      file_error(layout, formatted("has two columns that `{}` could mean: `{}` and `{}`", declared,
                                   printable(name), printable(names[other - loose.begin()])))
          .at(column.name.span)
          .help("name one of them in the column's `source_name`")
          .raise();
    }
    request.warn(adapted_names(layout.file_name));
    padded = padded || trimmed(name).size() < name.size();
    name = declared;
    found->clear();
  }
  for (std::size_t cell = 0; padded && cell < names.size(); ++cell) {
    if (!loose[cell].empty()) names[cell] = std::string(trimmed(names[cell]));
  }
}

void bind_by_name(const Names& names, const ReadOptions& options, Layout& layout) {
  std::unordered_map<std::string_view, std::size_t> cells;
  for (std::size_t cell = 0; cell < names.size(); ++cell) {
    const auto [first, is_new] = cells.emplace(names[cell], cell);
    if (is_new) continue;
    const bool is_read =
        options.on_unmapped != OnUnmapped::Drop ||
        std::ranges::contains(options.columns, names[cell], &ColumnSpec::name_in_file);
    if (!is_read) continue;
    file_error(layout, formatted("has two columns named `{}`: columns {} and {}",
                                 printable(names[cell]), first->second + 1, cell + 1))
        .help(
            "rename one in the file, or leave both undeclared and set `on_unmapped: {mode: drop}`")
        .help("to read both by position, set `has_header: false` and `skip_rows: 1`")
        .raise();
  }
  for (std::size_t column = 0; column < options.columns.size(); ++column) {
    const auto found = cells.find(options.columns[column].name_in_file());
    if (found != cells.end()) layout.declared[column].cell = found->second;
  }
}

/// A column takes the cell at its place in the schema, or the one that a name like `col_2` asks
/// for. Returns the names of the cells, of which there are as many as in the first row unless that
/// is too short to be right.
Names bind_by_position(std::size_t first_row_cells, const ReadOptions& options, Layout& layout) {
  constexpr std::string_view kPrefix = "col_";
  std::size_t width = std::max<std::size_t>(first_row_cells, 1);
  for (std::size_t column = 0; column < options.columns.size(); ++column) {
    const std::string_view name = options.columns[column].name_in_file();
    const auto asked =
        name.starts_with(kPrefix) ? parse_int(name.substr(kPrefix.size())) : std::nullopt;
    const bool asks = asked && *asked >= 0 && std::cmp_less(*asked, kMaxColumns);
    const std::size_t cell = asks ? static_cast<std::size_t>(*asked) : column;
    layout.declared[column].cell = cell;
    if (!may_be_missing(options.columns[column])) width = std::max(width, cell + 1);
  }
  for (Layout::Declared& column : layout.declared) {
    if (column.cell >= width) column.cell.reset();
  }
  Names names;
  for (std::size_t cell = 0; cell < width; ++cell) names.push_back(name_by_position(cell));
  return names;
}

void list_undeclared(const Names& names, Layout& layout) {
  std::vector<bool> declared(names.size());
  for (const Layout::Declared& column : layout.declared) {
    if (column.cell) declared[*column.cell] = true;
  }
  for (std::size_t cell = 0; cell < names.size(); ++cell) {
    if (!declared[cell]) layout.undeclared.push_back({names[cell], cell});
  }
}

/// Takes the cells that repeat a folder's key out of the undeclared ones.
void find_folder_keys(const ReadRequest& request, Layout& layout) {
  const Names& keys = request.folder_keys;
  if (!request.options.has_header && !keys.empty() && layout.undeclared.size() == keys.size()) {
    Diagnostic::error("E568", formatted("{} has no header, and may hold its folders' keys too",
                                        printable(layout.file_name)))
        .help(
            "if it does, set `partitioned: false`; if not, declare a column for each of its cells")
        .exits(ExitCode::Io)
        .raise();
  }
  for (const std::string& key : keys) {
    const auto own = std::ranges::find(layout.undeclared, key, &Layout::Undeclared::name);
    layout.key_cells.emplace_back();
    if (own == layout.undeclared.end()) continue;
    layout.key_cells.back() = own->cell;
    layout.undeclared.erase(own);
  }
}

/// A column that may be missing reads as null, which would hide that it is misspelt or renamed.
void explain_missing(const Names& names, const ReadRequest& request, Layout& layout) {
  for (std::size_t column = 0; column < layout.declared.size(); ++column) {
    if (layout.declared[column].cell) continue;
    const ColumnSpec& spec = request.options.columns[column];
    Names unused;
    for (const Layout::Undeclared& other : layout.undeclared) unused.push_back(other.name);
    const std::optional<std::string> near = closest(spec.name_in_file(), unused);
    std::string& why = layout.declared[column].why_missing;
    why = formatted("the header has no column `{}`; ", spec.name_in_file());
    why += near ? formatted("did you mean `{}`?", printable(*near))
                : formatted("it has {}", printable(join(names)));
    if ((near || !spec.default_text) && may_be_missing(spec) && request.options.has_header) {
      request.warn(missing_column(why, spec, layout.file_name));
    }
  }
}

}  // namespace

Layout read_layout(ByteSource& bytes, Syntax syntax, const InputFile& file,
                   const ReadRequest& request) {
  const ReadOptions& options = request.options;
  Layout layout{.file_name = file.name, .syntax = syntax};
  for (std::size_t column = 0; column < options.columns.size(); ++column) {
    layout.declared.push_back(
        {ColumnParser(options, column, &request.warn, request.conventions), std::nullopt});
    layout.declared.back().parser.set_file(file.name, syntax.delimiter);
  }

  FirstRow first = peek_first_row(bytes, layout, options.has_header);
  if (first.cells.size() > kMaxColumns) {
    file_error(layout, formatted("has more than {}, the limit", counted(kMaxColumns, "column")))
        .help("check that its rows end in line breaks, and the Source's `delimiter`")
        .raise();
  }
  Names names;
  if (options.has_header) {
    bytes.skip(first.bytes);
    names = header_names(std::move(first.cells), layout);
    respell_names(names, request, layout);
    bind_by_name(names, options, layout);
  } else {
    names = bind_by_position(first.cells.size(), options, layout);
  }
  layout.width = names.size();
  list_undeclared(names, layout);
  find_folder_keys(request, layout);
  explain_missing(names, request, layout);

  if (options.on_unmapped == OnUnmapped::Reject && !layout.undeclared.empty()) {
    file_error(layout, formatted("has a column `{}` that the schema does not declare",
                                 printable(layout.undeclared.front().name)))
        .help("declare it, or set `on_unmapped: {mode: drop}` in place of `reject`")
        .raise();
  }
  return layout;
}

void raise_endless_row(const Layout& layout, std::uint64_t row, std::string_view text,
                       bool in_quotes) {
  constexpr std::size_t kShown = 80;
  const std::string place = row == 0 ? "its header" : formatted("row {}", row);
  const bool too_long = text.size() >= kMaxRowBytes;
  Diagnostic error =
      file_error(layout, too_long ? formatted("has more than {} in {}, the limit for one row",
                                              byte_size(kMaxRowBytes), place)
                                  : formatted("ends inside a quote that opens in {}", place));
  error.note(formatted("the row starts: {}", printable(text, kShown)));
  if (in_quotes) {
    error.help("close the quote; if quotes are plain text in this file, set another `quote_char`");
  }
  error.raise();
}

}  // namespace headrace::csv
