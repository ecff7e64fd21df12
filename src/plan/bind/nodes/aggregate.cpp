#include "plan/bind/binder.h"
#include "plan/lineage.h"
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

}  // namespace

Stream bind_node(const Binder& binder, const AggregateSpec& spec, Stream input) {
  using enum AggregateSpec::Strategy;
  const std::vector<Field> keys = binder.group_keys(input.schema, spec.group_by);
  cxl::GroupProgram program = cxl::check_group_program(spec.cxl, binder.scope(input.schema), keys);
  if (spec.strategy == Streaming) check_can_stream(binder, spec, input.order, column_ids(keys));
  if (!spec.across_files) check_files_are_separate(binder, input);
  return {binder.aggregate(std::move(input), keys, std::move(program),
                           {.always_hash = spec.strategy == Hash, .per_file = !spec.across_files})};
}

}  // namespace headrace
