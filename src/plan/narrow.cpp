// The columns that each step takes, given those that are wanted of it.
#include "plan/planner.h"

#include <algorithm>

#include "plan/steps/all.h"

namespace headrace {
namespace {

/// Works backwards: `live` turns from the columns wanted after the statements to those needed
/// before.
void narrow_statements(cxl::Statements& statements, ColumnSet& live, bool keep_failures) {
  cxl::Statements kept;
  for (auto statement = statements.rbegin(); statement != statements.rend(); ++statement) {
    if (statement->action == cxl::Statement::Action::Assign && !live.contains(statement->target) &&
        !(keep_failures && cxl::can_fail(*statement)) && !cxl::logs(*statement)) {
      continue;
    }
    if (statement->action == cxl::Statement::Action::Expand)
      narrow_statements(statement->body, live, keep_failures);
    live.insert(cxl::columns_read(*statement));
    for (const ColumnId written : cxl::columns_written(*statement)) live.erase(written);
    if (statement->action == cxl::Statement::Action::Expand) live.erase(statement->target);
    kept.push_back(std::move(*statement));
  }
  std::ranges::reverse(kept);
  statements = std::move(kept);
}

/// Each overload turns `live` from the columns wanted of a step into those that it needs of its
/// last input. The keys of its `InputNeed` are added afterwards.
struct Narrower {
  ColumnSet live;
  bool keep_failures;
  /// What it needs of the inputs before the last.
  std::vector<ColumnSet> earlier = {};

  void operator()(const AnyOf<Limit, Hold, Gate, Sort, Distinct, RowCap, Exchange> auto& /*step*/) {
  }
  void operator()(const Number& number) { live.erase(number.position); }
  void operator()(const SortWithinGroups& sort) { use(column_ids(sort.keys)); }
  void operator()(Compute& compute) { narrow_statements(compute.statements, live, keep_failures); }

  void operator()(Read& read) {
    read.built = read.tested();
    read.built.insert(live);
  }

  void operator()(const Write& write) {
    for (const Write::Source& source : write.sources) use(source.id);
    for (const auto& id : {write.extras, write.origin, write.file, write.group_key}) use(id);
  }

  void operator()(const Demand& demand) {
    earlier.assign(demand.columns.begin(), demand.columns.end() - 1);
    live = demand.columns.back();
  }

  void operator()(const BodyStep& call) {
    for (const Field& field : call.writes) live.erase(field.id);
    use(call.reads);
  }

  void operator()(const Call& call) {
    (*this)(static_cast<const BodyStep&>(call));
    use(call.extras);
  }

  void operator()(Merge& merge) {
    std::erase_if(merge.outputs,
                  [&](const Merge::Output& each) { return !live.contains(each.id); });
    earlier.resize(merge.input_count);
    for (const Merge::Output& output : merge.outputs) {
      for (std::size_t input = 0; input < earlier.size(); ++input)
        earlier[input].insert(output.from[input]);
    }
    live = std::move(earlier.back());
    earlier.pop_back();
  }

  void operator()(Synthesize& synthesize) {
    std::erase_if(synthesize.outputs, [&](const auto& each) { return !live.contains(each.id); });
    use(synthesize.triggers);
    for (const Synthesize::Output& output : synthesize.outputs) {
      live.erase(output.id);
      use(output.from);
    }
  }

  void operator()(Aggregate& aggregate) {
    std::erase_if(aggregate.totals,
                  [&](const Total& total) { return is_idle(total) && !total.carries_column(); });
    live = aggregate.inputs();
  }

  void operator()(Window& window) {
    std::erase_if(window.totals, [&](const Total& total) { return is_idle(total); });
    std::erase_if(window.running, [&](const Window::Running& value) { return is_idle(value); });
    std::erase_if(window.framed, [&](const Total& total) { return is_idle(total); });
    use(column_ids(window.order));
    for (const Window::Framed& total : window.framed) {
      live.erase(total.result.id);
      live.insert(total.inputs());
    }
    for (const Total& total : window.totals) {
      live.erase(total.result.id);
      use(column_ids(total.args));
    }
    for (const Window::Running& value : window.running) live.erase(value.result.id);
  }

  void operator()(const Join& join) {
    for (const JoinCondition& condition : join.conditions)
      live.insert(cxl::columns_read(*condition.test));
    if (join.rules.reports()) live.insert(join.rules.label.columns());
    live.erase(join.position);
    live.erase(join.outcome);
    ColumnSet& build = earlier.emplace_back();
    for (const Join::BuildColumn& column : join.build_columns) {
      if (live.contains(column.output)) build.insert(column.input);
      live.erase(column.output);
    }
  }

  void operator()(const PickMatch& pick) {
    use(pick.outcomes);
    if (pick.rules.reports()) live.insert(pick.rules.label.columns());
  }

  void operator()(CollectMatches& collect) {
    if (!live.contains(collect.array)) collect.fields.clear();
    live.erase(collect.array);
    live.insert(collect.outcome);
    live.insert(collect.rules.label.columns());
    use(column_ids(collect.fields));
  }

  void use(const std::vector<ColumnId>& ids) { live.insert(ColumnSet(ids)); }
  void use(std::optional<ColumnId> id) {
    if (id) live.insert(*id);
  }
  bool is_idle(const auto& value) const {
    return !live.contains(value.result.id) && !(keep_failures && value.can_fail());
  }
};

}  // namespace

std::vector<ColumnSet> Operation::narrow(const ColumnSet& wanted, bool keep_failures) const {
  Narrower narrower{wanted, keep_failures};
  visit(narrower);
  if (as<Read>() != nullptr) return {};
  narrower.use(need(narrower.earlier.size()).keys);
  narrower.earlier.push_back(std::move(narrower.live));
  return std::move(narrower.earlier);
}

void narrow_columns(Plan& plan, bool as_written) {
  // Under `continue`, dead letters are an output.
  const bool keep_failures = as_written || plan.settings.errors.continues;
  for (Step& step : plan.steps) step.wanted = as_written ? step.written : ColumnSet{};
  for (auto id = plan.schedule.rbegin(); id != plan.schedule.rend(); ++id) {
    Step& step = plan.steps[*id];
    // Dropping unwanted statements may leave none that can fail, and so no use for the site.
    if (step.as<Compute>() != nullptr) step.operation.narrow(step.wanted, keep_failures);
    ColumnSet kept = step.wanted;
    // A Source reports its failed rows from the raw file.
    if (step.operation.can_fail() && !step.inputs.empty()) kept.insert(step.failure.columns());
    step.needs = step.operation.narrow(kept, keep_failures);
    for (std::size_t input = 0; input < step.inputs.size(); ++input) {
      plan.steps[step.inputs[input]].wanted.insert(step.needs[input]);
    }
  }
}

}  // namespace headrace
