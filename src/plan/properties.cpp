#include "plan/properties.h"

#include <algorithm>
#include <map>

#include "format/compression.h"
#include "plan/schedule.h"
#include "plan/steps/all.h"

namespace headrace {
namespace {

double text_width(Kind kind) {
  if (is_boxed(kind)) return 64;
  return kind == Kind::String || kind == Kind::DateTime ? 20 : 8;
}

bool expands(const cxl::Statement& statement) {
  return statement.action == cxl::Statement::Action::Expand;
}

/// Works forwards. Each overload turns the properties of a step's last input into the step's own.
class PropertyRules {
 public:
  PropertyRules(const Plan& plan, std::vector<StepProperties>& all) : plan_(plan), all_(all) {}

  void derive(StepId id) {
    id_ = id;
    const Step& step = plan_.steps[id];
    rows_ = step.inputs.empty() ? StepProperties{} : all_[step.inputs.back()];
    step.operation.visit(*this);
    rows_.size.width = 1;
    for (const ColumnId column : step.wanted)
      rows_.size.width += text_width(plan_.columns[column].type.kind);
    all_[id] = std::move(rows_);
  }

  /// These pass their rows on as they are.
  void operator()(const AnyOf<Write, Demand, Hold, Gate, RowCap> auto& /*step*/) {}

  void operator()(const Read& read) {
    constexpr double kUnpackedPerByte = 4;
    rows_.order = {.keys = read.declared_order, .per_file = read.file_count > 1};
    rows_.sole_read = id_;
    rows_.size.is_reliable = !read.in_memory;
    double line = 1;
    for (const Field& field : read.fields) line += text_width(field.type.kind);
    for (const PlannedFile& file :
         std::span(plan_.files).subspan(read.first_file, read.file_count)) {
      const bool is_packed =
          is_typed(read.options.format) || compression_of(file.input.name) != Compression::None;
      rows_.size.rows += file.input.size * (is_packed ? kUnpackedPerByte : 1) / line;
      // A pipe has no size.
      if (is_packed || file.input.size == 0) rows_.size.is_reliable = false;
    }
  }

  void operator()(const Compute& compute) {
    if (std::ranges::any_of(compute.statements, expands)) multiply_rows();
  }

  void operator()(const Call& call) {
    if (call.opaque) rows_ = {.size = rows_.size};
  }

  void operator()(const GroupCall& call) {
    keep_order_of(call.key_ids());
    multiply_rows();
    rows_.sole_read.reset();
  }

  void operator()(const Number& number) { numbered_[number.position] = rows_; }

  void operator()(const Synthesize& synthesize) {
    rows_.size.rows *= 1 + synthesize.triggers.size();
    rows_.unique_keys.clear();
    rows_.sole_read.reset();
  }

  void operator()(const Merge& /*merge*/) {
    rows_ = {.size = {.is_reliable = true}};
    for (const StepId input : plan_.steps[id_].inputs) add_rows_of(all_[input]);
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

  void operator()(const Window& /*window*/) {}

  void operator()(const Aggregate& aggregate) {
    const std::vector<ColumnId> keys = aggregate.key_ids();
    keep_order_of(keys);
    if (!aggregate.group_order.empty() || (rows_.order.per_file && !aggregate.per_file)) {
      rows_.order = {.keys = aggregate.group_order};
    }
    rows_.unique_keys = {ColumnSet(keys)};
    rows_.sole_read.reset();
    if (aggregate.is_global() && !aggregate.keeps_values()) {
      keep_at_most(aggregate.per_file ? plan_.files.size() : 1);
    }
  }

  void operator()(const Join& join) {
    const StepProperties& build = all_[plan_.steps[id_].inputs[Join::kBuild]];
    if (join.rules.match == MatchRules::Match::All && !build.is_unique(looked_up(join))) {
      multiply_rows();
      rows_.size.rows = std::max(rows_.size.rows, build.size.rows);
    }
    if (join.keeps_unpaired_build) {
      rows_ = {.size = rows_.size};
      add_rows_of(build);
    }
    rows_.rising.insert(join.position);
    rows_.sole_read.reset();
  }

  void operator()(const PickMatch& /*pick*/) {}

  void operator()(const CollectMatches& collect) { rows_.unique_keys = {{collect.position}}; }

  /// One task sees an unknown part of the rows.
  void operator()(const Exchange& /*exchange*/) { rows_ = {}; }

 private:
  /// The build side's columns that a Join's equalities compare as they are.
  static ColumnSet looked_up(const Join& join) {
    ColumnSet columns;
    for (const JoinCondition& key : join.conditions) {
      if (key.role != JoinCondition::Role::Equality || key.build->op != cxl::Op::Column) continue;
      for (const Join::BuildColumn& column : join.build_columns) {
        if (column.output == key.build->column) columns.insert(column.input);
      }
    }
    return columns;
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
    const auto is_kept = [&](const SortKey& key) {
      return std::ranges::contains(columns, key.column);
    };
    keys.erase(std::ranges::find_if_not(keys, is_kept), keys.end());
    rows_.rising = {};
  }

  /// Sorting by the positions that a Number gave brings back the order that the rows had there.
  void reorder(std::vector<SortKey> keys) {
    const auto earlier = keys.empty() ? numbered_.end() : numbered_.find(keys.back().column);
    const bool restores =
        earlier != numbered_.end() &&
        (keys.size() == 1 ||
         earlier->second.order.prefix_of(column_ids(std::span(keys).first(keys.size() - 1))));
    rows_.order = restores ? earlier->second.order : Order{.keys = std::move(keys)};
    rows_.rising = restores ? earlier->second.rising : ColumnSet{};
  }

  const Plan& plan_;
  std::vector<StepProperties>& all_;
  std::map<ColumnId, StepProperties> numbered_;
  StepId id_ = 0;
  StepProperties rows_;
};

/// Whether the step, or one after it, depends on the sequence in which its rows arrive.
bool needs_sequence(const Plan& plan, StepId id, const StepProperties& own) {
  return plan.steps[id].operation.visit(
      Overloaded{[&](const AnyOf<Compute, Call, RowCap> auto&) { return own.sequence_matters; },
                 [&](const Write& write) {
                   return !write.any_row_order || !write.partition_keys.empty() || write.split ||
                          may_widen(plan, id, own);
                 },
                 [](const AnyOf<Read, Demand, GroupCall, Number, Synthesize, Merge, Hold, Gate,
                                Limit, Sort, SortWithinGroups, Distinct, Aggregate, Window, Join,
                                PickMatch, CollectMatches, Exchange> auto&) { return true; }});
}

}  // namespace

std::uint64_t SizeEstimate::bytes() const {
  constexpr double kMax = 0x1p52;
  return static_cast<std::uint64_t>(std::min(rows * width, kMax));
}

bool StepProperties::is_unique(const ColumnSet& columns) const {
  return std::ranges::any_of(unique_keys,
                             [&](const ColumnSet& key) { return columns.covers(key); });
}

std::vector<StepProperties> derive_properties(const Plan& plan) {
  std::vector<StepProperties> all(plan.steps.size());
  PropertyRules rules(plan, all);
  for (const StepId id : plan.schedule) rules.derive(id);

  // Dead letters are ordered by the sequence of the rows that failed.
  for (StepProperties& each : all) each.sequence_matters = plan.settings.errors.continues;
  for (auto id = plan.schedule.rbegin(); id != plan.schedule.rend(); ++id) {
    if (!needs_sequence(plan, *id, all[*id])) continue;
    for (const StepId input : plan.steps[*id].inputs) all[input].sequence_matters = true;
  }
  return all;
}

bool may_widen(const Plan& plan, StepId id, const StepProperties& properties) {
  const Write& write = *plan.steps[id].as<Write>();
  if (!write.extras || write.request.options.format != Format::Csv) return false;
  const Read* const read =
      properties.sole_read ? plan.steps[*properties.sole_read].as<Read>() : nullptr;
  return read == nullptr || read->options.format != Format::Csv || read->file_count != 1;
}

}  // namespace headrace
