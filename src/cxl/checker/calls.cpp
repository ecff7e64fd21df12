// Checking calls: of methods, of a module's functions, and of functions that span rows.
#include <algorithm>
#include <ranges>
#include <utility>

#include "cxl/checker/checker.h"
#include "cxl/checker/typing.h"
#include "cxl/function.h"
#include "cxl/syntax/printer.h"
#include "cxl/types.h"

namespace headrace::cxl {
namespace {

using Form = syntax::Node::Form;

std::vector<std::string> method_names() {
  return std::ranges::to<std::vector<std::string>>(
      std::views::transform(all_functions(), &Function::name));
}

[[noreturn]] void fail_unknown_method(const Name& name) {
  Diagnostic error =
      Diagnostic::error("E203", formatted("unknown method `{}`", printable(name.text)));
  if (std::ranges::contains(spanning_function_names(false), name.text)) {
    error.help(formatted("in an Aggregate, write `{}(field)`", name.text));
  } else {
    error.suggest(name.text, method_names());
  }
  error.at(name.span).raise();
}

[[noreturn]] void fail_unknown_function(const Name& name, std::vector<std::string> known) {
  Diagnostic error =
      Diagnostic::error("E203", formatted("unknown function `{}`", printable(name.text)));
  if (find_function(name.text) != nullptr) {
    error.help(formatted("it is a method: write `value.{}(...)`", name.text));
  } else {
    if (known.empty()) known = method_names();
    error.suggest(name.text, known);
  }
  error.at(name.span).raise();
}

[[noreturn]] void fail_aggregate_outside_group(const Name& name) {
  Diagnostic error =
      Diagnostic::error("E200", formatted("`{}(...)` needs a group of rows", name.text));
  error.at(name.span).help(
      "use it in an Aggregate, or use a `$window` function in a Transform with `analytic_window`");
  if (find_function(name.text) != nullptr) {
    error.help(formatted("for the method, write `value.{}(...)`", name.text));
  }
  error.raise();
}

/// The declaration that `name` stands for, called with `arg_count` arguments or not called.
const syntax::Statement& declaration_for(const Module& module, const Name& name,
                                         std::optional<std::size_t> arg_count) {
  const syntax::Statement* declaration = module.find(name.text);
  if (declaration == nullptr) {
    Diagnostic::error("E203",
                      formatted("module `{}` has no `{}`", module.name, printable(name.text)))
        .at(name.span)
        .suggest(name.text, module.member_names())
        .raise();
  }
  const bool is_function = declaration->form == syntax::Statement::Form::Function;
  if (is_function ? arg_count == declaration->parameters.size() : !arg_count) return *declaration;
  Diagnostic::error("E200",
                    formatted("`{}.{}` is {}", module.name, printable(name.text),
                              is_function ? "a function that takes " +
                                                counted(declaration->parameters.size(), "argument")
                                          : "a constant, so it cannot be called"))
      .at(name.span)
      .note("it is declared here", declaration->name.span)
      .raise();
}

void check_ranks_have_order(const WindowCall& lifted, const Scope::Window& window) {
  const bool ranks =
      lifted.function == WindowFunction::Rank || lifted.function == WindowFunction::DenseRank;
  if (!ranks || window.is_sorted) return;
  Diagnostic::error("E581", "without `sort_by`, every row would have rank 1")
      .at(lifted.call.span)
      .help("add `sort_by` to the window, or write `$window.row_number()`")
      .raise();
}

AggregateCall& inner(AggregateCall& lifted) { return lifted; }
AggregateCall& inner(WindowCall& lifted) { return lifted.call; }

std::size_t hash_of_arguments(const AggregateCall& lifted) {
  std::size_t hash = 0;
  for (const ExprPtr& arg : lifted.args) hash = (hash * 1'000'003) + hash_expression(*arg);
  return hash;
}

/// The place of the window that `$window` or `$window.NAME` stands for.
std::size_t find_window(const Scope& scope, const syntax::Node& receiver) {
  const std::string name = receiver.form == Form::Member ? receiver.name.text : "";
  std::vector<std::string> names;
  for (const Scope::Window& window : scope.windows) {
    if (window.name == name) return static_cast<std::size_t>(&window - scope.windows.data());
    if (!window.name.empty()) names.push_back(window.name);
  }
  Diagnostic::error("E203", name.empty()
                                ? "name one of the `windows`, as in `$window.NAME.sum(amount)`"
                                : formatted("`windows` has no `{}`", printable(name)))
      .at(receiver.span)
      .suggest(name, names)
      .raise();
}

/// Turns the arguments of `lag(n).field`, `lead(n).field`, `first().field` or `last().field`, of
/// which the field is the last, into those of the function whose name it returns.
std::string_view without_row(const Name& name, std::vector<ExprPtr>& args) {
  if (name.text == "first" || name.text == "last") {
    if (args.size() == 1) return name.text;
    Diagnostic::error("E200",
                      formatted("`{}` takes 0 arguments, not {}", name.text, args.size() - 1))
        .at(name.span)
        .raise();
  }
  const ExprPtr distance = args.size() == 1 ? literal(Value(std::int64_t{1})) : args.front();
  if (args.size() > 2 || distance->op != Op::Literal || distance->literal.kind() != Kind::Int ||
      distance->literal.as<std::int64_t>() < 0) {
    Diagnostic::error("E200", formatted("`{}` takes a fixed number of rows, 0 or more", name.text))
        .at(distance->span)
        .help(formatted("for example: `$window.{}(1).amount`", name.text))
        .raise();
  }
  const auto rows = distance->literal.as<std::int64_t>();
  args = {args.back(), literal(Value(name.text == "lag" ? rows : -rows))};
  return "shift";
}

bool handles_null(std::string_view method) {
  return method == "is_null" || method == "is_empty" || method == "catch";
}

/// `count(*)` is `count()`.
std::span<const syntax::NodePtr> without_star(const Name& function,
                                              std::span<const syntax::NodePtr> args) {
  const bool star = function.text == "count" && args.size() == 1 && args[0]->form == Form::Star;
  return star ? args.first(0) : args;
}

}  // namespace

bool picks_row(std::string_view window_function) {
  return window_function == "lag" || window_function == "lead" || window_function == "first" ||
         window_function == "last";
}

bool is_window(const syntax::Node& node) {
  const syntax::Node& root = node.form == Form::Member ? *node.children[0] : node;
  return root.form == Form::Variable && root.name.text == "$window";
}

ExprPtr call(std::string_view function, std::vector<ExprPtr> args, Span span) {
  const Function* const found = find_function(function);
  HEADRACE_CHECK(found != nullptr);
  const auto bound = std::make_shared<BoundFunction>(
      or_as_any(args, [&] { return found->bind({found->name, args, span}); }));
  // What such a function gives for `any` is `any`.
  const Kind kind = bound->result.kind;
  if (kind >= Kind::Int && kind <= Kind::Duration)
    bound->result.is_lenient |= args[0]->type.is_lenient;
  return make({.op = Op::Call,
               .type = bound->result,
               .args = std::move(args),
               .span = std::move(span),
               .function = bound});
}

ExprPtr Checker::free_call(const Node& node) {
  const Name& name = node.name;
  if (frame_.module->find(name.text) != nullptr) return expand(*frame_.module, node, node.children);
  if (in_module()) fail_unknown_function(name, frame_.module->member_names());
  std::vector<std::string> aggregates = spanning_function_names(false);
  if (!std::ranges::contains(aggregates, name.text)) {
    if (lifted_.aggregates == nullptr) aggregates.clear();
    fail_unknown_function(name, std::move(aggregates));
  }
  if (lifted_.aggregates == nullptr) fail_aggregate_outside_group(name);
  return aggregate_call(node, node);
}

ExprPtr Checker::method(const Node& node) {
  const Node& receiver = *node.children.front();
  const Nodes rest = Nodes(node.children).subspan(1);
  if (is_window(receiver)) return window_call(node, node);
  if (node.name.text == "where") return filtered_call(node);
  const Function* function = find_function(node.name.text);
  if (const Module* module = module_named(receiver)) {
    // A field may have a module's name, and keeps its methods.
    const bool of_field = module->find(node.name.text) == nullptr && function != nullptr &&
                          !in_module() && names_.find_input_field(receiver.name.text) != nullptr;
    if (!of_field) return expand(*module, node, rest);
  }
  if (handles_null(node.name.text)) names_.expect_null(receiver);
  std::vector<ExprPtr> args = {check(node.children.front())};
  if (function == nullptr) fail_unknown_method(node.name);
  const bool takes_closure = function->closure != Function::Closure::None && rest.size() == 1;
  for (const syntax::NodePtr& arg : rest) {
    args.push_back(takes_closure && arg->form == Form::Closure ? closure(*arg, *args[0])
                                                               : check(arg));
  }
  ExprPtr called = call(function->name, std::move(args), node.span);
  if (called->function->logs && !scope_.inputs.empty() && lifted_.windows == nullptr) {
    Diagnostic::error("E604", formatted("`{}` cannot log from a Combine's `where`", function->name))
        .at(node.span)
        .help("call it in the `cxl`, or in a Transform before the Combine")
        .raise();
  }
  return called;
}

ExprPtr Checker::closure(const Node& node, const Expr& arrays) {
  const ColumnId element = bind_element(node.name, arrays);
  ExprPtr body = check(node.children.front());
  frame_.locals.pop();
  const Type type = list_holding(body->type).or_null();
  return make({Op::Closure, type, {std::move(body)}, node.span, element});
}

const Module* Checker::module_named(const Node& node) const {
  if (node.form != Form::Name || frame_.locals.find(node.name.text) != nullptr) {
    return nullptr;
  }
  return frame_.module->find_import(node.name.text);
}

ExprPtr Checker::expand(const Module& module, const Node& node, std::optional<Nodes> args) {
  const syntax::Statement& declaration =
      declaration_for(module, node.name, args ? std::optional(args->size()) : std::nullopt);
  Frame frame{&module, {}};
  for (std::size_t i = 0; i < declaration.parameters.size(); ++i) {
    frame.locals.push({declaration.parameters[i].text, check((*args)[i])});
  }
  const bool from_pipeline = !in_module();
  std::swap(frame_, frame);
  try {
    ExprPtr body = check(declaration.value);
    std::swap(frame_, frame);
    return body;
  } catch (const Error& error) {
    if (!from_pipeline) throw;
    Diagnostic(error.diagnostic())
        .note(formatted("`{}.{}` is used here", module.name, printable(node.name.text)), node.span)
        .raise();
  }
}

ExprPtr Checker::row_argument(const syntax::NodePtr& node, const Name& function) {
  ExprPtr arg = check(node);
  if (const Expr* beyond = find_beyond_row(*arg)) {
    Diagnostic::error("E200", formatted("the argument of `{}` can read only the input row",
                                        printable(function.text)))
        .at(beyond->span, "this is not known from one input row")
        .help("compute it in an earlier node")
        .raise();
  }
  return arg;
}

template <class Call>
ExprPtr Checker::lift(Call lifted, const Node& written, std::vector<Call>& calls) {
  // `calls` may also hold those of an earlier checker.
  for (std::size_t i = lifted_by_hash_.size(); i < calls.size(); ++i) {
    lifted_by_hash_.emplace(hash_of_arguments(inner(calls[i])), i);
  }
  const auto [first, last] = lifted_by_hash_.equal_range(hash_of_arguments(inner(lifted)));
  const auto known = std::find_if(
      first, last, [&](const auto& entry) { return same_call(calls[entry.second], lifted); });
  if (known == last) {
    Field& result = inner(lifted).result;
    result = scope_.columns.add(printable(to_text(written)), result.type);
    calls.push_back(std::move(lifted));
  }
  const Field& result = inner(known == last ? calls.back() : calls[known->second]).result;
  beyond_row_.insert(result.id);
  return placed(column(result), written.span);
}

ExprPtr Checker::filtered_call(const Node& node) {
  const Node& inside = *node.children.front();
  if (node.children.size() == 2 && !in_module()) {
    if (inside.form == Form::Method && is_window(*inside.children.front()))
      return window_call(inside, node);
    if (inside.form == Form::Call && lifted_.aggregates != nullptr)
      return aggregate_call(inside, node);
  }
  Diagnostic::error("E200", "`where` follows an aggregate or window function, with one condition")
      .at(node.name.span)
      .help("for example: `sum(amount).where(status == \"paid\")`")
      .raise();
}

ExprPtr Checker::aggregate_call(const Node& node, const Node& whole) {
  SpanningSite site{.name = node.name, .span = whole.span, .lift = [&](WindowCall lifted) {
                      return lift(std::move(lifted.call), whole, *lifted_.aggregates);
                    }};
  const bool refused = std::exchange(names_.refuses_overwritten, false);
  for (const syntax::NodePtr& arg : without_star(node.name, node.children)) {
    site.args.push_back(row_argument(arg, node.name));
  }
  if (&whole != &node) site.filter = row_argument(whole.children.back(), whole.name);
  names_.refuses_overwritten = refused;
  return bind_spanning(node.name.text, std::move(site));
}

ExprPtr Checker::window_call(const Node& node, const Node& whole) {
  const Name& name = node.name;
  if (lifted_.windows == nullptr || scope_.windows.empty() || in_module()) {
    Diagnostic::error("E200", "`$window` works only in the `cxl` of a Transform with a window")
        .at(node.span)
        .help("add `analytic_window`, with `group_by` and perhaps `sort_by`, to the Transform")
        .raise();
  }
  const bool has_field = whole.form == Form::Member;
  if (picks_row(name.text) && !has_field) {
    Diagnostic::error("E200", formatted("`$window.{}` picks a row, and needs a field", name.text))
        .at(node.span)
        .help(formatted("for example: `{}.amount`", printable(to_text(node))))
        .raise();
  }
  const std::size_t window = find_window(scope_, *node.children.front());
  SpanningSite site{.name = name,
                    .span = whole.span,
                    .frame = scope_.windows[window].frame,
                    .lift = [&](WindowCall lifted) {
                      check_ranks_have_order(lifted, scope_.windows[window]);
                      lifted.window = window;
                      return lift(std::move(lifted), whole, *lifted_.windows);
                    }};
  for (const syntax::NodePtr& arg : without_star(name, Nodes(node.children).subspan(1))) {
    site.args.push_back(inlined(row_argument(arg, name)));
  }
  std::string_view function = name.text;
  if (has_field) {
    const Node field{.form = Form::Name, .span = whole.name.span, .name = whole.name};
    site.args.push_back(inlined(row_argument(std::make_shared<const Node>(field), name)));
    function = without_row(name, site.args);
  } else if (&whole != &node) {
    site.filter = inlined(row_argument(whole.children.back(), whole.name));
  }
  return bind_spanning(function, std::move(site));
}

}  // namespace headrace::cxl
