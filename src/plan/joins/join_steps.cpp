#include "plan/joins/join_steps.h"

#include <algorithm>
#include <bit>

#include "cxl/operators.h"
#include "plan/joins/rules.h"
#include "plan/steps/compute.h"

namespace headrace {
namespace {

class StepMaker {
 public:
  StepMaker(Plan& plan, const JoinGraph& graph, std::span<const double> input_rows)
      : plan_(plan), graph_(graph), input_rows_(input_rows), is_tested_(graph.conditions.size()) {}

  JoinSteps make(const JoinTree& tree, bool numbers_rows) && {
    for (std::size_t i = 0; numbers_rows && i < graph_.inputs.size(); ++i)
      made_.positions.push_back(plan_.columns.add("$position", {Kind::Int}));
    std::map<StepId, StepId> replaced;
    for (std::size_t i = 0; i < tree.size(); ++i) {
      node_ = plan_.steps[graph_.steps[i].front()].node;
      made_.last = steps_[tree[i].driver | tree[i].build] = add_join(tree[i]);
      for (const StepId written : graph_.steps[i]) replaced[written] = made_.last;
    }
    replaced.erase(graph_.steps.back().front());
    for (PlannedNode& node : plan_.nodes) {
      for (PlannedNode::Port& port : node.ports) {
        if (replaced.contains(port.step)) port.step = replaced.at(port.step);
      }
    }
    return std::move(made_);
  }

 private:
  StepId step_of(InputSet set) {
    if (!std::has_single_bit(set)) return steps_.at(set);
    const std::size_t index = std::countr_zero(set);
    StepId step = graph_.inputs[index].step;
    Compute copies;
    for (const auto [own, renamed] : graph_.inputs[index].columns) {
      if (own != renamed)
        copies.statements.push_back(
            assignment(plan_.columns[renamed], cxl::column(plan_.columns[own])));
    }
    step = filtered(step, set, std::move(copies));
    if (made_.positions.empty()) return step;
    return add_step(plan_, node_, {step}, Number(made_.positions[index].id));
  }

  /// Adds the conditions that can now be tested.
  StepId filtered(StepId step, InputSet set, Compute compute = {}) {
    for (std::size_t i = 0; i < graph_.conditions.size(); ++i) {
      const JoinGraph::Term& test = graph_.conditions[i].test;
      if (is_tested_[i] || !is_within(test.inputs, set)) continue;
      is_tested_[i] = true;
      compute.statements.push_back(filter(test.expr));
    }
    return compute.statements.empty() ? step : add_step(plan_, node_, {step}, std::move(compute));
  }

  StepId add_join(Pairing sides) {
    const StepId driver = step_of(sides.driver);
    const StepId build = step_of(sides.build);
    Join join = new_join(plan_);
    for (InputSet rest = sides.build; rest != 0; rest &= rest - 1) {
      const std::size_t index = std::countr_zero(rest);
      for (const Join::BuildColumn& column : graph_.inputs[index].columns)
        join.build_columns.push_back({column.output, column.output});
      if (!made_.positions.empty())
        join.build_columns.push_back({made_.positions[index].id, made_.positions[index].id});
    }
    for (const std::vector<JoinGraph::Term>& members : graph_.equal_keys)
      add_equalities(members, sides, join);
    add_other_keys(sides, join);
    return filtered(add_step(plan_, node_, {build, driver}, std::move(join)),
                    sides.driver | sides.build);
  }

  /// The members of a class on one side that are not yet known to be equal. Of others, the largest
  /// input's stands for all: it mostly drives, and so is at hand.
  std::vector<cxl::ExprPtr> open_members(std::vector<JoinGraph::Term> members,
                                         InputSet side) const {
    std::erase_if(members,
                  [&](const JoinGraph::Term& term) { return !is_within(term.inputs, side); });
    if (members.empty()) return {};
    const auto largest = std::ranges::max_element(members, {}, [&](const JoinGraph::Term& term) {
      return input_rows_[std::countr_zero(term.inputs)];
    });
    std::vector<cxl::ExprPtr> open;
    for (const JoinGraph::Term& term : members) {
      if (term.inputs != largest->inputs) return {largest->expr};
      open.push_back(term.expr);
    }
    return open;
  }

  void add_equalities(const std::vector<JoinGraph::Term>& members, Pairing sides,
                      Join& join) const {
    const std::vector<cxl::ExprPtr> driver = open_members(members, sides.driver);
    const std::vector<cxl::ExprPtr> build = open_members(members, sides.build);
    if (driver.empty() || build.empty()) return;
    for (const cxl::ExprPtr& key : driver)
      join.conditions.push_back(new_key(plan_, cxl::Op::Equal, key, build.front()));
    for (const cxl::ExprPtr& key : std::span(build).subspan(1))
      join.conditions.push_back(new_key(plan_, cxl::Op::Equal, driver.front(), key));
  }

  void add_other_keys(Pairing sides, Join& join) {
    constexpr std::size_t kMaxBounds = 2;
    std::size_t bounds = 0;
    for (std::size_t i = 0; i < graph_.conditions.size(); ++i) {
      const JoinGraph::Condition& key = graph_.conditions[i];
      if (!key.links(sides) || (key.op != cxl::Op::Equal && ++bounds > kMaxBounds)) continue;
      is_tested_[i] = true;
      join.conditions.push_back(
          is_within(key.left.inputs, sides.driver)
              ? new_key(plan_, key.op, key.left.expr, key.right.expr)
              : new_key(plan_, cxl::mirrored(key.op), key.right.expr, key.left.expr));
    }
  }

  Plan& plan_;
  const JoinGraph& graph_;
  std::span<const double> input_rows_;
  std::vector<bool> is_tested_;
  std::map<InputSet, StepId> steps_;
  NodeId node_ = 0;
  JoinSteps made_;
};

}  // namespace

JoinSteps make_join_steps(Plan& plan, const JoinGraph& graph, const JoinTree& tree,
                          std::span<const double> input_rows, bool numbers_rows) {
  return StepMaker(plan, graph, input_rows).make(tree, numbers_rows);
}

}  // namespace headrace
