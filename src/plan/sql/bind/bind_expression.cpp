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
         std::ranges::all_of(expr.args,
                             [](const ast::ExprPtr& arg) { return is_of_one_row(*arg); });
}

/// A list or a map that is a parameter is built from its items, so that it has their type.
ExprPtr constant(const Value& value, const Span& span) {
  std::vector<ExprPtr> parts;
  if (value.kind() == Kind::Array) {
    for (const Value& item : value.array()) parts.push_back(constant(item, span));
    return list_of_values(std::move(parts), span);
  }
  if (value.kind() != Kind::Map) return cxl::literal(value);
  for (const auto& [key, item] : value.map())
    parts.insert(parts.end(), {text(key), constant(item, span)});
  return cxl::map_from(std::move(parts), span);
}

void check_argument_count(const ast::Expr& call, const ScalarFunction& found) {
  const std::size_t given = call.args.size();
  const std::size_t wanted = std::clamp(given, found.fewest_arguments, found.most_arguments);
  if (given == wanted) return;
  const char* const bound = found.fewest_arguments == found.most_arguments
                                ? ""
                                : (given < wanted ? "at least " : "at most ");
  Diagnostic::error("E200", formatted("`{}` takes {}{}, not {}", call.name.text, bound,
                                      counted(wanted, "argument"), given))
      .at(call.span)
      .raise();
}

/// Well-known functions that Headrace lacks, and what to write in their place.
constexpr std::pair<std::string_view, std::string_view> kLackingFunctions[] = {
    {"age", "subtract the times, or use `date_diff`"},
    {"approx_count_distinct", "use `count(DISTINCT x)`"},
    {"approx_quantile", "use `quantile_disc`"},
    {"date_sub", "use `date_diff`, or subtract an INTERVAL"},
    {"dateadd", "write `d + INTERVAL (n) DAY`"},
    {"format", "use `printf`"},
    {"hash", "use `xxhash64` or `md5` of a text"},
    {"iff", "use `if`"},
    {"json_object", "write `to_json({a: x, b: y})`"},
    {"make_time", "add an INTERVAL to `TIME '00:00'`"},
    {"nvl", "use `coalesce`"},
    {"product", "write `exp(sum(ln(x)))`"},
    {"to_char", "use `strftime` or `printf`"},
    {"to_date", "use `strptime`, or CAST"}};

[[noreturn]] void fail_function(const Name& name, std::span<const std::string> known) {
  for (const auto& [lacking, help] : kLackingFunctions) {
    if (lacking == name.text) refuse(name.span, formatted("`{}`", lacking), std::string(help));
  }
  Diagnostic error =
      Diagnostic::error("E203", formatted("unknown function `{}`", printable(name.text)));
  if (const auto meant = closest(name.text, known))
    error.help(formatted("did you mean `{}`?", *meant));
  error.at(name.span).raise();
}

ExprPtr closure(const Field& element, ExprPtr body, const Span& span) {
  const Type type = cxl::list_holding(body->type).or_null();
  return cxl::make({cxl::Op::Closure, type, {std::move(body)}, span, element.id});
}

}  // namespace

void fail_in_words_of_sql(const Diagnostic& fault, const ast::Expr& call,
                          std::span<const ExprPtr> args) {
  Diagnostic error = fault;
  if (!error.span) error.at(call.span);
  const auto speaks_of_cxl = [](const std::string& help) {
    return help.contains("`.") || help.contains("is called as");
  };
  if (std::ranges::none_of(fault.helps, speaks_of_cxl)) error.raise();
  error = Diagnostic::error(fault.code, fault.message);
  const auto is_said = [&](std::string_view words) { return fault.message.contains(words); };
  if (is_said("has no meaning for") || is_said(" here, not ") || is_said(" needs a") ||
      fault.message.starts_with("cannot ")) {
    std::vector<std::string> types;
    for (const ExprPtr& arg : args)
      types.emplace_back(arg->op == cxl::Op::Closure ? "a lambda" : type_word(arg->type.kind));
    error.message = formatted("`{}` cannot take ({})", call.name.text, join(types));
    error.help("convert a value with CAST");
  }
  error.at(call.span).raise();
}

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
    refuse_size(expr.span, formatted("{} levels and {} in one expression, with aliases written out",
                                     cxl::kMaxDepth, counted(cxl::kMaxOperations, "operation")));
  }
  return value;
}

/// Null unless the groups have a key that computes the same.
ExprPtr ExpressionBinder::computed_key(const ast::Expr& expr) {
  if (clause_.group == nullptr) return nullptr;
  const std::vector<Assigned>& keys = clause_.group->keys;
  if (const auto known = written_keys_.find(&expr); known != written_keys_.end())
    return cxl::column(keys[known->second].column);
  const auto is_computed = [](const Assigned& key) { return !key.value->args.empty(); };
  const bool has_parts = !expr.args.empty() || expr.path.size() > 1;
  if (!has_parts || std::ranges::none_of(keys, is_computed) || !is_of_one_row(expr) ||
      has_aggregate(expr))
    return nullptr;
  ExprPtr value;
  try {
    value = bind(expr, {clause_.name});
  } catch (const Error&) {
    // It may read the alias of a total. Any true fault is met again.
    return nullptr;
  }
  const auto key = std::ranges::find_if(keys, [&](const Assigned& each) {
    return is_computed(each) && cxl::same_expression(*each.value, *value);
  });
  return key == keys.end() ? nullptr : cxl::column(key->column);
}

std::size_t ExpressionBinder::add_key(op::Group& group, const ExprPtr& value,
                                      const ast::Expr* written) {
  auto key = std::ranges::find_if(
      group.keys, [&](const Assigned& each) { return cxl::same_expression(*each.value, *value); });
  if (key == group.keys.end())
    key = group.keys.insert(key, {context_.tables.new_column(
                                      cxl::to_text(*value, context_.tables.catalog()), value->type),
                                  value});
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
    case ExprForm::Cast: return converted(expr);
    case ExprForm::Subquery:
    case ExprForm::Exists:
    case ExprForm::Any: return subquery(expr);
    case ExprForm::Star:
    case ExprForm::Lambda: break;
  }
  Diagnostic::error("E631", expr.form == ExprForm::Star
                                ? "`*` stands only alone in SELECT, and in `count(*)`"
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
  Diagnostic::error("E600",
                    formatted("the parameter `${}` has no value", printable(expr.name.text)))
      .at(expr.span)
      .suggest(expr.name.text, names)
      .help(
          "give it with `--param NAME=VALUE`, under a node's `params`, or as an argument of `sql`")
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
    fail_function(expr.name, names);
  }
  if (!expr.labels.empty())
    refuse(expr.labels.front().span, formatted("a named argument of `{}`", expr.name.text));
  check_argument_count(expr, *found);
  std::vector<ExprPtr> args;
  if (found->same_as == "map" || found->same_as == "filter") {
    if (expr.args[1]->form != ExprForm::Lambda)
      Diagnostic::error("E200", "this must be a lambda, such as `x -> x + 1`")
          .at(expr.args[1]->span)
          .raise();
    args = {as_list(bind(*expr.args[0]), expr.args[0]->span)};
    args.push_back(lambda(*expr.args[1], args[0], found->same_as == "filter"));
  } else {
    args = bind_arguments(expr);
  }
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
    if (name == "current_date" || name == "today")
      return cxl::literal(Value(date_of(context_.now)));
    if (name == "localtimestamp") return cxl::literal(Value(context_.now));
    if (name == "now" || name == "current_timestamp")
      return cxl::literal(Value(DateTime(context_.now.seconds, context_.now.nanos, Zone::Utc)));
    if (name == "random" || name == "uuid" || name == "gen_random_uuid")
      refuse(expr.span, formatted("`{}`", name),
             "a job writes the same bytes each time; hash a key with `xxhash64` or `md5`");
    return nullptr;
  }
  constexpr std::string_view kCompareRows[] = {
      "=", "<>", "<", "<=", ">", ">=", "in", "is not distinct from"};
  if (expr.args.size() > 1 && expr.args[0]->is_call("row") &&
      std::ranges::contains(kCompareRows, name))
    return compare_rows(expr);
  if (name == "row") {
    std::vector<ExprPtr> entries;
    for (const ExprPtr& value : bind_arguments(expr))
      entries.insert(entries.end(), {text(formatted("v{}", (entries.size() / 2) + 1)), value});
    return cxl::map_from(std::move(entries), expr.span);
  }
  if (name == "columns")
    refuse(expr.span, "COLUMNS", "write the columns out, or use `* EXCLUDE` and `* REPLACE`");
  if (name == "grouping" || name == "grouping_id") return grouping_bits(expr);
  if (name == "struct_pack") {
    if (expr.labels.size() != expr.args.size())
      Diagnostic::error("E631", "each field needs a name, as in `struct_pack(a := 1)`")
          .at(expr.span)
          .raise();
    std::vector<ExprPtr> entries;
    for (const auto& [label, arg] : std::views::zip(expr.labels, expr.args))
      entries.insert(entries.end(), {cxl::placed(text(label.text), label.span), bind(*arg)});
    return cxl::map_from(std::move(entries), expr.span);
  }
  if (name != "unnest") return nullptr;
  if (clause_.unnest == nullptr || expr.args.size() != 1 || !elements_.empty())
    refuse(expr.span, "`unnest` here", "it takes one list, in SELECT or in FROM");
  std::optional<Assigned>& unnest = *clause_.unnest;
  const ExprPtr list =
      as_list(bind(*expr.args[0], {clause_.name, clause_.group, clause_.windows}), expr.span);
  if (unnest && !cxl::same_expression(*unnest->value, *list))
    refuse(expr.span, "a second `unnest` in one SELECT",
           "unnest `generate_series(1, len(xs))`, and index each list with it");
  if (!unnest) unnest = {context_.tables.new_column("unnest", cxl::element_type(*list)), list};
  return cxl::column(unnest->column);
}

std::vector<ExprPtr> ExpressionBinder::bind_arguments(const ast::Expr& expr) {
  std::vector<ExprPtr> values;
  values.reserve(expr.args.size());
  for (const ast::ExprPtr& arg : expr.args) values.push_back(bind(*arg));
  return values;
}

/// `expr` is a comparison or an IN, of rows that are written out.
ExprPtr ExpressionBinder::compare_rows(const ast::Expr& expr) {
  const std::vector<ExprPtr> first = bind_arguments(*expr.args[0]);
  const std::string sign =
      expr.is_call("in") || expr.is_call("is not distinct from") ? "=" : expr.name.text;
  std::vector<ExprPtr> tests;
  for (const ast::ExprPtr& other : std::span(expr.args).subspan(1)) {
    if (!other->is_call("row") || other->args.size() != first.size())
      Diagnostic::error("E200",
                        formatted("this must be a row of {}", counted(first.size(), "value")))
          .at(other->span)
          .raise();
    tests.push_back(compare_in_turn(sign, first, bind_arguments(*other), other->span));
  }
  return chain(cxl::Op::Or, tests);
}

ExprPtr ExpressionBinder::converted(const ast::Expr& expr) {
  const ExprPtr value = bind(*expr.args[0]);
  const bool is_strict = expr.value.is_null() || !expr.value.as<bool>();
  TypeName type{expr.name, expr.sizes};
  if (!type.name.text.ends_with("[]")) return cast(value, type, is_strict, expr.span);
  type.name.text.resize(type.name.text.size() - 2);
  const ExprPtr list = as_list(value, expr.span);
  const Field& element = context_.tables.new_column("element", cxl::element_type(*list));
  return function(
      "map",
      {list, closure(element, cast(cxl::column(element), type, is_strict, expr.span), expr.span)},
      expr.span);
}

ExprPtr ExpressionBinder::lambda(const ast::Expr& expr, const ExprPtr& list, bool is_condition) {
  ExpressionBinder inside = *this;
  const Field element = inside.elements_.emplace_back(
      context_.tables.new_column(expr.name.text, cxl::element_type(*list)));
  if (!is_of_one_row(expr) || has_aggregate(expr))
    refuse(expr.span, "a subquery or a total inside a lambda", "compute it in a subquery of FROM");
  const ExprPtr body = inside.bind(*expr.args[0]);
  return closure(element, is_condition ? as_condition(body, expr.span) : body, expr.span);
}

ExprPtr ExpressionBinder::subquery(const ast::Expr& expr) {
  const BoundRows rows = bind_query(context_, *expr.query, this);
  if (expr.form == ExprForm::Exists)
    return context_.tables.add({.table = rows.table, .span = expr.span});
  const std::size_t wanted = std::max<std::size_t>(expr.args.size(), 1);
  if (rows.columns.size() != wanted) {
    Diagnostic::error("E200", formatted("this subquery must give {}, not {}",
                                        counted(wanted, "column"), rows.columns.size()))
        .at(expr.query->span)
        .raise();
  }
  if (expr.form == ExprForm::Any) return among_rows(expr, rows);
  return context_.tables.add(
      {.table = rows.table, .value = rows.columns[0].field, .span = expr.span});
}

/// True if some row passes the test. Otherwise it is null if the test is null for some row.
ExprPtr ExpressionBinder::among_rows(const ast::Expr& expr, const BoundRows& rows) {
  const std::string& sign = expr.name.text;
  if (expr.args.size() > 1 && sign != "=" && sign != "<>")
    refuse(expr.span, "ordering rows of values");
  Tables& tables = context_.tables;
  const auto some_row = [&](const ExprPtr& test, bool is_list = false) {
    return tables.add({.table = tables.make(op::Filter{test}, {rows.table}),
                       .is_list = is_list,
                       .span = expr.span});
  };
  std::vector<ExprPtr> values;
  std::vector<ExprPtr> tests;
  for (const auto& [arg, column] : std::views::zip(expr.args, rows.columns))
    tests.push_back(
        compare(sign, values.emplace_back(bind(*arg)), cxl::column(column.field), expr.span));
  const ExprPtr test = chain(sign == "=" ? cxl::Op::And : cxl::Op::Or, tests);
  ExprPtr found = some_row(test, true);

  std::vector<ExprPtr> doubts;
  if (values.size() > 1) {
    // Only a row with a null can leave the test open, so few pairs are compared.
    std::vector<ExprPtr> columns;
    columns.reserve(rows.columns.size());
    for (const auto& column : rows.columns) columns.push_back(cxl::column(column.field));
    for (std::vector<ExprPtr> side : {values, columns}) {
      std::erase_if(side, [](const ExprPtr& each) { return !cxl::may_be_null(each->type); });
      if (side.empty()) continue;
      for (ExprPtr& each : side) each = is_null(each);
      doubts.push_back(
          some_row(chain(cxl::Op::And, std::vector{chain(cxl::Op::Or, side), is_null(test)})));
    }
  } else {
    // Neither of these compares rows with each other.
    const ExprPtr column = cxl::column(rows.columns[0].field);
    if (cxl::may_be_null(column->type)) doubts.push_back(some_row(is_null(column)));
    if (cxl::may_be_null(values[0]->type))
      doubts.push_back(cxl::apply(cxl::Op::And, {is_null(values[0]), some_row(truth(true))}));
  }
  if (doubts.empty()) return found;
  const ExprPtr unknown =
      cxl::apply(cxl::Op::And, {chain(cxl::Op::Or, doubts), cxl::null_of(Kind::Bool, {})});
  return cxl::apply(cxl::Op::Or, {found, unknown}, expr.span);
}

}  // namespace headrace::sql
