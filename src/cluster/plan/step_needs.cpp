#include "cluster/plan/step_needs.h"

#include <algorithm>

#include "base/strings.h"
#include "cluster/plan/distributed_plan.h"
#include "exec/sink/flow.h"
#include "format/compression.h"
#include "format/file_format.h"
#include "plan/steps/aggregate.h"
#include "plan/steps/call.h"
#include "plan/steps/compute.h"
#include "plan/steps/distinct.h"
#include "plan/steps/gate.h"
#include "plan/steps/join.h"
#include "plan/steps/limit.h"
#include "plan/steps/number.h"
#include "plan/steps/read.h"
#include "plan/steps/sort.h"
#include "plan/steps/synthesize.h"
#include "plan/steps/window.h"
#include "plan/steps/write.h"

namespace headrace::cluster {
namespace {

template <class... Kinds>
bool is_one_of(const Step& step) {
  return (... || (step.as<Kinds>() != nullptr));
}

template <class Items, class Member>
std::vector<ColumnId> ids_in(const Items& items, Member member) {
  std::vector<ColumnId> ids(items.size());
  std::ranges::transform(items, ids.begin(), member);
  return ids;
}

}  // namespace

StepNeeds::StepNeeds(const Plan& plan)
    : plan_(plan), readers_(step_readers(plan, plan.schedule)), estimates_(plan.steps.size()) {
  for (const StepId id : plan.schedule) estimates_[id] = estimate(plan.steps[id]);
}

bool StepNeeds::is_rowwise(StepId id) const {
  const Step& step = plan_.steps[id];
  if (const Gate* gate = step.as<Gate>()) return gate->key.empty();
  // The coordinator adds up what passes a RowCap.
  return is_one_of<Compute, Call, Number, Synthesize, RowCap>(step);
}

std::optional<std::vector<ColumnId>> StepNeeds::groups(StepId id) const {
  const Step& step = plan_.steps[id];
  if (const auto* window = step.as<Window>()) return window->keys;
  if (const auto* sort = step.as<SortWithinGroups>()) return ids_in(sort->groups, &SortKey::column);
  if (const auto* call = step.as<GroupCall>()) return call->key_ids();
  if (const auto* pick = step.as<PickMatch>()) return std::vector{pick->position};
  if (const auto* collect = step.as<CollectMatches>()) return std::vector{collect->position};
  if (const auto* gate = step.as<Gate>(); gate != nullptr && !gate->key.empty()) {
    return ids_in(gate->key, &Field::id);
  }
  if (const auto* distinct = step.as<Distinct>(); distinct != nullptr && distinct->grouped) {
    return distinct->keys;
  }
  if (const auto* write = step.as<Write>(); write != nullptr && !write->partition_keys.empty()) {
    return ids_in(write->partition_keys, &Field::id);
  }
  // Such states point into the task's own store, so they cannot cross.
  const auto* aggregate = step.as<Aggregate>();
  if (aggregate != nullptr && step.operation.streams(0) && aggregate->keeps_values()) {
    return aggregate->key_ids();
  }
  return std::nullopt;
}

std::string StepNeeds::why_one_writer(StepId id) const {
  const Step& step = plan_.steps[id];
  const Write& write = *step.as<Write>();
  const std::string_view obstacle = [&]() -> std::string_view {
    if (!std::ranges::all_of(write.sources, [](const auto& each) { return each.id.has_value(); })) {
      return "maps a column that is not declared, and must see all rows to tell if one has it";
    }
    if (joins_from_parts(plan_, id)) return {};
    if (!write.partition_keys.empty() && !may_widen(plan_, step)) return {};
    if (!write.partition_keys.empty())
      return "writes undeclared columns, which all its files share";
    if (write.split) return "is split, and where a part ends depends on all rows before it";
    const auto joiner = write.request.options.format->join_parts(write.request);
    if (!joiner) return "writes a typed file, which cannot be joined from parts";
    if (compression_of(write.path.text) != Compression::None) {
      return "is compressed, in blocks that depend on all rows before them";
    }
    return joiner->obstacle(may_widen(plan_, step));
  }();
  return obstacle.empty() ? "" : formatted("`{}` {}", plan_.nodes[step.node].name, obstacle);
}

std::optional<std::size_t> StepNeeds::grouping_keys(StepId sort) const {
  const std::vector<ColumnId> by = ids_in(plan_.steps[sort].as<Sort>()->keys, &SortKey::column);
  std::optional<std::size_t> fewest;
  std::vector<bool> seen(plan_.steps.size());
  for (std::vector<StepId> open = {sort}; !open.empty();) {
    const StepId from = open.back();
    open.pop_back();
    for (const auto [id, input] : readers_[from]) {
      if (seen[id] || !plan_.steps[id].operation.streams(input)) continue;
      seen[id] = true;
      open.push_back(id);
      const std::optional<std::vector<ColumnId>> keys = groups(id);
      if (!keys || keys->empty() || keys->size() > fewest.value_or(by.size())) continue;
      if (ColumnSet(*keys) == ColumnSet(std::span(by).first(keys->size()))) fewest = keys->size();
    }
  }
  return fewest;
}

bool StepNeeds::only_groups(StepId sort) const {
  const std::optional<std::size_t> keys = grouping_keys(sort);
  bool has_window = false;
  for (StepId id = sort; keys && readers_[id].size() == 1;) {
    id = readers_[id].front().step;
    const Step& step = plan_.steps[id];
    if (step.as<Sort>() != nullptr) return has_window && step.node == plan_.steps[sort].node;
    if (const Window* window = step.as<Window>(); window != nullptr && !has_window) {
      has_window = window->keys.size() == keys;
      if (!has_window) return false;
    } else if (!is_one_of<Compute, GroupCall, Synthesize>(step)) {
      return false;
    }
  }
  return false;
}

bool StepNeeds::any_order_will_do(StepId id) const {
  // Dead letters have an order of their own.
  if (plan_.settings.errors.continues) return false;
  return std::ranges::all_of(readers_[id], [&](const Reading& reader) {
    const Step& step = plan_.steps[reader.step];
    if (const Write* write = step.as<Write>()) {
      return write->any_row_order && write->partition_keys.empty() && !write->split &&
             !may_widen(plan_, step);
    }
    return is_one_of<Compute, Call, RowCap>(step) && any_order_will_do(reader.step);
  });
}

std::uint64_t StepNeeds::estimate(const Step& step) const {
  constexpr std::uint64_t kUnpackedPerByte = 4;
  constexpr std::uint64_t kRowBytes = 256;
  constexpr std::uint64_t kMax = std::uint64_t{1} << 52;

  std::uint64_t bytes = 0;
  if (const Read* read = step.as<Read>()) {
    for (const PlannedFile& file :
         std::span(plan_.files).subspan(read->first_file, read->file_count)) {
      const bool is_packed = read->options.format->compresses_itself ||
                             compression_of(file.input.name) != Compression::None;
      bytes += file.input.size * (is_packed ? kUnpackedPerByte : 1);
    }
  }
  for (const StepId input : step.inputs) bytes = std::min(bytes + estimates_[input], kMax);
  if (const Limit* limit = step.as<Limit>(); limit != nullptr && limit->rows < bytes / kRowBytes) {
    return limit->rows * kRowBytes;
  }
  const Aggregate* const aggregate = step.as<Aggregate>();
  return aggregate != nullptr && aggregate->is_global() && !aggregate->keeps_values() ? 0 : bytes;
}

}  // namespace headrace::cluster
