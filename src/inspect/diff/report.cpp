// The result of a comparison, for a person to read.
#include "inspect/diff/diff.h"

#include "inspect/diff/key_report.h"
#include "inspect/table.h"

namespace headrace {
namespace {

std::string describe_mismatch(const DiffResult::ByteMismatch& place, const SideNames& names) {
  std::string text = formatted("first difference at byte {}, on line {}\n", place.byte, place.line);
  for (std::size_t file = 0; file < names.size(); ++file) {
    const std::optional<std::string>& excerpt = place.excerpts[file];
    text += formatted("  {}: {}\n", names[file], excerpt ? printable(*excerpt) : "(the file ends)");
  }
  return text;
}

Table table_of(const DiffResult& result, const SideNames& names) {
  Table table{.columns = {{"file"}, {"row"}}};
  for (const std::string& column : result.columns) table.columns.push_back({column});
  table.columns.push_back({""});
  for (const Difference& difference : result.differences) {
    std::vector<std::string> columns;
    columns.reserve(difference.columns.size());
    for (const std::size_t column : difference.columns) columns.push_back(result.columns[column]);
    for (std::size_t file = 0; file < names.size(); ++file) {
      if (!difference.values[file]) continue;
      std::vector<Value>& row = table.rows.emplace_back(*difference.values[file]);
      row.insert(row.begin(),
                 {Value(names[file]), Value(static_cast<std::int64_t>(difference.row))});
      if (!columns.empty()) {
        row.emplace_back("differs in " + join(columns));
      } else {
        row.emplace_back(
            difference.copies == 1
                ? std::string("no partner")
                : formatted("{} without a partner", counted(difference.copies, "such row")));
      }
    }
  }
  return table;
}

}  // namespace

std::string describe_differences(const DiffResult& result, const SideNames& names) {
  if (result.first_byte) return describe_mismatch(*result.first_byte, names);
  std::string text;
  for (std::size_t file = 0; file < names.size(); ++file) {
    if (result.own_columns[file].empty()) continue;
    text += formatted("columns only in {}: {}\n", names[file],
                      printable(join(result.own_columns[file]), 1000));
  }
  if (result.by_key) return text + comparison::describe_by_key(result, *result.by_key, names);
  if (result.differences.empty()) return text;
  return text + table_text(table_of(result, names));
}

std::string verdict(const DiffRequest& request, const DiffResult& result, const SideNames& names) {
  if (request.equality == Equality::Bytes)
    return result.equal() ? "equal: the same bytes" : "not equal: the bytes differ";
  std::string sense = request.equality == Equality::Ordered ? "in the same order" : "in any order";
  if (result.by_key) sense = formatted("by `{}`", printable(join(result.by_key->key, "`, `")));
  if (request.tolerance > 0) sense += formatted(", within {}", request.tolerance);
  if (result.bytes_spilled > 0)
    sense += formatted(" (spilling {})", byte_size(result.bytes_spilled));
  if (result.equal()) return formatted("equal: {}, {}", counted(result.rows[0], "row"), sense);
  if (const auto& by_key = result.by_key) {
    const bool columns_differ = !result.own_columns[0].empty() || !result.own_columns[1].empty();
    return formatted("not equal: {}{} added, {} removed, {} changed and {} unchanged, {}",
                     columns_differ ? "the columns differ; " : "",
                     counted(by_key->own_rows[1], "row"), counted(by_key->own_rows[0], ""),
                     counted(by_key->changed, ""), counted(by_key->unchanged, ""), sense);
  }
  if (result.unmatched[0] + result.unmatched[1] == 0)
    return formatted("not equal: the columns differ, but the shared ones agree, {}", sense);
  return formatted("not equal: {} of {} in {} and {} of {} in {} have no equal {}",
                   result.unmatched[0], counted(result.rows[0], "row"), names[0],
                   result.unmatched[1], counted(result.rows[1], "row"), names[1], sense);
}

}  // namespace headrace
