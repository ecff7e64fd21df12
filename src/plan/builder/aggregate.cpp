// An aggregation becomes three steps: what is computed for each row, the totals, and what is
// computed for each group.
#include <algorithm>
#include <ranges>

#include "plan/builder/group_builder.h"
#include "plan/steps/pass_through.h"

namespace headrace {
namespace {

using Method = Aggregate::Method;

/// How many files a limit reads past its last row depends on the threads.
bool follows_limit(const Plan& plan, StepId step) {
  for (; !plan.steps[step].inputs.empty(); step = plan.steps[step].inputs.front()) {
    if (plan.steps[step].as<Limit>() != nullptr) return true;
  }
  return false;
}

void group_per_file(const PlanBuilder& builder, const Relation& input, Aggregate& step) {
  const Field& file = *input.schema.find_hidden(hidden_name::kFile);
  step.per_file = true;
  step.keys.insert(step.keys.begin(), file);
  if (!step.is_global()) return;

  // The totals of files that brought no rows are known only at the end, and are merged in then.
  const std::span<const PlannedFile> files = builder.separate_files(input);
  if (step.method == Method::Streaming) step.method = Method::Merging;
  step.group_order = {{file.id}};
  step.first_file = static_cast<std::size_t>(files.data() - builder.plan().files.data());
  if (!follows_limit(builder.plan(), input.step)) step.file_count = files.size();
}

/// A step with its method, keys, files and sequence of groups. The node notes the choice.
Aggregate choose_method(const PlanBuilder& builder, const Relation& input,
                        std::span<const Field> keys, AggregateOptions options) {
  const std::optional<std::vector<SortKey>> prefix = input.order.prefix_of(column_ids(keys));
  Aggregate step;
  PlannedNode::Grouping noted{.streaming = prefix && !options.always_hash};
  if (noted.streaming) {
    step.method = Method::Streaming;
    for (const SortKey& key : *prefix)
      step.keys.push_back(*std::ranges::find(keys, key.column, &Field::id));
    noted.why = keys.empty()
                    ? "a single total needs no order"
                    : "its input is sorted by " + describe_order(*prefix, builder.plan().columns);
  } else {
    step.keys.assign(keys.begin(), keys.end());
    noted.why = prefix ? "`strategy: hash` is set" : builder.why_not_grouped(input.order);
  }
  for (const Field& key : step.keys) noted.keys.push_back(key.name);
  // Of a query's several groupings, the one to know of is the first that cannot stream.
  std::optional<PlannedNode::Grouping>& shown = builder.node().aggregate;
  if (!shown || shown->streaming) shown = std::move(noted);

  step.keeps_files_apart = options.per_file && input.order.per_file;
  if (builder.separate_files(input).empty()) return step;
  if (options.per_file) {
    group_per_file(builder, input, step);
  } else if (prefix && !keys.empty()) {
    if (step.method == Method::Streaming) step.method = Method::Merging;
    step.group_order = *prefix;
  }
  return step;
}

Order order_of_totals(const PlanBuilder& builder, const Order& input, const Aggregate& step) {
  if (step.method == Method::Hash) {
    return input.mixed(
        builder.loss("uses hash aggregation",
                     formatted("let `{}` stream, or add a `sort` node after it", builder.name())));
  }
  if (step.per_file) {
    return input.mixed(builder.loss(
        "gives the groups of one file after another",
        formatted("remove `across_files: false` from `{}`, or add a `sort` node after it",
                  builder.name())));
  }
  if (step.keys.empty())
    return input.mixed(builder.loss("has no `group_by` fields", "add a `sort` node after it"));
  return {.keys = *input.prefix_of(column_ids(step.keys))};
}

/// The fields of the correlation key if the group keys cover them all, and otherwise none.
std::vector<Field> covered_correlation_key(const Schema& row, std::span<const Field> keys) {
  constexpr std::string_view kPrefix = hidden_name::kCorrelationPrefix;
  std::vector<Field> covered;
  for (const Field& field : row.hidden) {
    if (!field.name.starts_with(kPrefix)) continue;
    const auto covers = [&](const Field& key) {
      return key.id == field.id || key.name == std::string_view(field.name).substr(kPrefix.size());
    };
    if (std::ranges::none_of(keys, covers)) return {};
    covered.push_back(field);
  }
  return covered;
}

/// Gives each group its first row's value of the columns that grouping alone would lose.
void carry_columns(const Schema& groups, Method method, TotalsBuilder& totals) {
  for (const Field& field : groups.hidden) {
    if (!std::ranges::contains(groups.fields, field.id, &Field::id))
      totals.add(cxl::AggregateFunction::First, {field}, field);
  }
  // A table shows whichever of 1 and 1.0 reached it first, and a stream the one in the first row.
  for (const Field& key : groups.fields) {
    // A time that came from `any` has its own zone, of which its type says nothing.
    const bool may_mix_zones = key.type.kind == Kind::DateTime && key.type.zone == Zone::None &&
                               key.type.unit == TimeUnit::Unknown;
    if ((key.type.kind == Kind::Any || may_mix_zones) && method == Method::Hash)
      totals.add(cxl::AggregateFunction::First, {key}, key);
  }
}

/// A failed group is shown by its key.
FailureSite group_site(const PlanBuilder& builder, const Schema& groups, const Aggregate& step) {
  FailureSite site{.stage = "aggregate:" + builder.name(), .category = "aggregate_finalize"};
  if (!builder.dead_letters()) {
    site.row = step.keys;
    return site;
  }
  if (builder.plan().settings.errors.dead_letters.include_source_row) site.row = groups.fields;
  site.correlation_key = groups.hidden;
  return site;
}

/// Whether `result` is from `emit key = key`, which changes nothing.
bool repeats_key(const Field& result, const Field& key, const cxl::Statements& after) {
  const auto statement = std::ranges::find(after, result.id, &cxl::Statement::target);
  return statement != after.end() && statement->expr->op == cxl::Op::Column &&
         statement->expr->column == key.id;
}

}  // namespace

Relation PlanBuilder::aggregate(Relation input, std::span<const Field> keys,
                                cxl::GroupProgram program, AggregateOptions options) const {
  if (!std::ranges::all_of(program.calls, is_simple)) {
    const FailureSite site = failure_site(input, "aggregate:" + name(), "aggregate_finalize");
    compute(input, std::exchange(program.before, {}), site);
    WindowKeys over{column_ids(keys)};
    if (options.per_file && !separate_files(input).empty())
      over.keys.push_back(input.schema.find_hidden(hidden_name::kFile)->id);
    for (cxl::AggregateCall& call : program.calls) simplify_call(*this, input, over, call, site);
  }
  const Schema groups{.fields = std::ranges::to<std::vector>(keys),
                      .hidden = covered_correlation_key(input.schema, keys)};
  Aggregate step = choose_method(*this, input, keys, options);
  step.partial_totals = options_.rewrite;
  step.position = new_column("$position", {Kind::Int});
  step.first_position_state = new_column("$state", {Kind::String}).id;
  step.fault = new_column("$fault", {Kind::Int}).id;
  TotalsBuilder totals(*this, std::move(program.before));
  for (const cxl::AggregateCall& call : program.calls) totals.add(call);
  carry_columns(groups, step.method, totals);
  step.totals = std::move(totals.totals);

  Relation output{.schema = groups, .order = order_of_totals(*this, input.order, step)};
  for (const auto& [field, span] : program.emitted) {
    if (const Field* key = groups.find(field.name)) {
      if (repeats_key(field, *key, program.after)) continue;
      output.order = output.order.dropped(
          loss("writes " + field.name, "emit the new value under another name", span));
    }
    output.schema.put(field);
  }

  FailureSite site = group_site(*this, groups, step);
  if (!totals.arguments.empty()) {
    FailureSite row_site = failure_site(input, site.stage, site.category);
    compute(input, std::move(totals.arguments), std::move(row_site));
  }
  output.step = input.step;
  site.phase = take_phases(2);
  extend(output, std::move(step), site);
  ++site.phase;
  compute(output, std::move(program.after), std::move(site));
  return output;
}

}  // namespace headrace
