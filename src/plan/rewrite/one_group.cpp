#include "plan/rewrite/one_group.h"

namespace headrace {

bool holds_one_group(const Binder& binder, const Stream& input, std::span<const ColumnId> keys,
                     std::string_view what) {
  if (!binder.options().rewrite || keys.empty()) return false;
  Plan& plan = binder.plan();
  const std::string names = plan.columns.names(keys);
  const auto note = [&](bool applied, std::string why, std::string advice = {}) {
    plan.rewrites.push_back(
        {"one_group_at_a_time", binder.node_id(), applied, std::move(why), std::move(advice)});
    return applied;
  };

  if (!input.order.prefix_of(keys)) {
    return note(false,
                formatted("{} holds every group: the order does not start with {}", what, names),
                input.order.lost ? input.order.lost->fix
                                 : formatted("if the input is sorted by {}, declare it", names));
  }
  if (spans_files(plan, input)) {
    return note(false, formatted("{} spans files, and the order holds only within each", what));
  }
  return note(true,
              formatted("{} holds one group at a time: the order starts with {}", what, names));
}

}  // namespace headrace
