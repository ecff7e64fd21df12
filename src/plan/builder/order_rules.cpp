// What the builder concludes from the sort order, and how it tells the author.
#include <algorithm>

#include "plan/builder/plan_builder.h"

namespace headrace {
namespace {

/// A function that notes the answer of `rule` in the plan, and returns it.
auto noting(const PlanBuilder& builder, std::string_view rule) {
  return [&builder, rule](bool applied, std::string why, std::string advice = {}) {
    builder.plan().rewrites.push_back(
        {rule, builder.node_id(), applied, std::move(why), std::move(advice)});
    return applied;
  };
}

}  // namespace

OrderLoss PlanBuilder::loss(std::string why, std::string fix, Span span) const {
  if (fix.empty()) fix = formatted("add a `sort` node after `{}`", name());
  return {name(), std::move(why), std::move(fix), span ? std::move(span) : node().span};
}

std::string PlanBuilder::why_not_grouped(const Order& order) const {
  if (order.lost)
    return formatted("the order was lost: `{}` {}", order.lost->node, order.lost->why);
  if (order.keys.empty()) return "its input has no sort order";
  return formatted("its input is sorted by {}, which does not start with the `group_by` fields",
                   describe_order(order.keys, plan_.columns));
}

std::span<const PlannedFile> PlanBuilder::separate_files(const Relation& rows) const {
  if (!rows.order.per_file) return {};
  const auto files = std::ranges::equal_range(plan_.files, rows.source, {}, &PlannedFile::source);
  return files.size() > 1 ? files : std::span<const PlannedFile>();
}

bool PlanBuilder::is_already_sorted(const Relation& rows, std::span<const SortKey> keys) const {
  if (!options_.rewrite) return false;
  const auto note = noting(*this, "drop_sort");
  const std::vector<SortKey>& proven = rows.order.keys;
  const std::string sort = formatted("the sort by {}", describe_order(keys, plan_.columns));
  const auto satisfies = [&](const SortKey& has, const SortKey& wants) {
    const bool may_be_null = plan_.columns[has.column].type.nullable;
    return has.column == wants.column && has.descending == wants.descending &&
           (has.nulls_first == wants.nulls_first || !may_be_null);
  };

  if (const std::optional<OrderLoss>& lost = rows.order.lost)
    return note(false, formatted("{} stays: the order was lost at `{}`", sort, lost->node));
  if (proven.empty()) return false;
  if (proven.size() < keys.size() ||
      !std::ranges::equal(std::span(proven).first(keys.size()), keys, satisfies)) {
    return note(false, formatted("{} stays: the rows come sorted by {}", sort,
                                 describe_order(proven, plan_.columns)));
  }
  if (!separate_files(rows).empty())
    return note(false, formatted("{} stays: the order holds only within each file", sort));
  return note(true, formatted("{} is left out: the rows have that order already", sort));
}

bool PlanBuilder::holds_one_group(const Relation& rows, std::span<const ColumnId> keys,
                                  std::string_view what) const {
  if (!options_.rewrite || keys.empty()) return false;
  const auto note = noting(*this, "one_group_at_a_time");
  const std::string names = plan_.columns.names(keys);
  if (!rows.order.prefix_of(keys)) {
    return note(false,
                formatted("{} holds every group: the order does not start with {}", what, names),
                rows.order.lost ? rows.order.lost->fix
                                : formatted("if the input is sorted by {}, declare it", names));
  }
  if (!separate_files(rows).empty())
    return note(false, formatted("{} spans files, and the order holds only within each", what));
  return note(true,
              formatted("{} holds one group at a time: the order starts with {}", what, names));
}

}  // namespace headrace
