#include "api/expr/lowering.h"

#include <cmath>

#include "api/job.h"
#include "column/print.h"
#include "cxl/checker/typing.h"
#include "cxl/limits.h"
#include "cxl/syntax/printer.h"
#include "plan/bind/nodes/transform_windows.h"

namespace headrace::api {
namespace {

using cxl::Op;
using Syntax = cxl::syntax::Node;

const Rule* find_rule(std::span<const Rule> rules, std::string_view name) {
  const auto found = std::ranges::find(rules, name, &Rule::name);
  return found == rules.end() ? nullptr : &*found;
}

const Rule& rule_for(const ExprNode& node) {
  for (const auto rules : {operator_rules(), text_rules(), time_rules(), nested_rules(),
                           total_rules(), window_rules()}) {
    const Rule* const rule = find_rule(rules, node.function);
    if (rule != nullptr && rule->arguments == node.arguments.size()) return *rule;
  }
  if (node.is_too_large()) {
    Diagnostic::error("E202", "this expression is too large")
        .note(formatted("the limit is {} levels and {}", cxl::kMaxDepth,
                        counted(cxl::kMaxOperations, "operation")))
        .help(
            "compute a part of it in an earlier `with_columns`, or test for many values with "
            "`is_in`")
        .raise();
  }
  if (node.function == "mode") {
    Diagnostic::error("E620", "`mode` could give several values")
        .help("write `.mode().first()` for the one that appears first")
        .raise();
  }
  if (node.function == "filter") {
    Diagnostic::error("E200", "an expression's `filter` must be followed by a total")
        .help("such as `sum`, `mean`, `min`, `max` or `count`")
        .raise();
  }
  if (node.function == "columns" || node.function == "exclude") {
    Diagnostic::error("E200", "an expression over several columns cannot stand here").raise();
  }
  Diagnostic::error("E203", formatted("there is no function `{}` of {}", printable(node.function),
                                      counted(node.arguments.size(), "argument")))
      .raise();
}

void check_receiver(const Rule& rule, const Lowered& receiver) {
  if (((rule.receivers | bit(Kind::Null) | bit(Kind::Any)) & bit(receiver.type.kind)) != 0) return;
  std::vector<std::string> kinds;
  for (unsigned kind = 0; kind < static_cast<unsigned>(Kind::Any); ++kind) {
    if ((rule.receivers & (1U << kind)) != 0)
      kinds.emplace_back(kind_name(static_cast<Kind>(kind)));
  }
  Diagnostic::error("E200",
                    formatted("`{}` needs a value of type {}, but `{}` is of type {}", rule.name,
                              join(kinds, " or "), receiver.shown(), kind_name(receiver.type.kind)))
      .help("convert it with `cast`")
      .raise();
}

/// A list or a map is built from its items, so that each is checked, as in `is_in`.
/// `is_in` types a list of literals more narrowly than one that holds a call. So an item that CXL
/// can only spell as a call is that call here too, and a frame has the types of its `to_yaml`.
Tree as_item(const Description& call, Tree literal) {
  const auto leaf = [&](const auto& value) { return call.tree({.value = headrace::Value(value)}); };
  const headrace::Value& value = literal->value;
  Syntax node{.form = Syntax::Form::Method};
  if (value.kind() == Kind::Decimal) {
    node.name = {"to_decimal"};
    node.children = {leaf(to_text(value))};
  } else if (value.kind() == Kind::Float && !std::isfinite(value.as<double>())) {
    const double number = value.as<double>();
    node.name = {"divide"};
    node.children = {leaf(std::int64_t{(number > 0) - (number < 0)}), leaf(std::int64_t{0})};
  } else {
    return literal;
  }
  return call.tree(std::move(node));
}

Tree literal_tree(const Description& call, const headrace::Value& value) {
  Syntax node;
  if (value.kind() == Kind::Array) {
    node.form = Syntax::Form::Array;
    for (const headrace::Value& item : value.array())
      node.children.push_back(as_item(call, literal_tree(call, item)));
  } else if (value.kind() == Kind::Map) {
    node.form = Syntax::Form::Map;
    for (const auto& [key, item] : value.map()) {
      node.children.push_back(call.tree({.value = headrace::Value(key)}));
      node.children.push_back(literal_tree(call, item));
    }
  } else {
    node.value = value;
  }
  return call.tree(std::move(node));
}

Level level_of(const Syntax& node) {
  if (node.form == Syntax::Form::Call &&
      std::ranges::contains(cxl::spanning_function_names(false), node.name.text)) {
    return Level::Total;
  }
  Level level = node.form == Syntax::Form::Name ? Level::Row : Level::Constant;
  for (const auto& child : node.children) {
    const Level inner = level_of(*child);
    // Beside a total, a name may be a key or an earlier result. The checker decides.
    if (inner == Level::Total) return inner;
    level = std::max(level, inner);
  }
  return level;
}

/// Leaves what the `filter` calls at its end were of, and gives their conditions as one.
std::optional<Expr> take_filters(Expr& operand) {
  std::optional<Expr> test;
  for (; operand.node().function == "filter"; operand = Expr(operand.node().arguments.at(0))) {
    const Expr& own = operand.node().arguments.at(1);
    test = test ? own && *test : own;
  }
  return test;
}

cxl::Scope scope_of(const NodeOutput& input, ColumnCatalog& columns) {
  const Graph job = input.node->settings ? read_settings(*input.node->settings) : Graph{};
  cxl::Scope scope = scope_alone(job, input.rows().shape, columns);
  scope.windows = {{"", true}};
  return scope;
}

}  // namespace

std::string Lowered::shown() const { return printable(to_text(*tree)); }

const Field& field_named(const std::string& name, const Schema& schema) {
  if (const Field* field = schema.find(name)) return *field;
  Diagnostic::error("E203", formatted("unknown field `{}`", printable(name)))
      .suggest(name, schema.names())
      .raise();
}

Tree operation(const Description& call, Op op, std::vector<Tree> operands) {
  return call.tree({.form = Syntax::Form::Operator, .children = std::move(operands), .op = op});
}

Tree qualified(const Description& call, const std::string& qualifier, const std::string& column) {
  const Tree input = call.tree({.form = Syntax::Form::Name, .name = {qualifier}});
  return call.tree({.form = Syntax::Form::Member, .children = {input}, .name = {column}});
}

bool spans_rows(std::string_view function) {
  return find_rule(total_rules(), function) != nullptr ||
         find_rule(window_rules(), function) != nullptr;
}

Level level_of(const Expr& expr, const Span& place) {
  const ExprNode& node = expr.node();
  if (node.function == "cxl") {
    return level_of(*cxl::syntax::parse_expression(Span::embedded(node.text(), place)).expression);
  }
  if (node.function == "col" || node.function == "over" ||
      find_rule(window_rules(), node.function) != nullptr) {
    return Level::Row;
  }
  if (find_rule(total_rules(), node.function) != nullptr) return Level::Total;
  Level level = Level::Constant;
  for (const Expr& argument : node.arguments) level = std::max(level, level_of(argument, place));
  return level;
}

Lowering::Lowering(const Description& call, const NodeOutput& input,
                   const std::vector<std::string>* keys)
    : call_(call),
      input_(input),
      keys_(keys),
      scope_(scope_of(input, columns_)),
      checker_(scope_, {},
               {is_grouped() ? &aggregates_ : nullptr, is_grouped() ? nullptr : &windows_},
               "E203") {}

void Lowering::qualify(const std::string& qualifier) { scope_.inputs = {{qualifier, scope_.row}}; }

std::vector<TransformSpec::Window> Lowering::windows() const {
  if (used_windows_.empty()) return {};
  Map config = {{"cxl", ""}, {"analytic_window", used_windows_.front().second}};
  if (used_windows_.size() > 1)
    config.emplace_back("windows", Map(used_windows_.begin() + 1, used_windows_.end()));
  return std::get<TransformSpec>(call_.read(NodeKind::Transform, config, input_)).windows;
}

Tree Lowering::tree_of(const Expr& expr) {
  return expr.node().function == "cxl" ? parsed(expr.node().text()) : lower(expr).tree;
}

Lowered Lowering::condition(const Expr& expr) {
  const ExprNode& node = expr.node();
  if (node.arguments.size() == 2 && (node.function == "and" || node.function == "or")) {
    const Lowered first = condition(node.arguments[0]);
    return infix(first, node.function == "and" ? Op::And : Op::Or, condition(node.arguments[1]));
  }
  if (node.arguments.size() == 2 && (node.function == "eq" || node.function == "ne")) {
    return equality_condition(*this, node.function == "eq",
                              std::array{lower(node.arguments[0]), lower(node.arguments[1])});
  }
  return lower(expr);
}

Lowered Lowering::lower(const Expr& expr) {
  const ExprNode& node = expr.node();
  const std::string& function = node.function;
  if (function == "col") return column(node.text());
  if (function == "lit") return literal(node.detail);
  if (function == "text" && scope_.row.find(node.text()) != nullptr) return column(node.text());
  if (function == "cxl" || function == "text") return checked(parsed(node.text()));
  if (function == "over") return over(node);
  if (function == "unique") {
    Diagnostic::error("E620",
                      "`unique` changes the number of rows, so it must be all that a "
                      "`select` gives")
        .help("for whole rows use the frame's `unique`, and to count values `n_unique`")
        .raise();
  }
  if (function == "alias" || function == "prefix" || function == "suffix" ||
      function == "one_column") {
    return lower(node.arguments.at(0));
  }
  if (function == "first" && node.arguments.at(0).node().function == "mode")
    return lower({"first_mode", node.arguments[0].node().arguments});
  if (!node.arguments.empty() && node.arguments[0].node().function == "filter" &&
      find_rule(total_rules(), function) != nullptr)
    return filtered_total(node);
  const Rule& rule = rule_for(node);
  if (spans_rows(function) && !node.arguments.empty() && is_literal(node.arguments[0])) {
    Diagnostic::error("E620", formatted("`{}` of a literal could be over its one value, or over "
                                        "each row",
                                        function == "row_count" ? "len" : function))
        .help("count rows with `len()`, or first make the literal a column with `with_columns`")
        .raise();
  }
  std::vector<Lowered> arguments;
  for (const Expr& argument : node.arguments) {
    const bool is_condition = function == "when" && arguments.empty();
    arguments.push_back(is_condition ? condition(argument) : lower(argument));
  }
  if (rule.receivers != 0) check_receiver(rule, arguments.front());
  return rule.lower(*this, arguments);
}

/// For `x.filter(a).filter(b).sum()`. A second operand may repeat the filters of the first.
Lowered Lowering::filtered_total(const ExprNode& node) {
  const Rule& rule = rule_for(node);
  Lowered passes;
  std::vector<Lowered> arguments;
  arguments.reserve(node.arguments.size());
  for (Expr operand : node.arguments) {
    if (const std::optional<Expr> test = take_filters(operand)) {
      const Lowered own = condition(*test);
      if (arguments.empty()) passes = own;
      if (to_text(*own.tree) != to_text(*passes.tree)) {
        Diagnostic::error("E620",
                          formatted("the operands of `{}` have different filters", rule.name))
            .help("give both the same one, so that their rows stay in pairs")
            .raise();
      }
    }
    arguments.push_back(lower(operand));
  }
  if (rule.receivers != 0) check_receiver(rule, arguments.front());
  filter_ = passes;
  Lowered result = rule.lower(*this, arguments);
  filter_.reset();
  return result;
}

Lowered Lowering::column(const std::string& name) const {
  const Type type = field_named(name, scope_.row).type;
  return {.tree = scope_.inputs.empty() ? call_.tree({.form = Syntax::Form::Name, .name = {name}})
                                        : qualified(call_, scope_.inputs.front().first, name),
          .type = type,
          .is_column = true};
}

Tree Lowering::parsed(const std::string& text) const {
  const auto program = cxl::syntax::parse_expression(Span::embedded(text, call_.span()));
  if (program.uses.empty()) return program.expression;
  Diagnostic::error("E202", "`use` cannot stand inside an expression")
      .at(program.uses.front().module.span)
      .help("write the statements in a `transform`")
      .raise();
}

Lowered Lowering::over(const ExprNode& node) {
  const List* const parts = node.detail.get<List>();
  if (is_grouped() || parts == nullptr || parts->size() != 2) {
    Diagnostic::error("E200", "`over` cannot be used inside `agg`")
        .help("compute it in a `with_columns` before the `group_by`")
        .raise();
  }
  if (std::exchange(is_inside_over_, true)) {
    Diagnostic::error("E620", "one `over` cannot stand inside another")
        .help(
            "give all the keys to one `over`, or compute the inner one in an earlier "
            "`with_columns`")
        .raise();
  }
  Map window = {{"group_by", parts->front()}};
  if (const List* order_by = parts->back().get<List>(); order_by != nullptr && !order_by->empty()) {
    window.emplace_back("sort_by", with_null_orders(*order_by));
  }
  const Map outer = std::exchange(current_window_, std::move(window));
  Lowered result = lower(node.arguments.at(0));
  current_window_ = outer;
  is_inside_over_ = false;
  return result;
}

/// In Polars nulls come first, but for several keys that descend. A key that says where its nulls
/// go, or has none, is left as it is, so that it still fits a declared sort order.
List Lowering::with_null_orders(const List& order_by) const {
  List keys;
  for (const Value& given : order_by) {
    Map key = given.get<Map>() != nullptr ? *given.get<Map>() : Map{{"field", given}};
    const Value* const field = find(key, "field");
    const Value* const order = find(key, "order");
    const std::string* const name = field != nullptr ? field->get<std::string>() : nullptr;
    const bool stays_last = order_by.size() > 1 && order != nullptr && *order == Value("desc");
    if (name == nullptr || stays_last || !column(*name).may_be_null()) {
      keys.push_back(given);
      continue;
    }
    put_default(key, "null_order", "first");
    keys.emplace_back(std::move(key));
  }
  return keys;
}

Lowered Lowering::checked(Tree tree) {
  const Type type = checker_.operand(tree)->type;
  return {std::move(tree), type};
}

Lowered Lowering::literal(const Value& value) const {
  const headrace::Value held = to_engine(value);
  const Zone zone = held.kind() == Kind::DateTime ? held.as<headrace::DateTime>().zone : Zone::None;
  return {.tree = literal_tree(call_, held),
          .type = {.kind = held.kind(), .nullable = held.is_null(), .zone = zone},
          .is_finite = held.kind() != Kind::Float || std::isfinite(held.as<double>()),
          .literal = value};
}

Lowered Lowering::method(const Lowered& receiver, std::string_view name,
                         const std::vector<Lowered>& arguments) {
  Syntax node{
      .form = Syntax::Form::Method, .children = {receiver.tree}, .name = {std::string(name)}};
  for (const Lowered& argument : arguments) node.children.push_back(argument.tree);
  return checked(call_.tree(std::move(node)));
}

Lowered Lowering::prefix(Op op, const Lowered& operand) {
  return checked(operation(call_, op, {operand.tree}));
}

Lowered Lowering::infix(const Lowered& a, Op op, const Lowered& b) {
  return checked(operation(call_, op, {a.tree, b.tree}));
}

Lowered Lowering::choice(const Lowered& condition, const Lowered& then, const Lowered& otherwise) {
  Lowered result = checked(operation(call_, Op::If, {condition.tree, then.tree, otherwise.tree}));
  result.is_finite = !then.may_be_nan() && !otherwise.may_be_nan();
  return result;
}

/// Raises for a total beside single rows, as in `col("a") - col("a").mean()`.
void Lowering::check_not_mixed(const Tree& tree) {
  const cxl::ExprPtr value = checker_.operand(tree);
  if (checker_.find_beyond_row(*value) == nullptr) return;
  ColumnSet keys;
  for (const std::string& key : *keys_) keys.insert(field_named(key, scope_.row).id);
  checker_.for_group(value, keys);
}

Lowered Lowering::total(std::string_view name, const std::vector<Lowered>& arguments,
                        const Lowered* filter) {
  Tree tree;
  if (is_grouped()) {
    Syntax node{.form = Syntax::Form::Call, .name = {std::string(name)}};
    for (const Lowered& argument : arguments)
      check_not_mixed(node.children.emplace_back(argument.tree));
    if (arguments.empty()) node.children = {call_.tree({.form = Syntax::Form::Star})};
    tree = call_.tree(std::move(node));
  } else {
    // Over a window, CXL's `first` and `last` pick a row.
    tree = window_call(name == "first" || name == "last" ? formatted("{}_value", name) : name,
                       arguments, {});
  }
  if (filter == nullptr && filter_) filter = &*filter_;
  if (filter == nullptr) return checked(tree);
  if (is_grouped()) check_not_mixed(filter->tree);
  return checked(call_.tree(
      {.form = Syntax::Form::Method, .children = {tree, filter->tree}, .name = {"where"}}));
}

Lowered Lowering::windowed(std::string_view shown, std::string_view name,
                           const std::vector<Lowered>& arguments, const Change& change) {
  if (is_grouped()) {
    Diagnostic::error("E200", formatted("`{}` cannot be used inside `agg`", shown))
        .help("compute it in a `with_columns` before the `group_by`, with `over`")
        .raise();
  }
  return checked(window_call(name, arguments, change));
}

/// The first window is the node's `analytic_window`, and the others are called `w2` and so on.
Tree Lowering::window_call(std::string_view name, const std::vector<Lowered>& arguments,
                           const Change& change) {
  Map window = current_window_;
  if (!change.sort_by.empty()) {
    List keys = change.sort_by;
    const Value own = take(window, "sort_by");
    if (change.breaks_ties && !own.is_null()) keys.append_range(*own.get<List>());
    window.emplace_back("sort_by", std::move(keys));
  }
  if (!change.frame.empty()) window.emplace_back("frame", change.frame);
  auto known = std::ranges::find(used_windows_, Value(window), &Map::value_type::second);
  if (known == used_windows_.end()) {
    const std::string label =
        used_windows_.empty() ? "" : formatted("w{}", used_windows_.size() + 1);
    known = used_windows_.emplace(known, label, std::move(window));
    scope_.windows.resize(used_windows_.size() - 1);
    scope_.windows.push_back(window_in_scope(windows().back()));
  }
  Tree receiver = call_.tree({.form = Syntax::Form::Variable, .name = {"$window"}});
  if (!known->first.empty())
    receiver =
        call_.tree({.form = Syntax::Form::Member, .children = {receiver}, .name = {known->first}});
  Syntax node{.form = Syntax::Form::Method, .children = {receiver}, .name = {std::string(name)}};
  for (const Lowered& argument : arguments) node.children.push_back(argument.tree);
  return call_.tree(std::move(node));
}

}  // namespace headrace::api
