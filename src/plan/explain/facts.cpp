#include "plan/explain/facts.h"

#include "plan/steps/read.h"

namespace headrace {
namespace {

ReadFacts facts_of(const Read& read, const ColumnCatalog& columns) {
  ReadFacts facts;
  for (const Field& field : read.fields) {
    (read.built.contains(field.id) ? facts.built : facts.only_checked).push_back(field.name);
  }
  for (const cxl::ExprPtr& filter : read.filters)
    facts.filters.push_back(cxl::to_text(*filter, columns));
  return facts;
}

}  // namespace

PlanFacts::PlanFacts(const Plan& plan, const ExplainOptions& options)
    : plan(plan), options(options), graph(cut_stages(plan)), reads(plan.nodes.size()) {
  for (const StepId id : plan.schedule) {
    const Step& step = plan.steps[id];
    if (const Read* read = step.as<Read>()) reads[step.node] = facts_of(*read, plan.columns);
  }
}

unsigned PlanFacts::width(std::size_t stage) const {
  return graph.stages[stage].single_piece ? 1 : options.threads;
}

std::vector<std::string> PlanFacts::key_names(const Crossing& crossing) const {
  std::vector<std::string> names;
  names.reserve(crossing.keys.size());
  for (const ColumnId key : crossing.keys) names.push_back(plan.columns[key].name);
  return names;
}

std::string_view crossing_name(Crossing::Kind kind) {
  switch (kind) {
    case Crossing::Kind::Hash: return "hash";
    case Crossing::Kind::Range: return "range";
    case Crossing::Kind::Broadcast: return "broadcast";
    case Crossing::Kind::Gather: return "gather";
  }
  return {};
}

}  // namespace headrace
