#include "inspect/open_groups.h"

#include <algorithm>
#include <map>
#include <utility>

#include "exec/execute.h"
#include "exec/in_sequence.h"
#include "plan/bind/bind_graph.h"
#include "plan/finish.h"
#include "plan/steps/aggregate.h"
#include "plan/steps/demand.h"

namespace headrace {
namespace {

using Key = std::vector<Value>;

struct KeyBefore {
  bool operator()(const Key& a, const Key& b) const {
    return std::ranges::lexicographical_compare(
        a, b, [](const Value& x, const Value& y) { return std::is_lt(compare(x, y)); });
  }
};

/// The first and the last row of each group.
struct Extents {
  std::map<Key, std::pair<std::size_t, std::size_t>, KeyBefore> of_group;
  std::size_t rows = 0;

  void add(const Batch& batch, std::span<const ColumnId> keys, std::size_t most_rows) {
    for (Row row = 0; row < batch.size() && rows < most_rows; ++row, ++rows) {
      Key key;
      for (const ColumnId id : keys) key.push_back(batch[id].value(row));
      of_group.try_emplace(std::move(key), rows, rows).first->second.second = rows;
    }
  }
};

std::vector<std::uint32_t> count(const Extents& extents, bool closes_early) {
  std::vector<int> changes(extents.rows + 1);
  for (const auto& [key, extent] : extents.of_group) {
    ++changes[extent.first];
    --changes[closes_early ? extent.second + 1 : extents.rows];
  }
  std::vector<std::uint32_t> counts;
  counts.reserve(extents.rows);
  int open = 0;
  for (std::size_t row = 0; row < extents.rows; ++row) counts.push_back(open += changes[row]);
  return counts;
}

}  // namespace

std::vector<std::uint32_t> count_open_groups(const Graph& graph, std::string_view node,
                                             std::size_t most_rows, const PlanOptions& planning,
                                             RunOptions options) {
  Plan plan = bind_graph(graph, planning);
  const auto step = std::ranges::find_if(plan.steps, [&](const Step& each) {
    return plan.nodes[each.node].name == node && each.as<Aggregate>() != nullptr;
  });
  HEADRACE_CHECK(step != plan.steps.end());
  const Aggregate::Method method = step->as<Aggregate>()->method;
  std::vector<ColumnId> keys = step->as<Aggregate>()->key_ids();
  if (method == Aggregate::Method::Merging) {
    // Each file's part of a group is closed on its own, and the parts are merged afterwards.
    const Schema& input = plan.nodes[plan.nodes[step->node].inputs.front()].ports.front().schema;
    if (const Field* file = input.find_hidden(hidden_name::kFile)) keys.push_back(file->id);
  }

  Extents extents;
  Demand demand;
  demand.columns.emplace_back(keys);
  demand.make_operator = [&](Run&, const Step&) {
    extents = {};
    return make_in_sequence([&](const Batch& batch) { extents.add(batch, keys, most_rows); });
  };
  replace_sinks(plan, std::move(demand), {step->inputs.front()});
  finish_plan(plan, planning.rewrite);
  options.discard_outputs = true;
  execute(plan, options);
  return count(extents, method != Aggregate::Method::Hash);
}

}  // namespace headrace
