#include "plan/steps/read.h"

#include <algorithm>

#include "base/strings.h"
#include "format/file_format.h"

namespace headrace {

std::vector<const Read::PartitionKey*> Read::checked_keys() const {
  std::vector<const PartitionKey*> keys;
  // By position, a file's own key is mistaken for a column only if the schema has one after it.
  // Ids rise in the schema's order.
  const auto precedes_column = [&](const PartitionKey& key) {
    return !fields.empty() && key.field.id < fields.back().id;
  };
  if (options.format->reads_by_position(options) &&
      std::ranges::none_of(partition_keys, precedes_column)) {
    return keys;
  }
  for (const PartitionKey& key : partition_keys) {
    if (!options.format->skips_columns || built.contains(key.field.id)) keys.push_back(&key);
  }
  return keys;
}

std::vector<std::string> Read::folder_keys() const {
  std::vector<std::string> names;
  for (const PartitionKey* key : checked_keys()) names.push_back(key->spec.name_in_file());
  return names;
}

ColumnSet Read::tested() const {
  ColumnSet columns;
  for (const SortKey& key : declared_order) columns.insert(key.column);
  for (const cxl::ExprPtr& filter : filters) columns.insert(cxl::columns_read(*filter));
  return columns;
}

std::string Read::describe(const ColumnCatalog& columns) const {
  std::vector<std::string> names;
  for (const Field& field : fields) {
    if (built.contains(field.id)) names.push_back(field.name);
  }
  const std::size_t unbuilt = fields.size() - names.size();
  for (const PartitionKey& key : partition_keys) {
    if (built.contains(key.field.id)) names.push_back(key.field.name);
  }
  std::string text = formatted("read {} from {}", names.empty() ? "no columns" : join(names),
                               counted(file_count - skipped_files.size(), "file"));
  if (unbuilt > 0) {
    text += formatted(", {} {} more", options.format->skips_columns ? "skipping" : "only checking",
                      unbuilt);
  }
  std::vector<std::string> conditions;
  conditions.reserve(filters.size());
  for (const cxl::ExprPtr& filter : filters) conditions.push_back(cxl::to_text(*filter, columns));
  if (!conditions.empty()) text += "; keep rows where " + join(conditions, "; and ");
  if (!declared_order.empty())
    text += "; verify the order " + describe_order(declared_order, columns);
  if (sample_rows) text += "; stop after " + counted(*sample_rows, "row");
  return text;
}

std::vector<ColumnSet> Read::narrow(const ColumnSet& wanted, bool /*keep_failures*/) {
  built = tested();
  built.insert(wanted);
  return {};
}

}  // namespace headrace
