#include "plan/steps/window.h"

#include <algorithm>

#include "base/strings.h"

namespace headrace {
namespace {

bool can_fail_a_row(const Window::Running& value) {
  return value.function == cxl::WindowFunction::CumulativeSum &&
         value.result.type.kind != Kind::Float;
}

}  // namespace

std::string Window::describe(const ColumnCatalog& columns) const {
  std::vector<std::string> names;
  names.reserve(totals.size() + running.size());
  for (const Total& total : totals) names.push_back(total.result.name);
  for (const Running& value : running) names.push_back(value.result.name);
  return formatted("over {}: {}",
                   keys.empty() ? "all rows" : "each group of " + columns.names(keys),
                   names.empty() ? "nothing" : join(names));
}

std::vector<ColumnSet> Window::narrow(const ColumnSet& wanted, bool keep_failures) {
  std::erase_if(totals, [&](const Total& total) {
    return !wanted.contains(total.result.id) && !(keep_failures && total.can_fail());
  });
  std::erase_if(running, [&](const Running& value) {
    return !wanted.contains(value.result.id) && !(keep_failures && can_fail_a_row(value));
  });
  ColumnSet needs = wanted;
  needs.insert(ColumnSet(keys));
  for (const SortKey& key : order) needs.insert(key.column);
  for (const Total& total : totals) {
    needs.erase(total.result.id);
    for (const Field& arg : total.args) needs.insert(arg.id);
  }
  for (const Running& value : running) {
    needs.erase(value.result.id);
    if (value.arg) needs.insert(value.arg->id);
  }
  return {needs};
}

bool Window::can_fail() const {
  return std::ranges::any_of(totals, &Total::can_fail) ||
         std::ranges::any_of(running, can_fail_a_row);
}

std::string SortWithinGroups::describe(const ColumnCatalog& columns) const {
  return formatted("sort by {} within each group of {}", describe_order(keys, columns),
                   describe_order(groups, columns));
}

std::vector<ColumnSet> SortWithinGroups::narrow(const ColumnSet& wanted, bool /*keep_failures*/) {
  ColumnSet needs = wanted;
  for (const SortKey& key : groups) needs.insert(key.column);
  for (const SortKey& key : keys) needs.insert(key.column);
  return {needs};
}

}  // namespace headrace
