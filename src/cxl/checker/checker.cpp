// Checking operators, names, paths and constructed values, and keeping track of assigned columns
// and of how large expressions have grown.

#include "cxl/checker/checker.h"

#include <algorithm>
#include <utility>

#include "column/inferred_type.h"
#include "cxl/checker/constants.h"
#include "cxl/checker/typing.h"
#include "cxl/function.h"
#include "cxl/limits.h"
#include "cxl/operators.h"
#include "cxl/types.h"

namespace headrace::cxl {
namespace {

const Expr* find_read(const Expr& expr, const ColumnSet& columns) {
  if (expr.op == Op::Column && columns.contains(expr.column)) return &expr;
  for (const ExprPtr& arg : expr.args) {
    if (const Expr* found = find_read(*arg, columns)) return found;
  }
  return nullptr;
}

using Form = syntax::Node::Form;

[[noreturn]] void fail_misplaced(const syntax::Node& node) {
  Diagnostic::error("E203", node.form == Form::Star
                                ? "`*` stands alone only in `count(*)`"
                                : "only `filter`, `map`, `find`, `any` and `flat_map` take a "
                                  "closure, as their one argument")
      .at(node.span)
      .raise();
}

/// A decimal's type leaves its scale open, as does the call that stands for it in text.
ExprPtr constant(const syntax::Node& node) {
  Type type{node.value.kind(), node.value.is_null()};
  if (type.kind == Kind::DateTime) {
    type.zone = node.value.as<DateTime>().zone;
    type.is_utc = type.zone == Zone::None && node.has_text() && shows_offset(node.span.text());
  }
  return make({.type = type, .span = node.span, .literal = node.value});
}

ExprPtr index(std::vector<ExprPtr> args, const Span& span) {
  return or_as_any(args, [&] { return element_of(args[0], args[1], span); });
}

/// `container.name`
ExprPtr entry(ExprPtr container, const syntax::Node& member) {
  const Kind kind = container->type.kind;
  if (kind == Kind::Map || kind == Kind::Any || kind == Kind::Null || container->type.is_lenient) {
    return index({std::move(container), literal(Value(member.name.text))}, member.span);
  }
  Diagnostic error = Diagnostic::error(
      "E200", formatted("only a map has fields such as `{}`", printable(member.name.text)));
  if (find_function(member.name.text) != nullptr) {
    error.help(formatted("to call the method, write `.{}()`", member.name.text));
  }
  error.at(member.span, described(*container)).raise();
}

bool is_row_of_window(const syntax::Node& node) {
  return node.form == Form::Method && picks_row(node.name.text) && is_window(*node.children[0]);
}

}  // namespace

void fail_too_large(const Span& span) {
  Diagnostic::error("E202", "this expression is too large")
      .at(span)
      .note(formatted("the limit is {} levels and {}; each arm of a `match` is a level, and module "
                      "functions count in full wherever they are called",
                      kMaxDepth, counted(kMaxOperations, "operation")))
      .help("compute a part of it in an earlier statement or node")
      .raise();
}

Checker::Checker(const Scope& scope, std::span<const syntax::Use> uses, Lifted lifted,
                 std::string_view combine_code)
    : scope_(scope),
      lifted_(lifted),
      names_(scope, combine_code),
      modules_(scope.rules_path, scope.modules_read),
      pipeline_(modules_.importing(uses)),
      frame_{&pipeline_, {}} {}

ExprPtr Checker::expression(const syntax::NodePtr& node) {
  steps_ = 0;
  return check(node);
}

ExprPtr Checker::condition(const syntax::NodePtr& node, std::string_view user) {
  return require(expression(node), Kind::Bool, user);
}

Statement Checker::assign(const std::string& name, const ExprPtr& value) {
  Type type = value->type;
  if (value->op == Op::Column && has_inferred_members(scope_.columns[value->column].type))
    type = scope_.columns[value->column].type.with_nulls(type.nullable);
  const ColumnId target = scope_.columns.add(name, type).id;
  if (find_beyond_row(*value) == nullptr) {
    definitions_[target] = try_inline(value);
  } else {
    beyond_row_.insert(target);
  }
  return {.expr = value, .target = target, .field = name};
}

ExprPtr Checker::reader(const Statement& assignment) const {
  // A literal stays one, so that it is still exact beside a decimal and never fills a column.
  if (assignment.expr->op == Op::Literal) return assignment.expr;
  return column(scope_.columns[assignment.target]);
}

const Expr* Checker::find_beyond_row(const Expr& expr) const {
  ColumnSet beyond;
  for (const ColumnId id : columns_read(expr)) {
    if (beyond_row_.contains(id)) beyond.insert(id);
  }
  return find_read(expr, beyond);
}

ExprPtr Checker::for_group(const ExprPtr& value, const ColumnSet& keys) {
  ExprPtr whole = inlined(value);
  ColumnSet ungrouped;
  for (const ColumnId id : columns_read(*whole)) {
    if (!keys.contains(id) && !beyond_row_.contains(id)) ungrouped.insert(id);
  }
  const Expr* loose = find_read(*whole, ungrouped);
  if (loose == nullptr) return whole;
  const std::string name = printable(written_text(*loose));
  Diagnostic::error("E200", formatted("`{}` has no single value for a group", name))
      .at(loose->span)
      .help(formatted("group by it, or put it in a call such as `sum({0})` or `first({0})`", name))
      .raise();
}

ExprPtr Checker::inlined(const ExprPtr& expr) {
  ExprPtr whole = try_inline(expr);
  if (!whole) fail_too_large(expr->span);
  return whole;
}

ExprPtr Checker::try_inline(const ExprPtr& expr) {
  bool complete = true;
  ExprPtr whole = substitute(expr, [&](ColumnId id) -> ExprPtr {
    const auto found = definitions_.find(id);
    if (found == definitions_.end()) return nullptr;
    complete &= found->second != nullptr;
    return found->second;
  });
  return complete && extents_.fits(whole) ? whole : nullptr;
}

Extents::Extent Extents::measure(const ExprPtr& expr) {
  if (expr->args.empty()) return {};
  if (const auto known = known_.find(expr); known != known_.end()) return known->second;
  Extent extent;
  for (const ExprPtr& arg : expr->args) {
    const Extent inner = measure(arg);
    extent.depth = std::max(extent.depth, inner.depth + 1);
    extent.operations += inner.operations;
  }
  return known_[expr] = extent;
}

bool Extents::fits(const ExprPtr& expr) {
  const Extent extent = measure(expr);
  return extent.depth <= kMaxDepth && extent.operations <= kMaxOperations;
}

ExprPtr Checker::check(const syntax::NodePtr& node) {
  if (const auto known = operands_.find(node); known != operands_.end()) return known->second;
  if (++depth_ > kMaxDepth || ++steps_ > kMaxOperations) fail_too_large(node->span);
  ExprPtr expr = dispatch(*node);
  if (!node->has_text()) {
    Expr built = *expr;
    built.built_from = node;
    expr = make(std::move(built));
  }
  if (!extents_.fits(expr)) fail_too_large(node->span);
  --depth_;
  return expr;
}

ExprPtr Checker::dispatch(const Node& node) {
  switch (node.form) {
    case Form::Literal: return constant(node);
    case Form::Name:
    case Form::Variable:
    case Form::Member: return member(node);
    case Form::Operator:
    case Form::Index:
    case Form::Array: return operation(node);
    case Form::Call: return free_call(node);
    case Form::Method: return method(node);
    case Form::MatchValue:
    case Form::MatchCondition: return match(node);
    case Form::Map: return map_from(check_all(node.children), node.span);
    case Form::Comprehension: return comprehension(node);
    case Form::Star:
    case Form::Closure: break;
  }
  fail_misplaced(node);
}

std::vector<ExprPtr> Checker::check_all(Nodes nodes) {
  std::vector<ExprPtr> checked;
  checked.reserve(nodes.size());
  for (const syntax::NodePtr& node : nodes) checked.push_back(check(node));
  return checked;
}

ExprPtr Checker::operation(const Node& node) {
  const auto is_null = [](const syntax::NodePtr& side) {
    return side->form == Form::Literal && side->value.is_null();
  };
  if (node.op == Op::Coalesce) names_.expect_null(*node.children[0]);
  if (is_equality(node.op) && std::ranges::any_of(node.children, is_null)) {
    for (const syntax::NodePtr& side : node.children) names_.expect_null(*side);
  }
  std::vector<ExprPtr> args = check_all(node.children);
  if (node.form == Form::Index) return index(std::move(args), node.span);
  if (node.form == Form::Array) return array_of(std::move(args), node.span);
  return apply(node.op, std::move(args), node.span);
}

// A chain of `if`s. A subject that takes work is computed once, into a column of its own.
ExprPtr Checker::match(const Node& node) {
  if (node.children.size() / 2 > kMaxDepth) fail_too_large(node.span);
  if (node.form == Form::MatchValue) names_.expect_null(*node.children[0]);
  std::vector<ExprPtr> parts = check_all(node.children);
  const ExprPtr subject = node.form == Form::MatchValue ? parts.front() : nullptr;
  ExprPtr tested = subject;
  if (subject && !subject->args.empty()) {
    tested = placed(column(scope_.columns.add("match", subject->type)), subject->span);
  }
  ExprPtr chain = parts.back();
  for (std::size_t end = parts.size() - 1; end >= 2; end -= 2) {
    ExprPtr test = parts[end - 2];
    if (subject) test = apply(Op::Equal, {tested, test}, test->span);
    chain = apply(Op::If, {test, parts[end - 1], chain}, node.span);
  }
  if (tested == subject) return chain;
  return make({Op::Match, chain->type, {subject, chain}, node.span, tested->column});
}

ColumnId Checker::bind_element(const Name& name, const Expr& arrays) {
  const Field& element = scope_.columns.add(name.text, element_type(arrays));
  frame_.locals.push({name.text, column(element)});
  beyond_row_.insert(element.id);
  return element.id;
}

ExprPtr Checker::comprehension(const Node& node) {
  const std::string& name = node.name.text;
  if (frame_.locals.find(name) != nullptr ||
      (!in_module() && names_.find_input_field(name) != nullptr)) {
    Diagnostic::error("E203", formatted("`{}` already has a meaning here", printable(name)))
        .at(node.name.span)
        .help("give the element another name")
        .raise();
  }
  std::vector<ExprPtr> args = {require(check(node.children[0]), Kind::Array, "`for`")};
  const ColumnId element = bind_element(node.name, *args[0]);
  args.push_back(check(node.children[1]));
  if (node.children.size() > 2) {
    args.push_back(require(check(node.children[2]), Kind::Bool, "a condition"));
  }
  frame_.locals.pop();
  const Type type = list_holding(args[1]->type);
  return make({Op::Comprehension, type, std::move(args), node.span, element});
}

ExprPtr Checker::member(const Node& node) {
  if (dotted_name(node).empty() && node.form == Form::Member) {
    const Node& receiver = *node.children[0];
    return is_row_of_window(receiver) ? window_call(receiver, node)
                                      : entry(check(node.children[0]), node);
  }
  if (ExprPtr found = resolve_path(node)) return found;
  std::vector<std::string> others = frame_.module->member_names();
  for (const Binding& local : frame_.locals.all()) others.push_back(local.name);
  if (!in_module() || root_of(node).form == Form::Variable) names_.fail_unknown(node, others);
  const Name& name = root_of(node).name;
  Diagnostic::error("E203", formatted("unknown name `{}`", printable(name.text)))
      .at(name.span)
      .suggest(name.text, others)
      .note("a module sees no fields, only its parameters and constants")
      .raise();
}

// The longest start of a dotted name that means something is taken whole, since a nested input
// has columns such as `address.city`. The rest are keys of maps.
ExprPtr Checker::resolve_path(const Node& node) {
  if (node.form != Form::Member) return resolve_name(node);
  const Node& receiver = *node.children[0];
  if (const Module* module = module_named(receiver)) return expand(*module, node, std::nullopt);
  const Node& root = root_of(node);
  if (root.form == Form::Variable ||
      (!in_module() && frame_.locals.find(root.name.text) == nullptr)) {
    if (ExprPtr found = names_.find(node)) return found;
    if (receiver.form == Form::Name && names_.find_input(receiver.name.text) != nullptr) {
      return nullptr;
    }
  }
  ExprPtr container = resolve_path(receiver);
  return container ? entry(std::move(container), node) : nullptr;
}

ExprPtr Checker::resolve_name(const Node& node) {
  if (node.form == Form::Variable) return names_.find(node);
  if (const Binding* local = frame_.locals.find(node.name.text)) {
    // A literal keeps its own text, from which a decimal may yet be read.
    return local->value->op == Op::Column ? placed(local->value, node.span) : local->value;
  }
  if (!in_module()) return names_.find(node);
  if (frame_.module->find(node.name.text) == nullptr) return nullptr;
  return expand(*frame_.module, node, std::nullopt);
}

}  // namespace headrace::cxl
