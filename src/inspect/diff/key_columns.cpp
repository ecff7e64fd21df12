#include "inspect/diff/key_columns.h"

#include <algorithm>
#include <ranges>
#include <string>
#include <vector>

#include "base/diagnostic.h"
#include "base/strings.h"

namespace headrace::comparison {
namespace {

std::vector<std::string> columns_in_file(const DiffResult& result, std::size_t file) {
  std::vector<std::string> names = result.columns;
  names.append_range(result.own_columns[file]);
  return names;
}

/// A column's whole name wins, as the other reading can be given one name at a time.
std::vector<std::string> names_in_key_entry(const std::string& entry,
                                            const std::vector<std::string>& known) {
  const auto is_known = [&](const std::string& name) { return std::ranges::contains(known, name); };
  if (!entry.contains(',') || is_known(entry)) return {entry};
  auto parts = entry | std::views::split(',') | std::ranges::to<std::vector<std::string>>();
  if (std::ranges::all_of(parts, is_known)) return parts;
  // A misspelt name with a comma stays whole, so that the error can suggest the right one.
  const auto meant = closest(entry, known);
  if (meant && meant->contains(',')) return {entry};
  return parts;
}

[[noreturn]] void raise_missing_key(const std::string& name, const DiffRequest& request,
                                    const DiffResult& result) {
  const bool first_has_it = std::ranges::contains(result.own_columns[0], name);
  const std::size_t file = first_has_it || result.rows[0] == 0 ? 1 : 0;
  Diagnostic::error("E454", formatted("the key column `{}` is not in {}", printable(name),
                                      printable(request.paths[file])))
      .suggest(name, columns_in_file(result, file))
      .exits(ExitCode::Io)
      .raise();
}

}  // namespace

void put_key_first(const DiffRequest& request, DiffResult& result) {
  std::vector<std::string> known = columns_in_file(result, 0);
  known.append_range(result.own_columns[1]);
  std::vector<std::string> key;
  for (const std::string& entry : request.key) {
    for (const std::string& name : names_in_key_entry(entry, known))
      if (!std::ranges::contains(key, name)) key.push_back(name);
  }
  // Columns are known only from rows.
  if (result.rows[0] + result.rows[1] > 0) {
    for (const std::string& name : key)
      if (std::erase(result.columns, name) == 0) raise_missing_key(name, request, result);
    result.columns.insert(result.columns.begin(), key.begin(), key.end());
  }
  result.by_key = {.key = key, .changed_in = std::vector<std::uint64_t>(result.columns.size())};
}

}  // namespace headrace::comparison
