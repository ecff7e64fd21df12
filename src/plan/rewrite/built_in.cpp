// Narrowing, fusion, partial totals and the shared read need no step to be edited: they are how a
// plan is narrowed and run. What they came to is reported here, beside the other rewrites.
#include <algorithm>
#include <span>
#include <vector>

#include "plan/plan.h"
#include "plan/rewrite/rules.h"
#include "plan/stages.h"
#include "plan/steps/aggregate.h"
#include "plan/steps/call.h"
#include "plan/steps/read.h"
#include "plan/steps/write.h"

namespace headrace {
namespace {

/// Notes which columns a read of a narrowed plan skips, or what keeps it from skipping any. An
/// opaque body and a dead letter take whole rows. One is blamed only if, without such steps, the
/// read would skip a column.
class NarrowReadNotes {
 public:
  explicit NarrowReadNotes(Plan& plan) : plan_(plan) {}

  /// `downstream` are the steps that the read's rows reach. A read whose columns are all used gets
  /// no note.
  void note(StepId read, std::span<const Step* const> downstream);

 private:
  void find_uses();
  /// The columns that the step takes only because it takes whole rows.
  ColumnSet held_by(const Step& step) const;

  Plan& plan_;
  /// By StepId: `Step::wanted` and `Step::needs` as they would be if no step took whole rows. They
  /// are empty until a note depends on them.
  std::vector<ColumnSet> wanted_;
  std::vector<std::vector<ColumnSet>> needs_;
};

constexpr std::string_view kNarrowRead = "narrow_read";

bool is_opaque(const Step& step) {
  const Call* const call = step.as<Call>();
  return call != nullptr && call->opaque;
}

bool shows_rows_in_letters(const Plan& plan, const Step& step) {
  return plan.settings.errors.continues && step.operation.can_fail() && !step.failure.row.empty();
}

std::vector<ColumnSet> needs_without_whole_rows(const Plan& plan, const Step& step,
                                                ColumnSet wanted) {
  const bool continues = plan.settings.errors.continues;
  if (step.operation.can_fail() && !step.inputs.empty()) {
    FailureSite site = step.failure;
    if (continues) site.row = {};
    wanted.insert(site.columns());
  }
  if (is_opaque(step)) {
    for (const Field& field : step.as<Call>()->writes) wanted.erase(field.id);
    return {wanted};
  }
  // Narrowing drops work, so a copy is asked.
  return step.operation.clone().narrow(wanted, continues);
}

void NarrowReadNotes::find_uses() {
  wanted_.resize(plan_.steps.size());
  needs_.resize(plan_.steps.size());
  for (auto id = plan_.schedule.rbegin(); id != plan_.schedule.rend(); ++id) {
    const Step& step = plan_.steps[*id];
    needs_[*id] = needs_without_whole_rows(plan_, step, wanted_[*id]);
    for (std::size_t input = 0; input < step.inputs.size(); ++input)
      wanted_[step.inputs[input]].insert(needs_[*id][input]);
  }
}

ColumnSet NarrowReadNotes::held_by(const Step& step) const {
  ColumnSet held;
  if (is_opaque(step)) held = ColumnSet(step.as<Call>()->reads);
  if (shows_rows_in_letters(plan_, step)) {
    for (const Field& field : step.failure.row) held.insert(field.id);
  }
  const auto id = static_cast<StepId>(&step - plan_.steps.data());
  for (const ColumnSet& needs : needs_[id]) {
    for (const ColumnId used : needs) held.erase(used);
  }
  return held;
}

void NarrowReadNotes::note(StepId id, std::span<const Step* const> downstream) {
  const Read& read = *plan_.steps[id].as<Read>();
  const auto add = [&](bool applied, std::string why, std::string advice = {}) {
    plan_.rewrites.push_back(
        {kNarrowRead, plan_.steps[id].node, applied, std::move(why), std::move(advice)});
  };
  const auto fields_outside = [&](const ColumnSet& columns) {
    std::vector<ColumnId> others;
    for (const Field& field : read.fields) {
      if (!columns.contains(field.id)) others.push_back(field.id);
    }
    return others;
  };
  if (const std::vector<ColumnId> skipped = fields_outside(read.built); !skipped.empty()) {
    return add(true,
               formatted("builds {} of {}; nothing uses {}", read.fields.size() - skipped.size(),
                         counted(read.fields.size(), "column"), plan_.columns.names(skipped)));
  }

  std::vector<const Step*> suspects;
  for (const Step* step : downstream) {
    if (is_opaque(*step) || shows_rows_in_letters(plan_, *step)) suspects.push_back(step);
  }
  if (suspects.empty()) return;
  if (wanted_.empty()) find_uses();
  ColumnSet used = read.tested();
  used.insert(wanted_[id]);
  const ColumnSet unused(fields_outside(used));
  if (unused.empty()) return;

  // Behind a Merge or a Combine, the read's columns have other ids.
  auto blamed = std::ranges::find_if(
      suspects, [&](const Step* step) { return held_by(*step).overlaps(unused); });
  if (blamed == suspects.end()) {
    blamed =
        std::ranges::find_if(suspects, [&](const Step* step) { return !held_by(*step).empty(); });
  }
  if (blamed == suspects.end()) return;
  const std::string& name = plan_.nodes[(*blamed)->node].name;
  if (is_opaque(**blamed)) {
    return add(false,
               formatted("whole records are read: the body of `{}` can be called but not read, so "
                         "it may use any field",
                         name),
               "declare the fields that it `reads` and `writes`, or select fields before it");
  }
  add(false, formatted("whole records are read: a dead letter of `{}` shows its whole row", name),
      "set `error_handling.dlq.include_source_row: false`");
}

std::string some_names(const Plan& plan, std::span<const NodeId> nodes) {
  constexpr std::size_t kMaxNamed = 6;
  std::vector<std::string> names;
  for (const NodeId node : nodes.first(std::min(nodes.size(), kMaxNamed)))
    names.push_back("`" + plan.nodes[node].name + "`");
  if (nodes.size() > kMaxNamed) names.push_back(formatted("and {} more", nodes.size() - kMaxNamed));
  return join(names);
}

/// The steps that a step's rows reach.
std::vector<const Step*> downstream_of(const Plan& plan, StepId from) {
  std::vector<bool> reached(plan.steps.size());
  reached[from] = true;
  std::vector<const Step*> steps;
  for (const StepId id : plan.schedule) {
    if (std::ranges::none_of(plan.steps[id].inputs, [&](StepId input) { return reached[input]; }))
      continue;
    reached[id] = true;
    steps.push_back(&plan.steps[id]);
  }
  return steps;
}

void note_shared_read(Plan& plan, const Step& step, std::span<const Step* const> downstream) {
  std::vector<NodeId> sinks;
  for (const Step* each : downstream) {
    if (plan.nodes[each->node].kind == NodeKind::Sink && !std::ranges::contains(sinks, each->node))
      sinks.push_back(each->node);
  }
  if (sinks.size() < 2) return;
  plan.rewrites.push_back(
      {"read_once", step.node, true, formatted("one read feeds {}", some_names(plan, sinks))});
}

/// Where it matters most: before a step that holds its rows.
void note_narrow_input(Plan& plan, const Step& step) {
  const PlannedNode& node = plan.nodes[step.node];
  if (!step.operation.holds_rows() || step.as<Aggregate>() != nullptr || node.inputs.size() != 1)
    return;
  std::vector<ColumnId> dropped;
  for (const Field& field : plan.nodes[node.inputs[0]].ports.front().schema.fields) {
    if (!step.needs[0].contains(field.id)) dropped.push_back(field.id);
  }
  if (dropped.empty()) return;
  plan.rewrites.push_back({"narrow_between_steps", step.node, true,
                           formatted("holds its rows without {}", plan.columns.names(dropped))});
}

void note_partial_totals(Plan& plan, const Step& step) {
  const Aggregate* aggregate = step.as<Aggregate>();
  if (aggregate == nullptr || step.operation.streams(0)) return;
  plan.rewrites.push_back({"partial_aggregation", step.node, true,
                           "each worker totals its own rows, and only those totals cross"});
}

void note_any_row_order(Plan& plan, const Step& step) {
  const Write* write = step.as<Write>();
  if (write == nullptr || !write->any_row_order) return;
  plan.rewrites.push_back(
      {"any_row_order", step.node, true,
       "the merge by position is dropped, so a slow piece holds back no other"});
}

void note_fusion(Plan& plan) {
  const StageGraph graph = cut_stages(plan);
  for (StageId stage = 0; stage < graph.stages.size(); ++stage) {
    const std::vector<NodeId> nodes = nodes_of(plan, graph, stage);
    if (nodes.size() < 2) continue;
    plan.rewrites.push_back(
        {"fuse_steps", nodes.front(), true,
         formatted("{} run as one pass over each piece", some_names(plan, nodes))});
  }
}

}  // namespace

void note_built_in_rewrites(Plan& plan) {
  NarrowReadNotes narrow_reads(plan);
  for (const StepId id : plan.schedule) {
    const Step& step = plan.steps[id];
    if (step.as<Read>() != nullptr) {
      const std::vector<const Step*> downstream = downstream_of(plan, id);
      narrow_reads.note(id, downstream);
      note_shared_read(plan, step, downstream);
    } else {
      note_narrow_input(plan, step);
      note_partial_totals(plan, step);
      note_any_row_order(plan, step);
    }
  }
  note_fusion(plan);
  std::ranges::stable_sort(plan.rewrites, {}, &RewriteNote::node);
}

}  // namespace headrace
