// Tables, table functions and joins.

#include <algorithm>
#include <ranges>

#include "base/strings.h"
#include "cxl/checker/typing.h"
#include "cxl/function.h"
#include "cxl/operators.h"
#include "plan/sql/bind/expression_binder.h"
#include "plan/sql/values/values.h"
#include "sql/parse.h"

namespace headrace::sql {
namespace {

using FromForm = ast::From::Form;
using WrittenKind = ast::From::Kind;

/// A file is called by its name without folders and extensions.
std::string default_alias(const ast::From& from) {
  if (from.form != FromForm::File) return from.name.text;
  const ast::Expr& path = from.call->args.empty() ? *from.call : *from.call->args.front();
  if (path.value.kind() != Kind::String) return {};
  std::string_view name = path.value.as<std::string>();
  if (name.ends_with('/')) name.remove_suffix(1);
  name.remove_prefix(name.rfind('/') + 1);
  return std::string(name.substr(0, name.find('.')));
}

BoundRows bind_table(Context& context, const ast::From& from, const std::string& alias) {
  const Name& name = from.name;
  std::vector<std::string> known;
  for (const auto& [label, rows] : std::views::reverse(context.named)) {
    known.push_back(label);
    if (!same_name(label, name.text)) continue;
    std::vector<std::pair<std::string, ExprPtr>> columns;
    columns.reserve(rows.columns.size());
    for (const NamedColumn& column : rows.columns)
      columns.emplace_back(column.name, cxl::column(column.field));
    return projected(context.tables, rows.table, std::move(columns), alias);
  }
  const auto label_of = [](const auto& input) -> const std::string& { return input.first; };
  auto input = std::ranges::find(context.inputs, name.text, label_of);
  if (input == context.inputs.end())
    input = std::ranges::find_if(
        context.inputs, [&](const std::string& label) { return same_name(label, name.text); },
        label_of);
  if (input == context.inputs.end()) {
    known.append_range(std::views::transform(context.inputs, label_of));
    Diagnostic error =
        Diagnostic::error("E004", formatted("unknown table `{}`", printable(name.text)));
    error.at(name.span).suggest(name.text, known);
    if (name.text.contains('.') || known.empty())
      error.help(formatted("a file's name stands in single quotes: '{}'", printable(name.text)));
    error.raise();
  }
  op::Scan scan{static_cast<std::size_t>(input - context.inputs.begin())};
  BoundRows rows;
  for (const Field& field : input->second)
    rows.columns.push_back(
        {"", field.name,
         scan.columns.emplace_back(context.tables.new_column(field.name, field.type))});
  rows.table = context.tables.make(std::move(scan), {}, alias);
  return rows;
}

/// A long series of constants is made in stretches, so that no list holds all of it.
ExprPtr in_stretches(const Tables& tables, const ExprPtr& list, TablePtr& rows) {
  constexpr std::int64_t kStretch = 4096;
  // With these, no stretch overflows.
  const auto is_int = [](const ExprPtr& arg) {
    constexpr std::int64_t kLargest = std::int64_t{1} << 50;
    const Value* const number = written(arg, Kind::Int);
    return number != nullptr && number->as<std::int64_t>() > -kLargest &&
           number->as<std::int64_t>() < kLargest;
  };
  if (list->op != cxl::Op::Call || list->function->name != "series" ||
      !std::ranges::all_of(list->args, is_int))
    return list;
  const ExprPtr& end = list->args[1];
  const ExprPtr& step = list->args[2];
  const ExprPtr starts =
      function("series", {list->args[0], end, arithmetic("*", step, integer(kStretch), list->span)},
               list->span);
  const Field& start = tables.new_column("$start", cxl::element_type(*starts));
  rows = tables.make(op::Unnest{{start, starts}}, {rows});
  const ExprPtr last =
      arithmetic("+", cxl::column(start), arithmetic("*", step, integer(kStretch - 1), list->span),
                 list->span);
  return function(
      "series",
      {cxl::column(start),
       function(step->literal.as<std::int64_t>() > 0 ? "min" : "max", {last, end}), step},
      list->span);
}

/// Gives each of `rows` the elements of a list. The result has only their column.
BoundRows bind_elements(Context& context, const ast::From& from, TablePtr rows,
                        ExpressionBinder* outer, bool is_outer) {
  const std::vector<std::string> known = {"unnest",     "range",     "generate_series",
                                          "read_csv",   "read_json", "read_parquet",
                                          "read_arrow", "delta_scan"};
  const ast::Expr& call = *from.call;
  if (!std::ranges::contains(known, call.name.text))
    Diagnostic::error("E203", formatted("unknown table function `{}`", printable(call.name.text)))
        .at(call.name.span)
        .suggest(call.name.text, known)
        .raise();
  if (call.is_call("unnest") && call.args.size() != 1)
    refuse(call.span, "`unnest` of several lists");
  ExprPtr list = as_list(ExpressionBinder(context, {}, outer)
                             .bind(call.is_call("unnest") ? *call.args[0] : call, {"FROM"}),
                         call.span);
  if (!is_outer) list = in_stretches(context.tables, list, rows);
  const Field& element = context.tables.new_column(call.name.text, cxl::element_type(*list));
  return {context.tables.make(op::Unnest{{element, list}, is_outer}, {rows}),
          {{"", call.name.text, element}}};
}

BoundRows with_alias(BoundRows rows, const ast::From& from) {
  if (from.form == FromForm::Join && !from.alias) return rows;
  std::erase_if(rows.columns, [](const NamedColumn& column) { return column.is_merged; });
  for (NamedColumn& column : rows.columns)
    column.table = from.alias ? from.alias->text : default_alias(from);
  rename_columns(rows, from.column_aliases);
  // As in PostgreSQL, a function's only column may take its alias.
  if (from.form == FromForm::Function && from.alias && from.column_aliases.empty())
    rows.columns[0].other_name = from.alias->text;
  return rows;
}

class JoinBinder {
 public:
  JoinBinder(Context& context, const ast::From& join, ExpressionBinder* outer)
      : context_(context),
        join_(join),
        outer_(outer),
        left_(bind_from(context, *join.left, outer)) {}

  BoundRows bind() {
    ExpressionBinder lateral(context_, left_.columns, outer_);
    const bool has_no_test =
        !join_.is_natural && join_.columns.empty() &&
        (!join_.condition || (join_.condition->value.kind() == Kind::Bool &&
                              join_.condition->value.as<bool>() && join_.condition->args.empty()));
    if (join_.right->form == FromForm::Function && has_no_test && join_.kind <= WrittenKind::Left) {
      const BoundRows elements =
          with_alias(bind_elements(context_, *join_.right, left_.table, &lateral,
                                   join_.kind == WrittenKind::Left),
                     *join_.right);
      left_.columns.append_range(elements.columns);
      return {elements.table, left_.columns};
    }
    right_ = bind_from(context_, *join_.right, &lateral);
    const bool keeps_right = join_.kind == WrittenKind::Right || join_.kind == WrittenKind::Full;
    if (keeps_right && right_.table->outer.overlaps(left_.table->columns))
      refuse(join_.right->span, "reading the left side of a RIGHT or FULL join in its right side");
    BoundRows rows{nullptr, left_.columns};
    rows.columns.append_range(right_.columns);
    bind_condition(rows.columns);

    constexpr JoinKind kKinds[] = {JoinKind::Inner, JoinKind::Left, JoinKind::Left,
                                   JoinKind::Full,  JoinKind::Semi, JoinKind::Anti};
    const JoinKind kind = kKinds[std::to_underlying(join_.kind)];
    std::vector inputs = {left_.table, right_.table};
    if (join_.kind == WrittenKind::Right) std::ranges::reverse(inputs);
    rows.table =
        context_.tables.make(op::Join{kind, tests_.empty() ? nullptr : chain(cxl::Op::And, tests_),
                                      closest_, join_.span},
                             std::move(inputs));
    if (only_filters(kind)) return {rows.table, left_.columns};
    for (std::size_t place = 0; place < rows.columns.size(); ++place) {
      const bool is_left = place < left_.columns.size();
      if (kind == JoinKind::Full || (kind == JoinKind::Left && is_left == keeps_right))
        rows.columns[place].field.type.nullable = true;
    }
    merge_shared(rows);
    return rows;
  }

 private:
  void bind_condition(std::span<const NamedColumn> columns) {
    if (join_.condition) {
      ExpressionBinder binder(context_, columns, outer_);
      add_tests(binder, *join_.condition);
    }
    std::vector<Name> names = join_.columns;
    for (const NamedColumn& column :
         join_.is_natural ? std::span(left_.columns) : std::span<NamedColumn>()) {
      if (!column.is_merged &&
          ExpressionBinder(context_, right_.columns, nullptr).find("", column.name, join_.span) !=
              nullptr)
        names.push_back({column.name, join_.span});
    }
    if (join_.is_natural && names.empty())
      Diagnostic::error("E634", "the two sides of this NATURAL JOIN have no column in common")
          .at(join_.span)
          .help("write ON, or CROSS JOIN")
          .raise();
    for (const Name& name : names) {
      const auto& [left, right] = shared_.emplace_back(
          place_of(name, left_), left_.columns.size() + place_of(name, right_));
      add_comparison(join_.is_as_of && &name == &names.back() ? ">=" : "=",
                     cxl::column(columns[left].field), cxl::column(columns[right].field),
                     name.span);
    }
    if (join_.is_as_of && !closest_) fail_as_of(join_.span);
  }

  std::size_t place_of(const Name& name, const BoundRows& side) const {
    if (const NamedColumn* found =
            ExpressionBinder(context_, side.columns, nullptr).find("", name.text, name.span))
      return static_cast<std::size_t>(found - side.columns.data());
    Diagnostic::error("E203", formatted("the {} side of the join has no column `{}`",
                                        &side == &left_ ? "left" : "right", printable(name.text)))
        .at(name.span)
        .suggest(name.text, std::ranges::to<std::vector>(
                                std::views::transform(side.columns, &NamedColumn::name)))
        .raise();
  }

  void add_tests(ExpressionBinder& binder, const ast::Expr& test) {
    if (join_.is_as_of && test.is_call("and")) {
      for (const ast::ExprPtr& part : test.args) add_tests(binder, *part);
    } else if (join_.is_as_of && (test.is_call("<") || test.is_call("<=") || test.is_call(">") ||
                                  test.is_call(">="))) {
      const ExprPtr first = binder.bind(*test.args[0], {"ON"});
      add_comparison(test.name.text, first, binder.bind(*test.args[1], {"ON"}), test.span);
    } else {
      tests_.push_back(binder.condition(test, {"ON"}));
    }
  }

  void add_comparison(std::string_view sign, ExprPtr a, ExprPtr b, const Span& span) {
    const auto reads = [&](const ExprPtr& value, const BoundRows& side) {
      return context_.tables.reads(*value).overlaps(side.table->columns);
    };
    const bool is_reversed = reads(a, right_);
    if (is_reversed) std::swap(a, b);
    if (sign == "=" || !reads(a, left_) || !reads(b, right_) || reads(a, right_) || reads(b, left_))
      return tests_.push_back(compare(sign, is_reversed ? b : a, is_reversed ? a : b, span));
    if (closest_) fail_as_of(span);
    std::array times = {a, b};
    unify(times, span);
    const cxl::Op op = std::ranges::find(cxl::kInfixOperators, sign, &cxl::Operator::spelling)->op;
    closest_ = cxl::apply(is_reversed ? cxl::mirrored(op) : op, {times[0], times[1]}, span);
  }

  [[noreturn]] static void fail_as_of(const Span& span) {
    Diagnostic::error(
        "E314", "an ASOF join needs just one of `<`, `<=`, `>` and `>=` between its two sides")
        .at(span)
        .raise();
  }

  /// A column of USING stands once, in its place on the left, with the value of a side that has it.
  void merge_shared(BoundRows& rows) {
    op::Assign merged;
    std::ranges::sort(shared_, std::greater());
    for (const auto& [left, right] : shared_) rows.columns[right].is_merged = true;
    if (join_.kind != WrittenKind::Right && join_.kind != WrittenKind::Full) return;
    const std::vector<NamedColumn> sides = rows.columns;
    for (const auto& [left, right] : shared_) {
      FunctionCall either{{cxl::column(sides[left].field), cxl::column(sides[right].field)},
                          join_.span};
      const ExprPtr value = join_.kind == WrittenKind::Full
                                ? find_scalar_function("coalesce")->bind(either)
                                : either[1];
      merged.values.push_back({context_.tables.new_column(sides[left].name, value->type), value});
      rows.columns[left].is_merged = true;
      rows.columns.insert(rows.columns.begin() + static_cast<std::ptrdiff_t>(left),
                          {"", sides[left].name, merged.values.back().column});
    }
    if (!shared_.empty()) rows.table = context_.tables.make(std::move(merged), {rows.table});
  }

  Context& context_;
  const ast::From& join_;
  ExpressionBinder* outer_;
  BoundRows left_;
  BoundRows right_;
  std::vector<ExprPtr> tests_;
  ExprPtr closest_;
  /// The places of the columns of USING, among those of both sides.
  std::vector<std::pair<std::size_t, std::size_t>> shared_;
};

}  // namespace

BoundRows bind_from(Context& context, const ast::From& from, ExpressionBinder* outer) {
  switch (from.form) {
    case FromForm::Table:
    case FromForm::File:
      return with_alias(
          bind_table(context, from, from.alias ? from.alias->text : default_alias(from)), from);
    case FromForm::Function:
      return with_alias(bind_elements(context, from, context.tables.make(op::Unit{}), outer, false),
                        from);
    case FromForm::Join: return with_alias(JoinBinder(context, from, outer).bind(), from);
    case FromForm::Pivot: return with_alias(bind_pivot(context, from, outer), from);
    case FromForm::Unpivot: return with_alias(bind_unpivot(context, from, outer), from);
    case FromForm::Subquery: break;
  }
  BoundRows rows = bind_query(context, *from.query, outer);
  if (from.alias)
    rows.table = context.tables.make(rows.table->operation, rows.table->inputs, from.alias->text);
  return with_alias(std::move(rows), from);
}

}  // namespace headrace::sql
