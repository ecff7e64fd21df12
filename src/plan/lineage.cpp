#include "plan/lineage.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "plan/bind/source/source.h"
#include "plan/schedule.h"
#include "plan/steps/all.h"

namespace headrace {
namespace {

/// What some steps do with their columns.
class Lineage {
 public:
  Lineage(const Plan& plan, const auto& steps) {
    for (const StepId id : steps) {
      plan.steps[id].operation.visit([&](const auto& kind) { add(kind); });
      if (const Read* read = plan.steps[id].as<Read>())
        hidden_.emplace_back(id, ColumnSet(column_ids(read->hidden)));
    }
  }

  const ColumnSet& operands() const { return operands_; }

  /// `columns`, and all that they are copies of.
  ColumnSet with_originals(ColumnSet columns) const {
    for (std::vector<ColumnId> open(columns.begin(), columns.end()); !open.empty();) {
      auto [copy, end] = originals_.equal_range(open.back());
      open.pop_back();
      for (; copy != end; ++copy) {
        if (columns.contains(copy->second)) continue;
        columns.insert(copy->second);
        open.push_back(copy->second);
      }
    }
    return columns;
  }

  std::vector<StepId> reads_behind(ColumnId column) const {
    const ColumnSet originals = with_originals({column});
    std::vector<StepId> reads;
    for (const auto& [read, hidden] : hidden_) {
      if (originals.overlaps(hidden)) reads.push_back(read);
    }
    return reads;
  }

 private:
  /// These read no column of the author's.
  void add(const AnyOf<Demand, Number, Hold, Gate, Limit, PickMatch, CollectMatches, RowCap,
                       Exchange> auto& /*step*/) {}
  void add(const Read& read) { use(read.declared_order); }
  void add(const Compute& compute) { add(compute.statements); }
  void add(const Merge& merge) { copy(merge.outputs); }
  void add(const Sort& sort) { use(sort.keys); }
  void add(const SortWithinGroups& sort) { use(sort.keys); }
  void add(const Distinct& distinct) { operands_.insert(ColumnSet(distinct.keys)); }
  void add(const Aggregate& aggregate) { operands_.insert(aggregate.inputs()); }
  void add(const Call& call) { operands_.insert(ColumnSet(call.reads)); }

  void add(const cxl::Statements& statements) {
    for (const cxl::Statement& statement : statements) {
      const cxl::Expr* value = statement.expr.get();
      while (value != nullptr && value->op == cxl::Op::Convert) value = value->args.front().get();
      if (statement.action == cxl::Statement::Action::Assign && value->op == cxl::Op::Column) {
        originals_.emplace(statement.target, value->column);
      } else if (value != nullptr && statement.action != cxl::Statement::Action::Trace) {
        operands_.insert(cxl::columns_read(*value));
      }
      add(statement.body);
    }
  }

  void add(const Synthesize& synthesize) { copy(synthesize.outputs); }

  void add(const Join& join) {
    for (const Join::BuildColumn& column : join.build_columns) {
      originals_.emplace(column.output, column.input);
    }
    for (const JoinCondition& condition : join.conditions) {
      operands_.insert(cxl::columns_read(*condition.test));
    }
  }

  void add(const Window& window) {
    operands_.insert(ColumnSet(window.keys));
    use(window.order);
    for (const Total& total : window.totals) operands_.insert(ColumnSet(column_ids(total.args)));
    for (const Window::Framed& total : window.framed) operands_.insert(total.inputs());
  }

  void add(const GroupCall& call) {
    operands_.insert(ColumnSet(call.reads));
    operands_.insert(ColumnSet(call.key_ids()));
  }

  void add(const Write& write) {
    operands_.insert(ColumnSet(column_ids(write.partition_keys)));
    if (write.group_key) operands_.insert(*write.group_key);
  }

  void use(std::span<const SortKey> keys) {
    for (const SortKey& key : keys) operands_.insert(key.column);
  }

  template <class Output>
  void copy(const std::vector<Output>& outputs) {
    for (const Output& output : outputs) {
      for (const ColumnId from : output.from) originals_.emplace(output.id, from);
    }
  }

  ColumnSet operands_;
  std::multimap<ColumnId, ColumnId> originals_;       // By their copies.
  std::vector<std::pair<StepId, ColumnSet>> hidden_;  // The hidden columns of each Read.
};

auto every_step(const Plan& plan) { return std::views::iota(StepId{0}, plan.steps.size()); }

}  // namespace

void mark_operands(Plan& plan) {
  const std::vector<StepId> steps = live_steps(plan);
  const Lineage lineage(plan, steps);
  const ColumnSet operands = lineage.with_originals(lineage.operands());
  for (const StepId id : steps) {
    Read* const read = plan.steps[id].as<Read>();
    if (read == nullptr) continue;
    read->operands.clear();
    for (const Field& field : read->fields) read->operands.push_back(operands.contains(field.id));
    for (const Read::PartitionKey& key : read->partition_keys) {
      if (operands.contains(key.field.id)) require_folders(plan, *read, key);
    }
  }
}

std::vector<StepId> reads_behind(const Plan& plan, ColumnId column) {
  return Lineage(plan, every_step(plan)).reads_behind(column);
}

void trace_undeclared_columns(Plan& plan) {
  const Lineage lineage(plan, every_step(plan));
  for (const Step& step : plan.steps) {
    Write* const write = step.as<Write>();
    if (write != nullptr && write->extras)
      write->extras_from = lineage.reads_behind(*write->extras);
  }
}

bool has_grown_too_large(const cxl::Expr& inlined, const cxl::Expr& original) {
  constexpr std::size_t kMaxAddedTerms = 256;
  const auto terms = [](this const auto& self, const cxl::Expr& expr) -> std::size_t {
    std::size_t count = 1;
    for (const cxl::ExprPtr& arg : expr.args) count += self(*arg);
    return count;
  };
  return terms(inlined) > std::max(terms(original), kMaxAddedTerms);
}

cxl::ExprPtr before(std::span<const cxl::Statement> statements, cxl::ExprPtr expr) {
  ColumnSet reads = cxl::columns_read(*expr);
  for (const cxl::Statement& statement : std::views::reverse(statements)) {
    if (!reads.overlaps(cxl::columns_written(statement))) continue;
    if (statement.action != cxl::Statement::Action::Assign) return nullptr;
    cxl::ExprPtr inlined = cxl::substitute(
        expr, [&](ColumnId id) { return id == statement.target ? statement.expr : nullptr; });
    if (has_grown_too_large(*inlined, *expr)) return nullptr;
    expr = std::move(inlined);
    reads = cxl::columns_read(*expr);
  }
  return expr;
}

std::optional<Traced> trace_back(const Plan& plan, const Traced& from) {
  const Step& step = plan.steps[from.step];
  if (step.inputs.empty()) return std::nullopt;
  Traced earlier{step.inputs.back(), from.expr};
  if (const Compute* compute = step.as<Compute>()) {
    earlier.expr = before(compute->statements, from.expr);
  } else if (const Merge* merge = step.as<Merge>()) {
    earlier = {step.inputs.front(), cxl::substitute(from.expr, [&](ColumnId id) {
                 const auto output = std::ranges::find(merge->outputs, id, &Merge::Output::id);
                 return output == merge->outputs.end() ? nullptr
                                                       : cxl::column(plan.columns[output->from[0]]);
               })};
  } else if (const Join* join = step.as<Join>()) {
    const ColumnSet reads = cxl::columns_read(*from.expr);
    const ColumnSet built = join->build_outputs();
    if (!reads.overlaps(built)) return earlier;
    if (!built.covers(reads)) return std::nullopt;
    earlier = {step.inputs[Join::kBuild], join->on_build_input(from.expr, plan.columns)};
  }
  return earlier.expr ? std::optional(earlier) : std::nullopt;
}

std::vector<const Read*> reads_before(const Plan& plan, StepId last, JoinSides sides) {
  std::vector<const Read*> reads;
  std::vector<bool> seen(plan.steps.size());
  for (std::vector<StepId> open = {last}; !open.empty();) {
    const StepId id = open.back();
    open.pop_back();
    if (seen[id]) continue;
    seen[id] = true;
    const Step& step = plan.steps[id];
    if (const Read* read = step.as<Read>()) reads.push_back(read);
    if (sides == JoinSides::Driver && step.as<Join>() != nullptr) {
      open.push_back(step.inputs[Join::kDriver]);
    } else {
      open.append_range(step.inputs);
    }
  }
  std::ranges::sort(reads, {}, &Read::first_file);
  return reads;
}

}  // namespace headrace
