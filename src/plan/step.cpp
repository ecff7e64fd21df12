#include "plan/step.h"

#include "base/strings.h"

namespace headrace {

ColumnSet FailureSite::columns() const {
  ColumnSet ids;
  if (origin) ids.insert(*origin);
  if (route_column) ids.insert(*route_column);
  if (position) ids.insert(*position);
  for (const Field& field : row) ids.insert(field.id);
  for (const Field& field : correlation_key) ids.insert(field.id);
  return ids;
}

std::string describe_order(std::span<const SortKey> keys, const ColumnCatalog& columns) {
  std::vector<std::string> parts;
  for (const SortKey& key : keys) {
    parts.push_back(formatted("{}{}{}", columns[key.column].name, key.descending ? " desc" : "",
                              key.nulls_first ? " nulls first" : ""));
  }
  return join(parts);
}

}  // namespace headrace
