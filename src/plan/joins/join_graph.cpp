#include "plan/joins/join_graph.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "plan/joins/rules.h"
#include "plan/lineage.h"
#include "plan/steps/compute.h"

namespace headrace {
namespace {

class GraphFinder {
 public:
  GraphFinder(Plan& plan, std::span<const std::vector<Reading>> readers,
              const std::vector<bool>& is_free, std::vector<bool>& taken)
      : plan_(plan), readers_(readers), is_free_(is_free), taken_(taken) {}

  std::optional<JoinGraph> find(StepId last) && {
    given_ = plan_.steps[last].wanted;
    const Scope scope = add_join(last).scope;
    for (const ColumnId id : given_) graph_.outputs[id] = scope.at(id);
    return is_too_large_ ? std::nullopt : std::optional(std::move(graph_));
  }

 private:
  /// The columns of a step, as expressions over the graph's.
  using Scope = std::map<ColumnId, cxl::ExprPtr>;

  struct Side {
    InputSet inputs = 0;
    Scope scope;
  };

  Side add_join(StepId id) {
    taken_[id] = true;
    ++joins_;
    const Join& join = *plan_.steps[id].as<Join>();
    Side side = add_side(id, Join::kDriver);
    const Side build = add_side(id, Join::kBuild);
    for (const auto [input, output] : join.build_columns) {
      if (build.scope.contains(input)) side.scope[output] = build.scope.at(input);
    }
    for (const JoinCondition& condition : join.conditions) add_condition(condition, side.scope);
    graph_.written.push_back({side.inputs, build.inputs});
    graph_.steps.push_back({id});
    side.inputs |= build.inputs;
    return side;
  }

  Side add_side(StepId join, std::size_t input) {
    const StepId top = plan_.steps[join].inputs[input];
    std::vector<StepId> between;
    StepId id = top;
    const auto is_own = [&] { return id < readers_.size() && readers_[id].size() == 1; };
    for (; is_own() && is_transparent(plan_.steps[id]); id = plan_.steps[id].inputs.front())
      between.push_back(id);
    if (!is_own() || !is_free_[id] || joins_ + 1 == JoinGraph::kMaxInputs)
      return add_input(top, plan_.steps[join].needs[input]);

    Side side = add_join(id);
    graph_.steps.back().append_range(between);
    for (const StepId step : std::views::reverse(between)) {
      const Compute* const compute = plan_.steps[step].as<Compute>();
      if (compute == nullptr) continue;
      for (const cxl::Statement& statement : compute->statements) {
        const JoinGraph::Term value = term(statement.expr, side.scope);
        if (statement.action == cxl::Statement::Action::Assign) {
          side.scope[statement.target] = value.expr;
        } else {
          add_filter(value);
        }
      }
    }
    return side;
  }

  Side add_input(StepId step, const ColumnSet& columns) {
    const bool is_first = graph_.inputs.empty();
    Side side{InputSet{1} << graph_.inputs.size()};
    JoinGraph::Input& input = graph_.inputs.emplace_back(step);
    for (const ColumnId id : columns) {
      Field field = plan_.columns[id];
      if (owners_.contains(id) || (!is_first && given_.contains(id)))
        field = plan_.columns.add(field.name, field.type);
      input.columns.push_back({id, field.id});
      owners_[field.id] = side.inputs;
      side.scope[id] = cxl::column(field);
    }
    return side;
  }

  JoinGraph::Term term(const cxl::ExprPtr& written, const Scope& scope) {
    JoinGraph::Term result{cxl::substitute(written, [&](ColumnId id) {
      const auto found = scope.find(id);
      return found == scope.end() ? nullptr : found->second;
    })};
    if (has_grown_too_large(*result.expr, *written)) {
      is_too_large_ = true;
      return {cxl::literal(Value())};
    }
    for (const ColumnId id : cxl::columns_read(*result.expr)) result.inputs |= owners_.at(id);
    return result;
  }

  void add_filter(JoinGraph::Term test) {
    test.inputs = std::max<InputSet>(test.inputs, 1);
    graph_.conditions.push_back({std::move(test)});
  }

  void add_condition(const JoinCondition& condition, const Scope& scope) {
    const JoinGraph::Term test = term(condition.test, scope);
    if (!condition.is_key()) return add_filter(test);
    const JoinGraph::Term left = term(condition.driver, scope);
    const JoinGraph::Term right = term(condition.build, scope);
    if (left.inputs == 0 || right.inputs == 0) return add_filter(test);
    if (condition.op != cxl::Op::Equal || !std::has_single_bit(left.inputs) ||
        !std::has_single_bit(right.inputs)) {
      graph_.conditions.push_back({test, left, right, condition.op});
      return;
    }
    std::vector<JoinGraph::Term> members = take_class(left);
    members.append_range(take_class(right));
    graph_.equal_keys.push_back(std::move(members));
  }

  /// Removes the class that has the term and returns it, or else makes one.
  std::vector<JoinGraph::Term> take_class(const JoinGraph::Term& term) {
    const auto found = std::ranges::find_if(graph_.equal_keys, [&](const auto& members) {
      return std::ranges::any_of(members, [&](const JoinGraph::Term& member) {
        return cxl::same_expression(*member.expr, *term.expr);
      });
    });
    if (found == graph_.equal_keys.end()) return {term};
    std::vector<JoinGraph::Term> members = std::move(*found);
    graph_.equal_keys.erase(found);
    return members;
  }

  Plan& plan_;
  std::span<const std::vector<Reading>> readers_;
  const std::vector<bool>& is_free_;
  std::vector<bool>& taken_;
  JoinGraph graph_;
  ColumnSet given_;
  std::map<ColumnId, InputSet> owners_;
  std::size_t joins_ = 0;
  bool is_too_large_ = false;
};

}  // namespace

bool JoinGraph::Condition::links(Pairing sides) const {
  const auto lie_in = [&](InputSet a, InputSet b) {
    return is_within(left.inputs, a) && is_within(right.inputs, b);
  };
  return left.expr && (lie_in(sides.driver, sides.build) || lie_in(sides.build, sides.driver));
}

cxl::ExprPtr JoinGraph::on_input(const Term& term, const ColumnCatalog& columns) const {
  const Join renaming{.build_columns = inputs[std::countr_zero(term.inputs)].columns};
  return renaming.on_build_input(term.expr, columns);
}

std::string_view why_join_is_fixed(const Step& step) {
  const Join& join = *step.as<Join>();
  if (only_filters(join.kind)) return "it only filters its driver";
  if (join.kind != JoinKind::Inner) return "it keeps rows that match nothing";
  if (join.as_of) return "it is an as-of join";
  if (join.rules.match != MatchRules::Match::All || join.rules.requires_match ||
      step.wanted.contains(join.position) || step.wanted.contains(join.outcome)) {
    return "it counts, picks or collects each driver row's matches";
  }
  const auto logs = [](const JoinCondition& each) { return cxl::logs(*each.test); };
  if (join.can_fail() || std::ranges::any_of(join.conditions, logs))
    return "its condition can fail";
  return {};
}

std::optional<JoinGraph> find_join_graph(Plan& plan, std::span<const std::vector<Reading>> readers,
                                         const std::vector<bool>& is_free, StepId last,
                                         std::vector<bool>& taken) {
  return GraphFinder(plan, readers, is_free, taken).find(last);
}

}  // namespace headrace
