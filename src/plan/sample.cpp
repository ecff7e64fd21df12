#include "plan/sample.h"

#include <algorithm>

#include "plan/schedule.h"
#include "plan/steps/all.h"

namespace headrace {
namespace {

void lift_rate_limits(ErrorSettings& errors) {
  errors.type_error_threshold.reset();
  // With no rate, the default limits would hold.
  errors.dead_letters.limit = {.max_rate = 1};
  for (DeadLetterSettings::ForSource& each : errors.dead_letters.per_source) each.limit = {};
}

/// Whether the rows that an input lacks could change the rows that the step makes of the others.
bool depends_on_lacking_rows(const Step& step, std::size_t input, const SampleEffect& given) {
  return step.operation.visit(Overloaded{
      [&](const Join& join) { return input == Join::kBuild || keeps_unpaired_build(join.kind); },
      [&](const AnyOf<Limit, Distinct> auto&) { return given.has_gaps; },
      [](const AnyOf<Aggregate, Window, GroupCall> auto&) { return true; },
      [](const AnyOf<Read, Write, Demand, Compute, Call, Number, Synthesize, Merge, Hold, Gate,
                     Sort, SortWithinGroups, PickMatch, CollectMatches, RowCap, Exchange> auto&) {
        return false;
      }});
}

}  // namespace

void prepare_sample(Plan& plan) {
  const std::vector<StepId> steps = live_steps(plan);
  std::vector<bool> is_built(plan.steps.size());
  for (auto id = steps.rbegin(); id != steps.rend(); ++id) {
    const Step& step = plan.steps[*id];
    for (std::size_t input = 0; input < step.inputs.size(); ++input) {
      if (is_built[*id] || (step.as<Join>() != nullptr && input == Join::kBuild))
        is_built[step.inputs[input]] = true;
    }
    Read* const read = step.as<Read>();
    if (read == nullptr || !read->sample_rows) continue;
    if (is_built[*id]) read->sample_rows = std::max(*read->sample_rows, kLookupSampleRows);
    lift_rate_limits(plan.settings.errors);
  }
}

std::vector<SampleEffect> sample_effects(const Plan& plan, std::span<const NodeId> cut_sources) {
  std::vector<SampleEffect> effects(plan.steps.size());
  for (const StepId id : plan.schedule) {
    const Step& step = plan.steps[id];
    SampleEffect& effect = effects[id];
    effect.is_cut = step.inputs.empty() && std::ranges::contains(cut_sources, step.node);
    for (std::size_t input = 0; input < step.inputs.size(); ++input) {
      const SampleEffect& given = effects[step.inputs[input]];
      if (!given.is_cut) continue;
      const bool crosses = step.operation.crossing(input).has_value();
      const bool depends = depends_on_lacking_rows(step, input, given);
      const bool reorders = (crosses && step.as<Distinct>() == nullptr) ||
                            step.as<SortWithinGroups>() != nullptr ||
                            (step.as<Merge>() != nullptr && input + 1 < step.inputs.size());
      effect.is_cut = true;
      effect.has_gaps = effect.has_gaps || given.has_gaps || reorders;
      effect.is_partial = effect.is_partial || crosses || depends;
      if (!effect.unfaithful_from) effect.unfaithful_from = given.unfaithful_from;
      if (!effect.unfaithful_from && depends) effect.unfaithful_from = step.node;
    }
  }
  return effects;
}

}  // namespace headrace
