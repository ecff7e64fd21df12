// An opaque body and a dead letter take whole rows. One is blamed only if, without such steps, the
// read would skip a column.
#include "plan/rewrite/narrow_read.h"

#include <algorithm>
#include <optional>

#include "plan/steps/call.h"
#include "plan/steps/read.h"

namespace headrace {
namespace {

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

}  // namespace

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

}  // namespace headrace
