// The describing calls that change the shape of rows, or pick some of each group. Each is a few
// of the others.

#include <algorithm>
#include <limits>

#include "api/columns.h"
#include "api/expr/lowering.h"
#include "api/values.h"
#include "base/strings.h"
#include "column/print.h"

namespace headrace::api {
namespace {

Expr row_index() { return {"row_index", {}}; }

List as_list(const std::vector<std::string>& names) { return {names.begin(), names.end()}; }

/// Raises for a name that the schema lacks.
std::vector<std::string> columns_but(const Schema& schema,
                                     const std::vector<std::string>& left_out) {
  for (const std::string& name : left_out) field_named(name, schema);
  std::vector<std::string> names = schema.names();
  std::erase_if(names,
                [&](const std::string& name) { return std::ranges::contains(left_out, name); });
  return names;
}

std::vector<Term> column_terms(const std::vector<std::string>& names) {
  std::vector<Term> terms;
  terms.reserve(names.size());
  for (const std::string& name : names) terms.emplace_back(col(name));
  return terms;
}

/// One cell of a pivot: the total of `value` in the rows that pass `test`.
Expr pivot_cell(const Expr& value, const Expr& test, const std::string& total) {
  if (total == "len") return {"row_count", {value.filter(test)}};
  if (total.empty()) return {"only", {value, test}};
  const std::vector<std::string> totals = {"sum", "mean",  "median", "min",
                                           "max", "first", "last",   "len"};
  if (std::ranges::contains(totals, total)) return {total, {value.filter(test)}};
  Diagnostic::error("E451", formatted("a pivot has no `aggregate_function` `{}`", printable(total)))
      .suggest(total, totals)
      .raise();
}

Frame set_operation(const char* name, const Frame& first, const Frame& second,
                    SetOperation operation, const Place& at) {
  return describe(name, at, [&](const Description& call) {
    const NodeOutput& left = output_of(first);
    const NodeOutput& right = output_of(second);
    const bool by_name = std::ranges::is_permutation(left.schema().names(), right.schema().names());
    return call.add(MergeSpec{operation, by_name}, {{left}, {right}});
  });
}

}  // namespace

Frame Frame::distinct(const std::vector<std::string>& subset, Keep keep, const Place& at) const {
  if (keep == Keep::First) return distinct(subset, at);
  return describe("distinct", at, [&](const Description& /*call*/) {
    const List keys = as_list(subset.empty() ? output_of(*this).schema().names() : subset);
    const Expr rows = len().over(keys);
    return output_of(
        filter(keep == Keep::Last ? row_index().over(keys) + 1 == rows : rows == 1, at));
  });
}

Frame Frame::intersect(const Frame& other, bool keeps_repeats, const Place& at) const {
  return set_operation("intersect", *this, other, {SetOperation::Kind::Intersect, keeps_repeats},
                       at);
}

Frame Frame::except(const Frame& other, bool keeps_repeats, const Place& at) const {
  return set_operation("except", *this, other, {SetOperation::Kind::Except, keeps_repeats}, at);
}

Frame Frame::explode(const std::vector<std::string>& columns, const Place& at) const {
  return describe("explode", at, [&](const Description& call) {
    if (columns.empty()) Diagnostic::error("E451", "there is no column to explode").raise();
    const NodeOutput& input = output_of(*this);
    Lowering to(call, input);
    const std::string local = unused_name("element", input.schema());
    const Tree element = call.tree({.form = cxl::syntax::Node::Form::Name, .name = {local}});
    Statement each =
        call.statement(Statement::Form::EmitEach, local, to.column(columns.front()).tree);
    each.outer = true;
    if (columns.size() == 1) {
      each.body = {call.statement(Statement::Form::Emit, columns.front(), element)};
    } else {
      // Several lists go side by side, so the element is a place in them.
      const auto length_of = [&](const std::string& name) {
        return to.infix(to.method(to.column(name), "length"), cxl::Op::Coalesce, to.literal(0));
      };
      Lowered length = length_of(columns.front());
      for (const std::string& name : columns) {
        const Lowered fits = to.infix(length_of(name), cxl::Op::Equal, length_of(columns.front()));
        length = to.method(length, "require",
                           {fits, to.literal("the lists to explode differ in length")});
        const Tree item = call.tree(
            {.form = cxl::syntax::Node::Form::Index, .children = {to.column(name).tree, element}});
        each.body.push_back(call.statement(Statement::Form::Emit, name, item));
      }
      each.value =
          to.method(to.literal(0), "series", {to.infix(length, cxl::Op::Subtract, to.literal(1))})
              .tree;
    }
    return call.add(TransformSpec{.cxl = call.code({each}),
                                  .max_expansion = std::numeric_limits<std::uint32_t>::max()},
                    {{input}});
  });
}

Frame Frame::unnest(const std::vector<std::string>& columns, const Place& at) const {
  return describe("unnest", at, [&](const Description& call) {
    const NodeOutput& input = output_of(*this);
    const std::vector<std::string> others = columns_but(input.schema(), columns);
    std::vector<Term> terms;
    for (const Field& field : input.schema().fields) {
      if (std::ranges::contains(others, field.name)) {
        terms.emplace_back(col(field.name));
        continue;
      }
      if (!field.type.is_struct)
        Diagnostic::error("E200",
                          formatted("`{}` is no struct with known fields", printable(field.name)))
            .raise();
      for (const Member& member : field.type.members())
        terms.emplace_back(col(field.name).field(member.name).alias(member.name));
    }
    return select_columns(call, input, name_terms(terms, input.schema()));
  });
}

Frame Frame::unpivot(const UnpivotOptions& options, const Place& at) const {
  return describe("unpivot", at, [&](const Description& call) {
    const NodeOutput& input = output_of(*this);
    const std::vector<std::string> on =
        options.on.empty() ? columns_but(input.schema(), options.index) : options.on;
    if (on.empty()) Diagnostic::error("E451", "there is no column to unpivot").raise();
    // As in Polars, values that have no other type in common become text.
    const auto is_text = [&](const std::string& name) {
      return field_named(name, input.schema()).type.kind == Kind::String;
    };
    const bool as_text = std::ranges::any_of(on, is_text);
    std::vector<NodeInput> parts;
    for (const std::string& name : on) {
      std::vector<Term> terms = column_terms(options.index);
      terms.emplace_back(lit(name).alias(options.variable_name));
      terms.emplace_back((as_text && !is_text(name) ? col(name).cast("string") : col(name))
                             .alias(options.value_name));
      parts.emplace_back(select_columns(call, input, name_terms(terms, input.schema())));
    }
    return call.add(MergeSpec{}, std::move(parts));
  });
}

Frame Frame::pivot(const PivotOptions& options, const Place& at) const {
  return describe("pivot", at, [&](const Description& /*call*/) {
    const Schema& schema = output_of(*this).schema();
    if (options.on_columns.empty())
      Diagnostic::error("E451", "a pivot needs the values that become its columns").raise();
    if (options.index.empty() && options.values.empty())
      Diagnostic::error("E451", "a pivot needs `index`, `values` or both").raise();
    const auto or_others = [&](const std::vector<std::string>& own,
                               std::vector<std::string> taken) {
      taken.push_back(options.on);
      return own.empty() ? columns_but(schema, taken) : own;
    };
    const std::vector<std::string> values = or_others(options.values, options.index);
    std::vector<Term> cells;
    for (const std::string& name : values) {
      for (const Value& heading : options.on_columns) {
        const std::string shown = heading.is_null() ? "null" : to_text(to_engine(heading));
        const Expr cell = pivot_cell(col(name), col(options.on).eq_missing(lit(heading)),
                                     options.aggregate_function);
        cells.emplace_back(cell.alias(
            values.size() > 1 ? formatted("{}{}{}", name, options.separator, shown) : shown));
      }
    }
    return output_of(
        group_by(column_terms(or_others(options.index, options.values))).agg(cells, at));
  });
}

Frame GroupBy::end_rows(std::uint64_t rows, bool from_start, const Place& at) const {
  return describe(from_start ? "head" : "tail", at, [&](const Description& call) {
    if (std::ranges::any_of(settings_, [](const auto& each) { return !each.second.is_null(); }))
      Diagnostic::error("E451", "the settings of `group_by` are for `agg`").raise();
    const std::vector<NamedExpr> keys = name_terms(keys_, output_of(rows_).schema());
    std::vector<std::string> names;
    names.reserve(keys.size());
    for (const NamedExpr& key : keys) names.push_back(key.name);
    const Frame keyed(
        std::make_shared<const FrameState>(add_columns(call, output_of(rows_), keys)));
    const Expr place = row_index().over(as_list(names));
    const Expr count(static_cast<std::int64_t>(
        std::min<std::uint64_t>(rows, std::numeric_limits<std::int64_t>::max())));
    const Frame kept =
        keyed.filter(from_start ? place < count : len().over(as_list(names)) - place <= count, at);
    std::vector<Term> columns = column_terms(names);
    columns.append_range(column_terms(columns_but(output_of(keyed).schema(), names)));
    return output_of(kept.select(columns, at));
  });
}

}  // namespace headrace::api
