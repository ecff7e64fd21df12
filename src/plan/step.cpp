#include "plan/step.h"

#include <algorithm>

#include "format/file_format.h"
#include "plan/steps/all.h"

namespace headrace {

Operation Operation::clone() const {
  return visit(
      []<class Kind>(const Kind& kind) { return Operation(std::make_shared<Kind>(kind)); });
}

InputNeed Operation::need(std::size_t input) const {
  using enum Need;
  using enum Buffering;
  const auto runs_if_any = [](std::span<const Field> keys) {
    return InputNeed{keys.empty() ? AnyRows : Runs, column_ids(keys)};
  };
  return visit(Overloaded{
      // On a cluster, the coordinator adds up what the tasks of a RowCap let pass.
      [](const AnyOf<Compute, Call, Number, Synthesize, Merge, RowCap> auto&) {
        return InputNeed{};
      },
      // It has no input, but holds rows while it sorts a file to repair its order.
      [](const Read& read) {
        return InputNeed{
            AnyRows, {}, read.repair_unsorted && !read.declared_order.empty() ? Holds : None};
      },
      [&](const Write& write) {
        return write.is_grouped_by_files ? InputNeed{AnyRows, column_ids(write.partition_keys)}
                                         : runs_if_any(write.partition_keys);
      },
      [&](const Gate& gate) { return runs_if_any(gate.key); },
      [](const Demand& demand) {
        return InputNeed{InCaller, {}, demand.takes_memory ? Blocks : None};
      },
      [](const Hold&) { return InputNeed{AnyRows, {}, Blocks}; },
      [](const Limit&) { return InputNeed{AllRows}; },
      [](const Sort& sort) { return InputNeed{Ranges, column_ids(sort.keys), Blocks}; },
      [](const SortWithinGroups& sort) { return InputNeed{Runs, column_ids(sort.groups), Holds}; },
      [](const Window& window) { return InputNeed{Runs, window.keys, Holds}; },
      [](const GroupCall& call) { return InputNeed{Runs, call.key_ids(), Holds}; },
      [](const Distinct& step) {
        return step.grouped ? InputNeed{Runs, step.keys} : InputNeed{Groups, step.keys, Holds};
      },
      [&](const Join&) {
        return input == Join::kBuild ? InputNeed{Everywhere, {}, Blocks} : InputNeed{};
      },
      [](const PickMatch& pick) { return InputNeed{Runs, {pick.position}}; },
      [](const CollectMatches& collect) { return InputNeed{Runs, {collect.position}, Holds}; },
      [](const Aggregate& step) -> InputNeed {
        if (step.takes == Aggregate::Takes::Results) return {};
        const bool is_streaming = step.method == Aggregate::Method::Streaming;
        const bool grows = !is_streaming || step.keeps_values();
        if (step.keys.empty()) return {AllRows, {}, grows ? Blocks : Consumes};
        if (!step.run_keys.empty()) return {Runs, step.run_keys, Holds};
        if (is_streaming) return {Runs, step.key_ids(), grows ? Holds : None};
        return {step.method == Aggregate::Method::Hash ? Groups : Ranges, step.key_ids(), Blocks};
      },
      [](const Exchange& step) -> InputNeed {
        if (step.route == Exchange::Route::Broadcast) return {Everywhere, {}, Consumes};
        if (step.route == Exchange::Route::Gather) return {AllRows, {}, Consumes};
        if (step.route == Exchange::Route::Hash) return {Groups, step.keys, Consumes};
        return {Ranges, step.order.empty() ? step.keys : column_ids(step.order), Consumes};
      }});
}

bool Write::can_fail() const {
  return request.options.format->can_reject_rows(request) ||
         std::ranges::any_of(sources, [](const Source& each) { return each.declared.has_value(); });
}

bool Operation::can_fail() const {
  return visit(Overloaded{
      [](const AnyOf<Read, Call, GroupCall, Gate> auto&) { return true; },
      [](const AnyOf<Write, Aggregate, Join> auto& step) { return step.can_fail(); },
      [](const Compute& compute) {
        return std::ranges::any_of(compute.statements,
                                   [](const auto& each) { return cxl::can_fail(each); });
      },
      [](const Window& window) {
        return std::ranges::any_of(window.totals, &Total::can_fail) ||
               std::ranges::any_of(window.framed, &Total::can_fail);
      },
      [](const AnyOf<Demand, Number, Synthesize, Merge, Hold, Limit, Sort, SortWithinGroups,
                     Distinct, PickMatch, CollectMatches, RowCap, Exchange> auto&) {
        return false;
      }});
}

bool Operation::streams(std::size_t input) const {
  const Buffering buffering = need(input).buffering;
  return buffering == Buffering::None || buffering == Buffering::Holds;
}

bool Operation::holds_rows() const {
  const Buffering buffering = need(0).buffering;
  return buffering == Buffering::Holds || buffering == Buffering::Blocks;
}

std::optional<Crossing> Operation::crossing(std::size_t input) const {
  using Kind = Crossing::Kind;
  InputNeed asked = need(input);
  switch (asked.rows) {
    case Need::AnyRows:
    case Need::Runs:
    case Need::InCaller: return std::nullopt;
    case Need::Groups: return Crossing{Kind::Hash, std::move(asked.keys)};
    case Need::Ranges: return Crossing{Kind::Range, std::move(asked.keys)};
    case Need::Everywhere: return Crossing{Kind::Broadcast, {}};
    case Need::AllRows: break;
  }
  // Threads take turns at a step that streams, so its rows stay where they are.
  return streams(input) ? std::nullopt : std::optional(Crossing{Kind::Gather, {}});
}

ColumnSet FailureSite::columns() const {
  ColumnSet ids;
  if (origin) ids.insert(*origin);
  if (route_column) ids.insert(*route_column);
  if (position) ids.insert(*position);
  for (const Field& field : row) ids.insert(field.id);
  for (const Field& field : correlation_key) ids.insert(field.id);
  return ids;
}

std::vector<ColumnId> column_ids(std::span<const Field> fields) {
  std::vector<ColumnId> ids(fields.size());
  std::ranges::transform(fields, ids.begin(), &Field::id);
  return ids;
}

std::vector<ColumnId> column_ids(std::span<const SortKey> keys) {
  std::vector<ColumnId> ids(keys.size());
  std::ranges::transform(keys, ids.begin(), &SortKey::column);
  return ids;
}

}  // namespace headrace
