#include <algorithm>
#include <ranges>

#include "base/strings.h"
#include "column/calendar.h"
#include "cxl/checker/typing.h"
#include "cxl/types.h"
#include "plan/sql/bind/expression_binder.h"
#include "plan/sql/values/values.h"
#include "sql/parse.h"

namespace headrace::sql {
namespace {

using ExprForm = ast::Expr::Form;

/// Whether its value follows from the columns of one row alone.
bool is_of_one_row(const ast::Expr& expr) {
  return !expr.query && !expr.modifiers && !expr.is_call("unnest") &&
         std::ranges::all_of(expr.args, [](const ast::ExprPtr& arg) { return is_of_one_row(*arg); });
}

/// A list or a map that is a parameter is built from its items, so that it has their type.
ExprPtr constant(const Value& value, const Span& span) {
  std::vector<ExprPtr> parts;
  if (value.kind() == Kind::Array) {
    for (const Value& item : value.array()) parts.push_back(constant(item, span));
    return list_of_values(std::move(parts), span);
  }
  if (value.kind() != Kind::Map) return cxl::literal(value);
  for (const auto& [key, item] : value.map()) parts.insert(parts.end(), {text(key), constant(item, span)});
  return cxl::map_from(std::move(parts), span);
}

void check_argument_count(const ast::Expr& call, const ScalarFunction& found) {
  const std::size_t given = call.args.size();
  const std::size_t wanted = std::clamp(given, found.fewest_arguments, found.most_arguments);
  if (given == wanted) return;
  const char* const bound = found.fewest_arguments == found.most_arguments ? "" : (given < wanted ? "at least " : "at most ");
  Diagnostic::error("E200", formatted("`{}` takes {}{}, not {}", call.name.text, bound, counted(wanted, "argument"), given))
      .at(call.span)
      .raise();
}

/// A fault that CXL's function found speaks of CXL, and so is told again.
[[noreturn]] void fail_in_words_of_sql(const Diagnostic& fault, const ast::Expr& call, std::span<const ExprPtr> args) {
  if (std::ranges::none_of(fault.helps, [](const std::string& help) { return help.contains("`.") || help.contains("is called as"); }))
    Diagnostic(fault).at(fault.span ? fault.span : call.span, fault.label).raise();
  std::vector<std::string> types;
  for (const ExprPtr& arg : args) types.emplace_back(type_word(arg->type.kind));
  Diagnostic error = Diagnostic::error(fault.code, formatted("`{}` cannot take ({})", call.name.text, join(types)));
  const bool is_of_types = fault.message.contains("has no meaning for") || fault.message.contains(" here, not ") || fault.message.starts_with("cannot ");
  if (is_of_types) {
    error.help("convert a value with CAST");
  } else {
    error.message = fault.message;
  }
  error.at(call.span).raise();
}

}  // namespace

ExprPtr ExpressionBinder::bind(const ast::Expr& expr, Clause clause) {
  const InClause inside(*this, clause);
  return bind(expr);
}

ExprPtr ExpressionBinder::condition(const ast::Expr& expr, Clause clause) {
  return as_condition(bind(expr, clause), expr.span);
}

ExprPtr ExpressionBinder::bind(const ast::Expr& expr) {
  const Nesting nested(context_.depth, 2 * kMaxNesting, expr.span);
  if (ExprPtr key = computed_key(expr)) return key;
  ExprPtr value = dispatch(expr);
  if (!extents_.fits(value)) {
    refuse_size(expr.span, formatted("{} levels and {} in one expression, with aliases written out", cxl::kMaxDepth,
                                     counted(cxl::kMaxOperations, "operation")));
  }
  return value;
}

/// Null unless the groups have a key that computes the same.
ExprPtr ExpressionBinder::computed_key(const ast::Expr& expr) {
  if (clause_.group == nullptr) return nullptr;
  const std::vector<Assigned>& keys = clause_.group->keys;
  if (const auto known = written_keys_.find(&expr); known != written_keys_.end()) return cxl::column(keys[known->second].column);
  const auto is_computed = [](const Assigned& key) { return !key.value->args.empty(); };
  const bool has_parts = !expr.args.empty() || expr.path.size() > 1;
  if (!has_parts || std::ranges::none_of(keys, is_computed) || !is_of_one_row(expr) || has_aggregate(expr)) return nullptr;
  ExprPtr value;
  try {
    value = bind(expr, {clause_.name});
  } catch (const Error&) {
    // It may read the alias of a total. Any true fault is met again.
    return nullptr;
  }
  const auto key = std::ranges::find_if(keys, [&](const Assigned& each) { return is_computed(each) && cxl::same_expression(*each.value, *value); });
  return key == keys.end() ? nullptr : cxl::column(key->column);
}

std::size_t ExpressionBinder::add_key(op::Group& group, const ExprPtr& value, const ast::Expr* written) {
  auto key = std::ranges::find_if(group.keys, [&](const Assigned& each) { return cxl::same_expression(*each.value, *value); });
  if (key == group.keys.end())
    key = group.keys.insert(key, {context_.tables.new_column(cxl::to_text(*value, context_.tables.catalog()), value->type), value});
  const auto place = static_cast<std::size_t>(key - group.keys.begin());
  if (written != nullptr) written_keys_[written] = place;
  return place;
}

ExprPtr ExpressionBinder::dispatch(const ast::Expr& expr) {
  switch (expr.form) {
    case ExprForm::Literal: return cxl::literal(expr.value);
    case ExprForm::Parameter: return parameter(expr);
    case ExprForm::Column:
      if (ExprPtr found = resolve(expr)) return found;
      fail_unknown(expr);
    case ExprForm::Call: return call(expr);
    case ExprForm::Cast:
      return cast(bind(*expr.args[0]), {expr.name, expr.sizes}, expr.value.is_null() || !expr.value.as<bool>(), expr.span);
    case ExprForm::Subquery:
    case ExprForm::Exists:
    case ExprForm::Any: return subquery(expr);
    case ExprForm::Star:
    case ExprForm::Lambda: break;
  }
  Diagnostic::error("E631", expr.form == ExprForm::Star ? "`*` stands only alone in SELECT, and in `count(*)`"
                                                        : "only `list_transform` and `list_filter` take a lambda")
      .at(expr.span)
      .raise();
}

ExprPtr ExpressionBinder::parameter(const ast::Expr& expr) {
  std::vector<std::string> names;
  for (const auto& [name, value] : context_.parameters) {
    names.push_back(name);
    if (same_name(name, expr.name.text)) return constant(value, expr.span);
  }
  Diagnostic::error("E600", formatted("the parameter `${}` has no value", printable(expr.name.text)))
      .at(expr.span)
      .suggest(expr.name.text, names)
      .help("give it with `--param NAME=VALUE`, under a node's `params`, or as an argument of `sql`")
      .raise();
}

ExprPtr ExpressionBinder::call(const ast::Expr& expr) {
  if (ExprPtr lifted = spanning_call(expr)) return lifted;
  const ScalarFunction* const found = find_scalar_function(expr.name.text);
  if (found != nullptr && expr.modifiers) {
    Diagnostic::error("E200", formatted("`{}` is no aggregate or window function", expr.name.text))
        .at(expr.span, "so it takes no DISTINCT, ORDER BY, FILTER or OVER")
        .raise();
  }
  if (ExprPtr special = special_call(expr)) return special;
  if (found == nullptr) {
    std::vector<std::string> names = scalar_function_names();
    names.append_range(spanning_names());
    Diagnostic error = Diagnostic::error("E203", formatted("unknown function `{}`", printable(expr.name.text)));
    if (const auto meant = closest(expr.name.text, names)) error.help(formatted("did you mean `{}`?", *meant));
    error.at(expr.name.span).raise();
  }
  if (!expr.labels.empty()) refuse(expr.labels.front().span, formatted("a named argument of `{}`", expr.name.text));
  check_argument_count(expr, *found);
  std::vector<ExprPtr> args;
  for (const ast::ExprPtr& arg : expr.args)
    args.push_back(arg->form == ExprForm::Lambda && args.size() == 1 ? lambda(*arg, args[0]) : bind(*arg));
  try {
    FunctionCall site{args, expr.span};
    return found->bind != nullptr ? found->bind(site) : function(found->same_as, args, expr.span);
  } catch (const Error& error) {
    fail_in_words_of_sql(error.diagnostic(), expr, args);
  }
}

/// Null unless the call needs more than its arguments' values.
ExprPtr ExpressionBinder::special_call(const ast::Expr& expr) {
  const std::string& name = expr.name.text;
  if (expr.args.empty()) {
    if (name == "current_date" || name == "today") return cxl::literal(Value(date_of(context_.now)));
    if (name == "localtimestamp") return cxl::literal(Value(context_.now));
    if (name == "now" || name == "current_timestamp")
      return cxl::literal(Value(DateTime(context_.now.seconds, context_.now.nanos, Zone::Utc)));
    if (name == "random" || name == "uuid" || name == "gen_random_uuid")
      refuse(expr.span, formatted("`{}`", name), "a job writes the same bytes each time; hash a key with `xxhash64` or `md5`");
    return nullptr;
  }
  if (expr.args[0]->is_call("row") && (name == "=" || name == "<>" || name == "in")) {
    std::vector<ExprPtr> tests;
    for (const ast::ExprPtr& other : std::span(expr.args).subspan(1))
      tests.push_back(compare_rows(name == "in" ? "=" : name, *expr.args[0], *other));
    return chain(cxl::Op::Or, tests);
  }
  if (name == "row") refuse(expr.span, "a row of values, but beside `=`, `<>` and IN,", "name its fields, as in `{a: 1, b: 2}`");
  if (name == "columns") refuse(expr.span, "COLUMNS", "write the columns out, or use `* EXCLUDE` and `* REPLACE`");
  if (name == "grouping" || name == "grouping_id") return grouping_bits(expr);
  if (name == "struct_pack") {
    if (expr.labels.size() != expr.args.size())
      Diagnostic::error("E631", "each field needs a name, as in `struct_pack(a := 1)`").at(expr.span).raise();
    std::vector<ExprPtr> entries;
    for (const auto& [label, arg] : std::views::zip(expr.labels, expr.args)) entries.insert(entries.end(), {text(label.text), bind(*arg)});
    return cxl::map_from(std::move(entries), expr.span);
  }
  if (name != "unnest") return nullptr;
  if (clause_.unnest == nullptr || expr.args.size() != 1 || !elements_.empty())
    refuse(expr.span, "`unnest` here", "it takes one list, in SELECT or in FROM");
  std::optional<Assigned>& unnest = *clause_.unnest;
  const ExprPtr list = as_list(bind(*expr.args[0], {clause_.name, clause_.group, clause_.windows}), expr.span);
  if (unnest && !cxl::same_expression(*unnest->value, *list))
    refuse(expr.span, "a second `unnest` in one SELECT", "unnest `generate_series(1, len(xs))`, and index each list with it");
  if (!unnest) unnest = {context_.tables.new_column("unnest", cxl::element_type(*list)), list};
  return cxl::column(unnest->column);
}

ExprPtr ExpressionBinder::compare_rows(std::string_view sign, const ast::Expr& a, const ast::Expr& b) {
  if (!b.is_call("row") || a.args.size() != b.args.size())
    Diagnostic::error("E200", formatted("this must be a row of {}", counted(a.args.size(), "value"))).at(b.span).raise();
  std::vector<ExprPtr> tests;
  for (const auto& [x, y] : std::views::zip(a.args, b.args)) {
    const ExprPtr first = bind(*x);
    tests.push_back(compare(sign, first, bind(*y), b.span));
  }
  return chain(sign == "=" ? cxl::Op::And : cxl::Op::Or, tests);
}

ExprPtr ExpressionBinder::lambda(const ast::Expr& expr, const ExprPtr& list) {
  ExpressionBinder inside = *this;
  const Field& element = inside.elements_.emplace_back(context_.tables.new_column(expr.name.text, cxl::element_type(*list)));
  if (!is_of_one_row(expr) || has_aggregate(expr)) refuse(expr.span, "a subquery or a total inside a lambda", "compute it in a subquery of FROM");
  ExprPtr body = inside.bind(*expr.args[0]);
  const Type type = cxl::list_holding(body->type).or_null();
  return cxl::make({cxl::Op::Closure, type, {std::move(body)}, expr.span, element.id});
}

ExprPtr ExpressionBinder::subquery(const ast::Expr& expr) {
  const BoundRows rows = bind_query(context_, *expr.query, this);
  if (expr.form == ExprForm::Exists) return context_.tables.add({.table = rows.table, .span = expr.span});
  const std::size_t wanted = std::max<std::size_t>(expr.args.size(), 1);
  if (rows.columns.size() != wanted) {
    Diagnostic::error("E200", formatted("this subquery must give {}, not {}", counted(wanted, "column"), rows.columns.size()))
        .at(expr.query->span)
        .raise();
  }
  if (expr.form == ExprForm::Any) return among_rows(expr, rows);
  return context_.tables.add({.table = rows.table, .value = rows.columns[0].field, .span = expr.span});
}

/// True if some row passes the test. Otherwise it is null if the test is null for some row.
ExprPtr ExpressionBinder::among_rows(const ast::Expr& expr, const BoundRows& rows) {
  const std::string& sign = expr.name.text;
  if (expr.args.size() > 1 && sign != "=" && sign != "<>") refuse(expr.span, "ordering rows of values");
  Tables& tables = context_.tables;
  const auto some_row = [&](const ExprPtr& test, bool is_list = false) {
    return tables.add({.table = tables.make(op::Filter{test}, {rows.table}), .is_list = is_list, .span = expr.span});
  };
  std::vector<ExprPtr> values;
  std::vector<ExprPtr> tests;
  for (const auto& [arg, column] : std::views::zip(expr.args, rows.columns))
    tests.push_back(compare(sign, values.emplace_back(bind(*arg)), cxl::column(column.field), expr.span));
  const ExprPtr test = chain(sign == "=" ? cxl::Op::And : cxl::Op::Or, tests);
  ExprPtr found = some_row(test, true);

  std::vector<ExprPtr> doubts;
  if (values.size() > 1) {
    if (cxl::may_be_null(test->type)) doubts.push_back(some_row(is_null(test)));
  } else {
    // Neither of these compares rows with each other.
    const ExprPtr column = cxl::column(rows.columns[0].field);
    if (cxl::may_be_null(column->type)) doubts.push_back(some_row(is_null(column)));
    if (cxl::may_be_null(values[0]->type)) doubts.push_back(cxl::apply(cxl::Op::And, {is_null(values[0]), some_row(truth(true))}));
  }
  if (doubts.empty()) return found;
  const ExprPtr unknown = cxl::apply(cxl::Op::And, {chain(cxl::Op::Or, doubts), cxl::null_of(Kind::Bool, {})});
  return cxl::apply(cxl::Op::Or, {found, unknown}, expr.span);
}

}  // namespace headrace::sql
