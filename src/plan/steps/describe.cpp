// The line that a plan shows for each kind of step.
#include <algorithm>

#include "base/strings.h"
#include "column/print.h"
#include "format/file_format.h"
#include "plan/steps/all.h"

namespace headrace {
namespace {

/// Joins the text that `text_of` gives for each item.
std::string join_each(const auto& items, const auto& text_of, std::string_view separator = ", ") {
  std::vector<std::string> texts(items.size());
  std::ranges::transform(items, texts.begin(), text_of);
  return join(texts, separator);
}

std::string describe_misses(JoinKind kind, const MatchRules& rules) {
  if (rules.requires_match) return "on_miss error";
  return keeps_unpaired_driver(kind) ? "on_miss null_fields" : "on_miss skip";
}

std::string describe_rules(JoinKind kind, const MatchRules& rules) {
  if (only_filters(kind)) return kind == JoinKind::Semi ? "semi" : "anti";
  constexpr std::string_view kMatch[] = {"first", "one", "all"};
  return formatted("match {}, {}{}", kMatch[static_cast<int>(rules.match)],
                   describe_misses(kind, rules),
                   keeps_unpaired_build(kind) ? ", unpaired build rows last" : "");
}

/// The last condition compares the times.
std::string describe_as_of(const Join& step, const ColumnCatalog& columns) {
  const JoinCondition& times = step.conditions.back();
  const std::span others = std::span(step.conditions).first(step.conditions.size() - 1);
  const bool is_strict = times.op == cxl::Op::Less || times.op == cxl::Op::Greater;
  const Value& tolerance = step.as_of->tolerance;
  return formatted("as-of join of {} to {}{}{} ({}{}{}, {})", cxl::to_text(*times.driver, columns),
                   cxl::to_text(*times.build, columns), others.empty() ? "" : " on ",
                   join_each(others, &JoinCondition::text, " and "),
                   direction_name(step.as_of->direction),
                   tolerance.is_null() ? "" : " within " + to_text(tolerance),
                   is_strict ? ", never equal" : "", describe_misses(step.kind, step.rules));
}

std::string_view join_method(const Join& join) {
  if (!join.merge_order.empty()) return "merge";
  const std::span<const JoinCondition> conditions = join.conditions;
  const auto has = [&](JoinCondition::Role role) {
    return std::ranges::contains(conditions, role, &JoinCondition::role);
  };
  if (has(JoinCondition::Role::Equality))
    return has(JoinCondition::Role::Bound) ? "hash and range" : "hash";
  return has(JoinCondition::Role::Bound) ? "range" : "nested loop";
}

/// "a pure body, scoring:score,".
std::string body_subject(const BodyStep& call, bool is_opaque) {
  const std::string_view adjective = is_opaque ? "an opaque" : call.pure ? "a pure" : "a";
  if (call.function.empty()) return formatted("{} body", adjective);
  return formatted("{} body, {},", adjective, printable(call.function));
}

std::string body_processes(const BodyStep& call) {
  if (call.processes == 0) return {};
  return formatted(", in {} {}", call.processes, call.processes == 1 ? "process" : "processes");
}

/// For the target of a database or of a Delta table.
std::string describe_mode(const auto& target) {
  switch (target.mode) {
    case database::Mode::Create: return ", which must be new";
    case database::Mode::Append: return ", appending";
    case database::Mode::Replace: return ", replacing its rows";
    case database::Mode::Merge: return ", merging by " + join_each(target.key, &Name::text);
  }
  return {};
}

struct Describer {
  const ColumnCatalog& columns;

  std::string operator()(const Read& read) const {
    std::vector<std::string> names;
    for (const Field& field : read.fields) {
      if (read.built.contains(field.id)) names.push_back(field.name);
    }
    const std::size_t unbuilt = read.fields.size() - names.size();
    for (const Read::PartitionKey& key : read.partition_keys) {
      if (read.built.contains(key.field.id)) names.push_back(key.field.name);
    }
    std::string text = formatted("read {} from {}", names.empty() ? "no columns" : join(names),
                                 counted(read.file_count - read.skipped_files.size(), "file"));
    if (unbuilt > 0) {
      text += formatted(", {} {} more",
                        read.options.format->skips_columns ? "skipping" : "only checking", unbuilt);
    }
    const auto text_of = [&](const cxl::ExprPtr& filter) { return cxl::to_text(*filter, columns); };
    if (!read.filters.empty())
      text += "; keep rows where " + join_each(read.filters, text_of, "; and ");
    if (!read.declared_order.empty())
      text += "; verify the order " + describe_order(read.declared_order, columns);
    if (read.sample_rows) text += "; stop after " + counted(*read.sample_rows, "row");
    return text;
  }

  std::string operator()(const Write& write) const {
    std::string text = formatted("write {} to {}", counted(write.sources.size(), "column"),
                                 printable(write.path.text));
    if (write.database) text += describe_mode(*write.database);
    if (write.table) text += ", a Delta table" + describe_mode(write.table->target);
    if (write.extras) text += ", with any undeclared ones";
    if (write.file) text += ", one output for each input file";
    if (!write.partition_keys.empty())
      text += ", in a folder for each " + join_each(write.partition_keys, &Field::name);
    if (write.split && !write.table) text += ", in parts";
    if (write.any_row_order) text += ", in any row order";
    return text;
  }

  std::string operator()(const Aggregate& step) const {
    if (step.takes == Aggregate::Takes::Results) return "reject the groups whose totals failed";
    std::vector<ColumnId> named = step.key_ids();
    if (step.per_file) named.erase(named.begin());
    std::string text =
        step.method == Aggregate::Method::Hash ? "hash aggregate" : "streaming aggregate";
    if (!named.empty()) text += " by " + columns.names(named);
    if (step.per_file) text += ", per file";
    if (step.method == Aggregate::Method::Merging && !step.per_file) text += ", merging the files";
    if (step.method == Aggregate::Method::Hash && !step.partial_totals)
      text += ", no partial totals";

    if (!step.run_keys.empty())
      text += ", one run of " + columns.names(step.run_keys) + " at a time";
    const auto has = [&](Total::Part part) {
      return std::ranges::contains(step.totals, part, &Total::part);
    };
    if (step.gives == Aggregate::Gives::States || has(Total::Part::Early))
      text += ", to partial totals";
    if (step.takes == Aggregate::Takes::States || has(Total::Part::Late))
      text += ", of partial totals";
    std::vector<std::string> calls;
    for (const Total& total : step.totals) {
      if (!total.carries_column()) calls.push_back(total.result.name);
    }
    return calls.empty() ? text : text + ": " + join(calls);
  }

  std::string operator()(const Window& window) const {
    std::vector<std::string> names;
    names.reserve(window.totals.size() + window.framed.size() + window.running.size());
    for (const Total& total : window.totals) names.push_back(total.result.name);
    for (const Total& total : window.framed) names.push_back(total.result.name);
    for (const Window::Running& value : window.running) names.push_back(value.result.name);
    return formatted(
        "over {}: {}",
        window.keys.empty() ? "all rows" : "each group of " + columns.names(window.keys),
        names.empty() ? "nothing" : join(names));
  }

  std::string operator()(const Compute& compute) const {
    const auto text_of = [&](const cxl::Statement& each) { return cxl::to_text(each, columns); };
    return join_each(compute.statements, text_of, "; ");
  }

  std::string operator()(const Call& call) const {
    if (!call.opaque) return calling(call, "batches of ", "");
    return formatted("call {} once for each whole record{}", body_subject(call, true),
                     body_processes(call));
  }

  std::string operator()(const GroupCall& call) const {
    return calling(call, "", formatted(" of each group by [{}]", columns.names(call.key_ids())));
  }

  std::string calling(const BodyStep& call, std::string_view before, std::string_view after) const {
    return formatted("call {} on {}{}{}, giving {}{}", body_subject(call, false), before,
                     call.reads.empty() ? "no field" : columns.names(call.reads), after,
                     join(Schema{call.writes}.names()), body_processes(call));
  }

  std::string operator()(const Join& step) const {
    if (step.conditions.empty()) return "cross join";
    if (step.as_of) return describe_as_of(step, columns);
    return formatted("{} join on {} ({}){}", join_method(step),
                     join_each(step.conditions, &JoinCondition::text, " and "),
                     describe_rules(step.kind, step.rules),
                     step.is_reduction ? ", to drop early the rows that will match nothing" : "");
  }

  std::string operator()(const PickMatch& pick) const {
    return formatted("pick each driver row's fullest combination ({})",
                     describe_rules(pick.kind, pick.rules));
  }

  std::string operator()(const CollectMatches& collect) const {
    return "collect each driver row's matches in " + columns[collect.array].name;
  }

  std::string operator()(const Sort& sort) const {
    return "sort by " + describe_order(sort.keys, columns) +
           (sort.top ? ", keeping the top " + counted(*sort.top, "row") : "");
  }

  std::string operator()(const SortWithinGroups& sort) const {
    return formatted("sort by {} within each group of {}", describe_order(sort.keys, columns),
                     describe_order(sort.groups, columns));
  }

  std::string operator()(const Distinct& distinct) const {
    return "distinct by " + columns.names(distinct.keys) +
           (distinct.grouped ? ", one group at a time" : "");
  }

  std::string operator()(const Limit& limit) const {
    if (limit.rows == Limit::kAllRows && limit.skipped > 0)
      return "skip " + counted(limit.skipped, "row");
    return "limit to " + counted(limit.rows - limit.skipped, "row") +
           (limit.skipped > 0 ? formatted(" after the first {}", limit.skipped) : "") +
           (limit.stops_read ? ", then stop reading" : "");
  }

  std::string operator()(const Merge& merge) const {
    return formatted("merge {}, as listed", counted(merge.input_count, "input"));
  }

  std::string operator()(const Synthesize& synthesize) const {
    return "add a row for each trigger of " + columns.names(synthesize.triggers);
  }

  std::string operator()(const Gate& gate) const {
    return formatted("reject {} that have a failed row", gate.key.empty() ? "files" : "groups");
  }

  std::string operator()(const Exchange& exchange) const {
    if (exchange.route == Exchange::Route::Seams)
      return formatted("finish the groups at the seams of stage {}", exchange.from);
    return formatted("take {} from stage {}",
                     exchange.route == Exchange::Route::Groups ? "whole groups" : "rows",
                     exchange.from);
  }

  std::string operator()(const RowCap& cap) const {
    return "fail past " + counted(cap.rows, "row");
  }
  std::string operator()(const Hold& hold) const {
    return formatted("hold rows until {}", hold.until);
  }
  std::string operator()(const Number& /*number*/) const { return "number rows"; }
  std::string operator()(const Demand& /*demand*/) const { return "hand rows to the caller"; }
};

}  // namespace

std::string Operation::describe(const ColumnCatalog& columns) const {
  return visit(Describer{columns});
}

std::string describe_order(std::span<const SortKey> keys, const ColumnCatalog& columns) {
  return join_each(keys, [&](const SortKey& key) {
    return formatted("{}{}{}", columns[key.column].name, key.descending ? " desc" : "",
                     key.nulls_first ? " nulls first" : "");
  });
}

}  // namespace headrace
