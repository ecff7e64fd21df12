#include "plan/steps/write.h"

#include <algorithm>

#include "base/strings.h"
#include "format/file_format.h"

namespace headrace {

std::string Write::describe(const ColumnCatalog& /*columns*/) const {
  std::string text =
      formatted("write {} to {}", counted(sources.size(), "column"), printable(path.text));
  if (extras) text += ", with any undeclared ones";
  if (file) text += ", one output for each input file";
  std::vector<std::string> keys;
  keys.reserve(partition_keys.size());
  for (const Field& key : partition_keys) keys.push_back(key.name);
  if (!keys.empty()) text += ", in a folder for each " + join(keys);
  if (split) text += ", in parts";
  if (any_row_order) text += ", in any row order";
  return text;
}

std::vector<ColumnSet> Write::narrow(const ColumnSet& wanted, bool /*keep_failures*/) {
  ColumnSet needed = wanted;
  for (const Source& source : sources) {
    if (source.id) needed.insert(*source.id);
  }
  for (const std::optional<ColumnId>& id : {extras, origin, file, group_key}) {
    if (id) needed.insert(*id);
  }
  for (const Field& key : partition_keys) needed.insert(key.id);
  return {needed};
}

bool Write::can_fail() const {
  return request.options.format->can_reject_rows(request) ||
         std::ranges::any_of(sources, [](const Source& each) { return each.declared.has_value(); });
}

}  // namespace headrace
