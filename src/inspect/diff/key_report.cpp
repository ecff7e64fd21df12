#include "inspect/diff/key_report.h"

#include <algorithm>
#include <vector>

#include "base/strings.h"
#include "base/utf8.h"
#include "column/print.h"
#include "inspect/table.h"

namespace headrace::comparison {
namespace {

Value count_value(std::uint64_t count) { return Value(static_cast<std::int64_t>(count)); }

/// Rewrites two values that a table would show alike.
void set_apart(Value& before, Value& after) {
  constexpr std::size_t kLongStart = 32;
  constexpr std::size_t kContext = 12;
  if (before.is_null() || after.is_null()) return;
  const std::string a = to_text(before);
  const std::string b = to_text(after);
  if (a == b && before.kind() != after.kind()) {
    (before.kind() == Kind::String ? before : after) = Value('"' + a + '"');
    return;
  }
  const auto same = static_cast<std::size_t>(std::ranges::mismatch(a, b).in1 - a.begin());
  if (same < kLongStart || is_numeric(before.kind()) || is_numeric(after.kind())) return;
  std::size_t begin = same - kContext;
  while (begin > 0 && continues_character(a[begin])) --begin;
  before = Value("…" + a.substr(begin));
  after = Value("…" + b.substr(begin));
}

std::string own_rows_text(const DiffResult& result, std::size_t file) {
  Table table{.columns = {{"row"}}};
  for (const std::string& column : result.columns) table.columns.push_back({column});
  for (const Difference& difference : result.differences) {
    const auto& values = difference.values[file];
    if (!values || difference.values[1 - file]) continue;
    table.rows.push_back({count_value(difference.row)});
    table.rows.back().append_range(*values);
  }
  return table.rows.empty() ? "" : table_text(table);
}

/// A line for each value that changed.
std::string changed_rows_text(const DiffResult& result, const std::vector<std::string>& key) {
  Table table{.columns = {{"old row"}, {"new row"}}};
  for (const std::string& column : key) table.columns.push_back({column});
  table.columns.insert(table.columns.end(), {{"column"}, {"old"}, {""}, {"new"}});
  for (const Difference& difference : result.differences) {
    const auto& [old_values, new_values] = difference.values;
    if (!old_values || !new_values) continue;
    for (const std::size_t column : difference.columns) {
      Value before = (*old_values)[column];
      Value after = (*new_values)[column];
      set_apart(before, after);
      table.rows.push_back({count_value(difference.row), count_value(difference.partner_row)});
      std::vector<Value>& row = table.rows.back();
      row.insert(row.end(), old_values->begin(), old_values->begin() + std::ssize(key));
      row.insert(row.end(),
                 {Value(result.columns[column]), before, Value(std::string("->")), after});
    }
  }
  return table.rows.empty() ? "" : table_text(table);
}

std::string changed_columns_text(const DiffResult& result, const DiffResult::ByKey& by_key) {
  Table table{.columns = {{"column"}, {"rows changed"}}};
  for (std::size_t column = 0; column < result.columns.size(); ++column) {
    if (const std::uint64_t rows = by_key.changed_in[column]; rows > 0)
      table.rows.push_back({Value(result.columns[column]), count_value(rows)});
  }
  return table_text(table);
}

}  // namespace

std::string describe_by_key(const DiffResult& result, const DiffResult::ByKey& by_key,
                            const SideNames& names) {
  std::vector<std::string> sections;
  for (std::size_t file = 0; file < names.size(); ++file) {
    if (by_key.own_rows[file] == 0) continue;
    sections.push_back(formatted("{}: {} only in {}\n{}", file == 0 ? "removed" : "added",
                                 counted(by_key.own_rows[file], "row"), names[file],
                                 own_rows_text(result, file)));
  }
  if (by_key.changed > 0) {
    sections.push_back(formatted("changed: {} from {} to {}\n{}", counted(by_key.changed, "row"),
                                 names[0], names[1], changed_rows_text(result, by_key.key)));
    sections.push_back(changed_columns_text(result, by_key));
  }
  return join(sections, "\n");
}

}  // namespace headrace::comparison
