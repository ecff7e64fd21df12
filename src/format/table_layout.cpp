#include "format/table_layout.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "column/parse.h"
#include "format/adaptation.h"

namespace headrace {
namespace {

std::string name_by_position(std::size_t cell) { return formatted("col_{}", cell); }

/// Gives its declared spelling to each name that differs from it only in letter case or in the
/// spaces around it, unless the header has that spelling too.
void respell_names(std::vector<std::string>& names, const ReadRequest& request,
                   std::string_view file_name) {
  const std::vector<ColumnSpec>& columns = request.options.columns;
  std::vector<std::string> loose;  // Empty for a name that is declared as it is.
  bool padded = false;
  std::unordered_set<std::string> present(names.begin(), names.end());
  for (const ColumnSpec& column : columns) {
    const std::string& declared = column.name_in_file();
    if (present.contains(declared)) continue;
    for (const std::string& name : std::span(names).subspan(loose.size())) {
      const bool taken = std::ranges::contains(columns, name, &ColumnSpec::name_in_file);
      loose.push_back(taken ? "" : loose_name(name));
    }
    const std::string wanted = loose_name(declared);
    const auto found = std::ranges::find(loose, wanted);
    if (found == loose.end() || wanted.empty()) continue;
    std::string& name = names[found - loose.begin()];
    if (const auto other = std::find(found + 1, loose.end(), wanted); other != loose.end()) {
      file_error(file_name,
                 formatted("has two columns that `{}` could mean: `{}` and `{}`", declared,
                           printable(name), printable(names[other - loose.begin()])))
          .at(column.name.span)
          .help("name one of them in the column's `source_name`")
          .raise();
    }
    request.warn(adapted_names(file_name));
    padded = padded || trimmed(name).size() < name.size();
    name = declared;
    present.insert(declared);
    found->clear();
  }
  for (std::size_t cell = 0; padded && cell < names.size(); ++cell) {
    if (!loose[cell].empty()) names[cell] = std::string(trimmed(names[cell]));
  }
}

}  // namespace

TableLayout::TableLayout(const InputFile& file, const ReadRequest& request) : file_name(file.name) {
  const ReadOptions& options = request.options;
  declared.reserve(options.columns.size());
  for (std::size_t column = 0; column < options.columns.size(); ++column) {
    declared.push_back({ColumnParser(options, column, &request.warn, request.conventions),
                        std::nullopt, is_nullable_text(options.columns[column].column_type())});
  }
}

TableLayout::Names TableLayout::bind_by_name(Names header, const ReadRequest& request) {
  const ReadOptions& options = request.options;
  Names names = std::move(header);
  bool met_blank = false;
  for (std::size_t cell = 0; cell < names.size(); ++cell) {
    // Spreadsheets leave any number of columns without a name.
    if (names[cell].empty() && std::exchange(met_blank, true)) names[cell] = name_by_position(cell);
  }
  respell_names(names, request, file_name);
  std::unordered_map<std::string_view, std::size_t> cells;
  for (std::size_t cell = 0; cell < names.size(); ++cell) {
    const auto [first, is_new] = cells.emplace(names[cell], cell);
    if (is_new) continue;
    const bool is_read =
        options.on_unmapped != OnUnmapped::Drop ||
        std::ranges::contains(options.columns, names[cell], &ColumnSpec::name_in_file);
    if (!is_read) continue;
    file_error(file_name, formatted("has two columns named `{}`: columns {} and {}",
                                    printable(names[cell]), first->second + 1, cell + 1))
        .help(
            "rename one in the file, or leave both undeclared and set `on_unmapped: {mode: drop}`")
        .help("to read both by position, set `has_header: false` and `skip_rows: 1`")
        .raise();
  }
  for (std::size_t column = 0; column < options.columns.size(); ++column) {
    const auto found = cells.find(options.columns[column].name_in_file());
    if (found != cells.end()) declared[column].cell = found->second;
  }
  list_undeclared(names);
  return names;
}

TableLayout::Names TableLayout::bind_by_position(std::size_t first_row_cells, bool pads_short_rows,
                                                 const ReadOptions& options) {
  constexpr std::string_view kPrefix = "col_";
  width = std::max<std::size_t>(first_row_cells, 1);
  for (std::size_t column = 0; column < options.columns.size(); ++column) {
    const std::string_view name = options.columns[column].name_in_file();
    const auto asked =
        name.starts_with(kPrefix) ? parse_int(name.substr(kPrefix.size())) : std::nullopt;
    const bool asks = asked && *asked >= 0 && std::cmp_less(*asked, kMaxColumns);
    const std::size_t cell = asks ? static_cast<std::size_t>(*asked) : column;
    declared[column].cell = cell;
    if (pads_short_rows || !may_be_missing(options.columns[column])) {
      width = std::max(width, cell + 1);
    }
  }
  for (Declared& column : declared) {
    if (column.cell >= width) column.cell.reset();
  }
  Names names;
  for (std::size_t cell = 0; cell < width; ++cell) names.push_back(name_by_position(cell));
  list_undeclared(names);
  return names;
}

void TableLayout::list_undeclared(const Names& names) {
  width = names.size();
  std::vector<bool> is_declared(width);
  for (const Declared& column : declared) {
    if (column.cell) is_declared[*column.cell] = true;
  }
  for (std::size_t cell = 0; cell < width; ++cell) {
    if (!is_declared[cell]) undeclared.push_back({names[cell], cell});
  }
}

void TableLayout::finish(const Names& names, const ReadRequest& request) {
  for (const std::string& key : request.folder_keys) {
    const auto own = std::ranges::find(undeclared, key, &Undeclared::name);
    key_cells.emplace_back();
    if (own == undeclared.end()) continue;
    key_cells.back() = own->cell;
    undeclared.erase(own);
  }
  for (std::size_t column = 0; column < declared.size(); ++column) {
    if (declared[column].cell) continue;
    declared[column].why_missing = report_missing_column(request, column, names, file_name);
  }

  if (request.options.on_unmapped == OnUnmapped::Reject && !undeclared.empty()) {
    file_error(file_name, formatted("has a column `{}` that the schema does not declare",
                                    printable(undeclared.front().name)))
        .help("declare it, or set `on_unmapped: {mode: drop}` in place of `reject`")
        .raise();
  }
}

TableLayout::Names TableLayout::undeclared_names() const {
  return std::ranges::to<std::vector>(std::views::transform(undeclared, &Undeclared::name));
}

}  // namespace headrace
