#include "plan/rewrite/drop_sort.h"

#include <algorithm>

namespace headrace {

bool is_already_sorted(const Binder& binder, const Stream& input, std::span<const SortKey> keys) {
  if (!binder.options().rewrite) return false;
  Plan& plan = binder.plan();
  const std::vector<SortKey>& proven = input.order.keys;
  const std::string sort = formatted("the sort by {}", describe_order(keys, plan.columns));
  const auto note = [&](bool applied, std::string why, std::string advice = {}) {
    plan.rewrites.push_back(
        {"drop_sort", binder.node_id(), applied, std::move(why), std::move(advice)});
    return applied;
  };
  const auto satisfies = [&](const SortKey& has, const SortKey& wants) {
    const bool may_be_null = plan.columns[has.column].type.nullable;
    return has.column == wants.column && has.descending == wants.descending &&
           (has.nulls_first == wants.nulls_first || !may_be_null);
  };

  if (input.order.lost) {
    return note(false,
                formatted("{} stays: the order was lost at `{}`", sort, input.order.lost->node));
  }
  if (proven.empty()) return false;
  if (proven.size() < keys.size() ||
      !std::ranges::equal(std::span(proven).first(keys.size()), keys, satisfies)) {
    return note(false, formatted("{} stays: the rows come sorted by {}", sort,
                                 describe_order(proven, plan.columns)));
  }
  if (spans_files(plan, input)) {
    return note(false, formatted("{} stays: the order holds only within each file", sort));
  }
  return note(true, formatted("{} is left out: the rows have that order already", sort));
}

}  // namespace headrace
