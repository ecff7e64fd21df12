#include "plan/builder/aggregate_method.h"

#include <algorithm>

#include "plan/lineage.h"
#include "plan/steps/limit.h"
#include "plan/steps/read.h"

namespace headrace {
namespace {

using Method = Aggregate::Method;
using Strategy = AggregateSpec::Strategy;

/// Why the order does not bring equal keys together.
std::string obstacle(const Binder& binder, const Order& order) {
  if (order.lost)
    return formatted("the order was lost: `{}` {}", order.lost->node, order.lost->why);
  if (order.keys.empty()) return "its input has no sort order";
  return formatted("its input is sorted by {}, which does not start with the `group_by` fields",
                   describe_order(order.keys, binder.plan().columns));
}

[[noreturn]] void cannot_stream(const Binder& binder, const AggregateSpec& spec, const Order& order,
                                std::span<const Field> keys) {
  const std::string names = binder.plan().columns.names(ids_of(keys));
  Diagnostic error = Diagnostic::error(
      "CXL0419",
      formatted("`{}` cannot stream: its input is not sorted by {}", binder.name(), names));
  error.at(spec.strategy_span, "streaming is required here");
  if (order.lost) {
    error.note(formatted("`{}` {}, which drops the order", order.lost->node, order.lost->why),
               order.lost->span);
    error.help(order.lost->fix);
  } else {
    error.note(obstacle(binder, order));
    error.help(
        formatted("if the files are sorted so, start the Source's `sort_order` with {}; otherwise "
                  "add a `sort` node",
                  names));
  }
  error.help("or use `strategy: auto`, which falls back to hash").raise();
}

/// The Source's range of `Plan::files`, if the input is still its separate files.
std::span<const PlannedFile> separate_files(const Plan& plan, const Stream& input) {
  if (!input.order.per_file) return {};
  const auto first = std::ranges::find(plan.files, input.source, &PlannedFile::source);
  return {first, static_cast<std::size_t>(
                     std::ranges::count(plan.files, input.source, &PlannedFile::source))};
}

/// How many files a limit reads past its last row depends on the threads.
bool follows_limit(const Plan& plan, StepId step) {
  for (; !plan.steps[step].inputs.empty(); step = plan.steps[step].inputs.front()) {
    if (plan.steps[step].as<Limit>() != nullptr) return true;
  }
  return false;
}

/// How many files the rows of a step come from. Those of a Combine come from its driver's.
std::size_t files_behind(const Plan& plan, StepId last) {
  std::size_t files = 0;
  for (const Read* read : reads_before(plan, last, JoinSides::Driver)) files += read->file_count;
  return files;
}

void check_files_are_separate(const Binder& binder, const Stream& input) {
  if (input.order.per_file || files_behind(binder.plan(), input.step) < 2) return;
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

void group_per_file(const Binder& binder, const Stream& input, std::span<const PlannedFile> files,
                    Aggregate& aggregate) {
  const Plan& plan = binder.plan();
  const Field& file = *input.schema.find_hidden(hidden_name::kFile);
  aggregate.per_file = true;
  aggregate.keys.insert(aggregate.keys.begin(), file);
  if (!aggregate.is_global()) return;

  // The totals of files that brought no rows are known only at the end, and are merged in then.
  if (aggregate.method == Method::Streaming) aggregate.method = Method::Merging;
  aggregate.group_order = {{file.id}};
  aggregate.first_file = static_cast<std::size_t>(files.data() - plan.files.data());
  if (!follows_limit(plan, input.step)) aggregate.file_count = files.size();
}

}  // namespace

void choose_method(const Binder& binder, const AggregateSpec& spec, const Stream& input,
                   std::span<const Field> keys, Aggregate& aggregate) {
  const std::optional<std::vector<SortKey>> prefix = input.order.prefix_of(ids_of(keys));
  if (!prefix && spec.strategy == Strategy::Streaming)
    cannot_stream(binder, spec, input.order, keys);

  PlannedNode::Grouping noted{.streaming = prefix && spec.strategy != Strategy::Hash};
  if (noted.streaming) {
    aggregate.method = Method::Streaming;
    for (const SortKey& key : *prefix) {
      aggregate.keys.push_back(*std::ranges::find(keys, key.column, &Field::id));
    }
    noted.why = keys.empty()
                    ? "a single total needs no order"
                    : "its input is sorted by " + describe_order(*prefix, binder.plan().columns);
  } else {
    aggregate.keys.assign(keys.begin(), keys.end());
    noted.why = prefix ? "`strategy: hash` is set" : obstacle(binder, input.order);
  }
  for (const Field& key : aggregate.keys) noted.keys.push_back(key.name);
  binder.node().aggregate = std::move(noted);

  if (!spec.across_files) check_files_are_separate(binder, input);
  const std::span<const PlannedFile> files = separate_files(binder.plan(), input);
  if (files.size() < 2) return;
  if (!spec.across_files) return group_per_file(binder, input, files, aggregate);
  if (!prefix || keys.empty()) return;
  if (aggregate.method == Method::Streaming) aggregate.method = Method::Merging;
  aggregate.group_order = *prefix;
}

Order order_after(const Binder& binder, const Order& input, const Aggregate& aggregate) {
  const Order joined{.keys = input.keys, .lost = input.lost};
  if (aggregate.method == Method::Hash) {
    return joined.dropped(
        binder.loss("uses hash aggregation",
                    formatted("let `{}` stream, or add a `sort` node after it", binder.name())));
  }
  if (aggregate.per_file) {
    return joined.dropped(binder.loss(
        "gives the groups of one file after another",
        formatted("remove `across_files: false` from `{}`, or add a `sort` node after it",
                  binder.name())));
  }
  if (aggregate.keys.empty()) {
    return joined.dropped(binder.loss("has no `group_by` fields", "add a `sort` node after it"));
  }
  return {.keys = *input.prefix_of(aggregate.key_ids())};
}

}  // namespace headrace
