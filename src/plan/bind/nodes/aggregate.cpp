#include <algorithm>
#include <map>
#include <ranges>

#include "plan/bind/binder.h"
#include "plan/lineage.h"
#include "plan/steps/compute.h"
#include "plan/steps/read.h"

namespace headrace {
namespace {

void check_can_stream(const Binder& binder, const AggregateSpec& spec, const Order& order,
                      std::span<const ColumnId> keys) {
  if (order.prefix_of(keys)) return;
  const std::string names = binder.plan().columns.names(keys);
  Diagnostic error = Diagnostic::error(
      "CXL0419",
      formatted("`{}` cannot stream: its input is not sorted by {}", binder.name(), names));
  error.at(spec.strategy_span, "streaming is required here");
  if (order.lost) {
    error.note(formatted("`{}` {}, which drops the order", order.lost->node, order.lost->why),
               order.lost->span);
    error.help(order.lost->fix);
  } else {
    error.note(binder.why_not_grouped(order));
    error.help(
        formatted("if the files are sorted so, start the Source's `sort_order` with {}; otherwise "
                  "add a `sort` node",
                  names));
  }
  error.help("or use `strategy: auto`, which falls back to hash").raise();
}

void check_files_are_separate(const Binder& binder, const Relation& input) {
  // The rows of a Combine come from its driver's files.
  std::size_t files = 0;
  for (const Read* read : reads_before(binder.plan(), input.step, JoinSides::Driver))
    files += read->file_count;
  if (input.order.per_file || files < 2) return;
  Diagnostic::error("E580", formatted("`{}` has `across_files: false`, but its input files have "
                                      "been joined into one stream",
                                      binder.name()))
      .at(binder.node().span)
      .note("a Merge, Combine, Aggregate, Reshape, Cull, `sort` or correlation key joins them")
      .help(
          "remove `across_files` for one result; for one for each file, `emit file = "
          "$source.file` after the Source and add `file` to `group_by`")
      .raise();
}

/// For each set, a bit for each key that it leaves out.
std::vector<std::uint64_t> read_sets(const Binder& binder, const AggregateSpec& spec,
                                     const Schema& keys) {
  if (keys.fields.size() > PlanBuilder::kMaxKeysOfSets ||
      spec.grouping_sets.size() > PlanBuilder::kMaxSets) {
    Diagnostic::error(
        "E446", formatted("`{}` passes the limit of {} grouping sets over {} keys", binder.name(),
                          PlanBuilder::kMaxSets, PlanBuilder::kMaxKeysOfSets))
        .at(binder.node().span)
        .raise();
  }
  std::vector<std::uint64_t> sets;
  for (const std::vector<Name>& names : spec.grouping_sets) {
    for (const Name& name : names) {
      if (keys.find(name.text) != nullptr) continue;
      Diagnostic::error("E203", formatted("`grouping_sets` names `{}`, which is not in `group_by`",
                                          printable(name.text)))
          .at(name.span)
          .suggest(name.text, keys.names())
          .raise();
    }
    std::uint64_t& left_out = sets.emplace_back();
    for (const Field& key : keys.fields)
      left_out = (2 * left_out) + (std::ranges::contains(names, key.name, &Name::text) ? 0 : 1);
  }
  return sets;
}

Stream bind_grouping_sets(const Binder& binder, const AggregateSpec& spec, Stream input,
                          std::span<const Field> keys) {
  const std::vector<std::uint64_t> sets =
      read_sets(binder, spec, {.fields = std::ranges::to<std::vector>(keys)});
  // A key is null in the rows of the sets that leave it out.
  Schema seen = input.schema;
  for (const Field& key : keys) seen.put({key.name, key.type.or_null(), key.id});
  cxl::GroupProgram program = cxl::check_group_program(spec.cxl, binder.scope(seen), keys);
  Stream rows{binder.grouping_sets(std::move(input), keys, sets, program)};

  const std::vector<Field> made = rows.schema.fields;
  std::map<ColumnId, cxl::ExprPtr> columns;
  for (std::size_t i = 0; i + 1 < made.size(); ++i) {
    const Field& read = i < keys.size() ? keys[i] : program.calls[i - keys.size()].result;
    columns[read.id] = cxl::convert(cxl::column(made[i]), read.type.kind);
  }
  for (cxl::Statement& statement : program.after) {
    statement.expr = cxl::substitute(statement.expr, [&](ColumnId id) { return columns[id]; });
  }
  rows.schema.fields = std::ranges::to<std::vector>(std::span(made).first(keys.size()));
  const FailureSite site =
      binder.failure_site(rows, "aggregate:" + binder.name(), "aggregate_finalize");
  binder.compute(rows, std::move(program.after), site);
  for (const cxl::Emitted& emitted : program.emitted) rows.schema.put(emitted.field);
  if (const std::optional<Name>& name = spec.grouping_id) {
    if (rows.schema.find(name->text) != nullptr) {
      Diagnostic::error("E364", formatted("`{}` would give two fields the name `{}`", binder.name(),
                                          printable(name->text)))
          .at(name->span)
          .raise();
    }
    const Field& id = binder.new_column(name->text, made.back().type);
    binder.compute(rows, {assignment(id, cxl::column(made.back()))});
    rows.schema.put(id);
  }
  return rows;
}

}  // namespace

Stream bind_node(const Binder& binder, const AggregateSpec& spec, Stream input) {
  using enum AggregateSpec::Strategy;
  const std::vector<Field> keys = binder.group_keys(input.schema, spec.group_by);
  if (!spec.grouping_sets.empty()) return bind_grouping_sets(binder, spec, std::move(input), keys);
  cxl::GroupProgram program = cxl::check_group_program(spec.cxl, binder.scope(input.schema), keys);
  if (spec.strategy == Streaming) check_can_stream(binder, spec, input.order, column_ids(keys));
  if (!spec.across_files) check_files_are_separate(binder, input);
  return {binder.aggregate(std::move(input), keys, std::move(program),
                           {.always_hash = spec.strategy == Hash, .per_file = !spec.across_files})};
}

}  // namespace headrace
