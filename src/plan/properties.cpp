#include "plan/properties.h"

#include <algorithm>
#include <utility>

#include "format/compression.h"
#include "format/file_format.h"
#include "plan/plan.h"
#include "plan/steps/all.h"

namespace headrace {
namespace {

using Action = cxl::Statement::Action;

/// Works forwards. Each overload turns the properties of a step's last input into the step's own.
class PropertyRules {
 public:
  explicit PropertyRules(const Plan& plan) : plan_(plan) {}

  StepProperties derive(const Step& step) {
    step_ = &step;
    rows_ = step.inputs.empty() ? StepProperties{} : input(step.inputs.size() - 1);
    step.operation.visit(*this);
    rows_.size.width = 1;
    for (const ColumnId column : step.wanted)
      rows_.size.width += text_width(plan_.columns[column].type.kind);
    return std::move(rows_);
  }

  /// These keep their rows in sequence, and repeat none.
  void operator()(
      const AnyOf<Write, Demand, Hold, Gate, Window, PickMatch, RowCap> auto& /*step*/) {}

  void operator()(const Read& read) {
    constexpr double kUnpackedPerByte = 4;
    rows_.order = {.keys = read.declared_order, .per_file = read.file_count > 1};
    rows_.has_one_header = read.options.format->has_header && read.file_count == 1;
    rows_.size.is_reliable = !read.in_memory;
    double line = 1;
    for (const Field& field : read.fields) line += text_width(field.type.kind);
    for (const PlannedFile& file :
         std::span(plan_.files).subspan(read.first_file, read.file_count)) {
      const bool is_packed = read.options.format->compresses_itself ||
                             compression_of(file.input.name) != Compression::None;
      rows_.size.rows += file.input.size * (is_packed ? kUnpackedPerByte : 1) / line;
      // A pipe has no size.
      if (is_packed || file.input.size == 0) rows_.size.is_reliable = false;
    }
  }

  void operator()(const Compute& compute) {
    for (const cxl::Statement& statement : compute.statements) {
      if (statement.action == Action::Expand) multiply_rows();
      if (statement.action != Action::Assign || statement.expr->op != cxl::Op::Column) continue;
      rename_in_unique_keys(statement.expr->column, statement.target);
      const ColumnId key = rows_.key_behind(statement.expr->column);
      if (std::ranges::contains(rows_.order.keys, key, &SortKey::column))
        rows_.key_copies[statement.target] = key;
    }
    std::erase_if(rows_.key_copies,
                  [&](const auto& copy) { return !step_->wanted.contains(copy.first); });
  }

  void operator()(const Call& call) {
    if (call.opaque) rows_ = {.size = rows_.size};
  }

  void operator()(const GroupCall& call) {
    keep_order_of(call.key_ids());
    multiply_rows();
    rows_.has_one_header = false;
  }

  void operator()(const Number& number) {
    numbered_[number.position] = rows_;
    rows_.rising.insert(number.position);
  }

  void operator()(const Synthesize& synthesize) {
    rows_.size.rows *= 1 + synthesize.triggers.size();
    rows_.unique_keys.clear();
    rows_.has_one_header = false;
  }

  void operator()(const Merge& merge) {
    rows_ = {.size = {.is_reliable = true}};
    for (std::size_t i = 0; i < merge.input_count; ++i) add_rows_of(input(i));
  }

  void operator()(const Limit& limit) { keep_at_most(limit.rows); }

  void operator()(const Sort& sort) {
    reorder(sort.keys);
    if (sort.top) keep_at_most(*sort.top);
  }

  void operator()(const SortWithinGroups& sort) {
    std::vector<SortKey> keys = sort.groups;
    keys.append_range(sort.keys);
    reorder(std::move(keys));
  }

  void operator()(const Distinct& distinct) {
    const ColumnSet keys(distinct.keys);
    if (!rows_.is_unique(keys)) rows_.unique_keys.push_back(keys);
  }

  void operator()(const Aggregate& aggregate) {
    const std::vector<ColumnId> keys = aggregate.key_ids();
    keep_order_of(keys);
    if (!aggregate.group_order.empty() || (rows_.order.per_file && !aggregate.per_file)) {
      rows_.order = {.keys = aggregate.group_order};
    }
    rows_.unique_keys = {ColumnSet(keys)};
    for (const Total& total : aggregate.totals) {
      if (total.is_least_tuple()) rows_.unique_keys.push_back({total.result.id});
    }
    rows_.has_one_header = false;
    if (aggregate.is_global() && !aggregate.keeps_values()) {
      keep_at_most(aggregate.per_file ? plan_.files.size() : 1);
    }
  }

  void operator()(const Join& join) {
    const StepProperties& build = input(Join::kBuild);
    if (!matches_at_most_once(plan_, *step_)) {
      multiply_rows();
      rows_.size.rows = std::max(rows_.size.rows, build.size.rows);
    }
    if (keeps_unpaired_build(join.kind)) {
      rows_ = {.size = rows_.size};
      add_rows_of(build);
    }
    rows_.rising.insert(join.position);
    rows_.has_one_header = false;
  }

  void operator()(const CollectMatches& collect) { rows_.unique_keys = {{collect.position}}; }

  /// One task sees an unknown part of the rows.
  void operator()(const Exchange& /*exchange*/) { rows_ = {}; }

 private:
  const StepProperties& input(std::size_t index) const {
    return plan_.steps[step_->inputs[index]].properties;
  }

  /// A copy stands for a column that goes no further.
  void rename_in_unique_keys(ColumnId column, ColumnId copy) {
    if (step_->wanted.contains(column) || !step_->wanted.contains(copy)) return;
    for (ColumnSet& key : rows_.unique_keys) {
      if (!key.contains(column)) continue;
      key.erase(column);
      key.insert(copy);
    }
  }

  void multiply_rows() {
    rows_.unique_keys.clear();
    rows_.size.is_reliable = false;
  }

  void add_rows_of(const StepProperties& other) {
    rows_.size.rows += other.size.rows;
    rows_.size.is_reliable = rows_.size.is_reliable && other.size.is_reliable;
  }

  void keep_at_most(double rows) {
    if (rows > rows_.size.rows) return;
    rows_.size = {.rows = rows, .is_reliable = true};
  }

  /// For a step that gives only these of its input's columns.
  void keep_order_of(std::span<const ColumnId> columns) {
    std::vector<SortKey>& keys = rows_.order.keys;
    for (auto key = keys.begin(); key != keys.end(); ++key) {
      const auto kept = std::ranges::find(columns, key->column,
                                          [&](ColumnId each) { return rows_.key_behind(each); });
      if (kept == columns.end()) {
        keys.erase(key, keys.end());
        break;
      }
      key->column = *kept;
    }
    rows_.key_copies.clear();
    rows_.rising = {};
  }

  /// Sorting by the positions that a Number gave brings back the order that the rows had there.
  void reorder(std::vector<SortKey> keys) {
    const auto earlier = keys.empty() ? numbered_.end() : numbered_.find(keys.back().column);
    const bool restores =
        earlier != numbered_.end() &&
        earlier->second.is_grouped_by(column_ids(std::span(keys).first(keys.size() - 1)));
    const StepProperties sorted =
        restores ? earlier->second : StepProperties{.order = {.keys = std::move(keys)}};
    rows_.order = sorted.order;
    rows_.key_copies = sorted.key_copies;
    rows_.rising = sorted.rising;
  }

  const Plan& plan_;
  std::map<ColumnId, StepProperties> numbered_;
  const Step* step_ = nullptr;
  StepProperties rows_;
};

}  // namespace

double text_width(Kind kind) {
  if (is_boxed(kind)) return 64;
  return holds_text(kind) || kind == Kind::DateTime ? 20 : 8;
}

bool has_one_form(Kind kind) {
  return !is_boxed(kind) && kind != Kind::Float && kind != Kind::Decimal && kind != Kind::DateTime;
}

bool matches_at_most_once(const Plan& plan, const Step& step) {
  const Join& join = *step.as<Join>();
  if (join.rules.match != MatchRules::Match::All || only_filters(join.kind)) return true;
  ColumnSet looked_up;
  for (const JoinCondition& key : join.conditions) {
    if (key.role != JoinCondition::Role::Equality || key.build->op != cxl::Op::Column) continue;
    if (const std::optional<ColumnId> input = join.build_input(key.build->column))
      looked_up.insert(*input);
  }
  return plan.steps[step.inputs[Join::kBuild]].properties.is_unique(looked_up);
}

Order Order::dropped(OrderLoss loss) const {
  return {.per_file = per_file, .lost = keys.empty() ? lost : std::move(loss)};
}

std::optional<std::vector<SortKey>> Order::prefix_of(std::span<const ColumnId> columns) const {
  const ColumnSet wanted(columns);
  if (wanted.size() > keys.size()) return std::nullopt;
  std::vector<SortKey> prefix(keys.begin(), keys.begin() + wanted.size());
  for (const SortKey& key : prefix) {
    if (!wanted.contains(key.column)) return std::nullopt;
  }
  return prefix;
}

std::uint64_t SizeEstimate::bytes() const {
  constexpr double kMax = 0x1p52;
  return static_cast<std::uint64_t>(std::min(likely_rows.value_or(rows) * width, kMax));
}

bool StepProperties::is_unique(const ColumnSet& columns) const {
  return std::ranges::any_of(unique_keys,
                             [&](const ColumnSet& key) { return columns.covers(key); });
}

ColumnId StepProperties::key_behind(ColumnId column) const {
  const auto copy = key_copies.find(column);
  return copy == key_copies.end() ? column : copy->second;
}

bool StepProperties::is_grouped_by(std::vector<ColumnId> columns) const {
  if (rising.covers(ColumnSet(columns))) return true;
  for (ColumnId& column : columns) column = key_behind(column);
  return order.prefix_of(columns).has_value();
}

void derive_properties(Plan& plan) {
  PropertyRules rules(plan);
  for (const StepId id : plan.schedule) plan.steps[id].properties = rules.derive(plan.steps[id]);
  derive_sequence_needs(plan);
}

bool may_widen(const Step& step) {
  const Write& write = *step.as<Write>();
  return write.extras && write.request.options.format->has_header &&
         !step.properties.has_one_header;
}

}  // namespace headrace
