// From a join's condition to a chain of Joins, each of which adds one input to the driver.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "cxl/functions/overload.h"
#include "cxl/operators.h"
#include "plan/builder/join_builder.h"
#include "plan/steps/compute.h"

namespace headrace {
namespace {

using cxl::ExprPtr;
using cxl::Op;
using Role = JoinCondition::Role;
using InputColumns = std::span<const std::pair<std::string, Schema>>;

/// One bit for each input.
using Inputs = std::uint64_t;

Inputs only(std::size_t input) { return Inputs{1} << input; }
bool within(Inputs some, Inputs all) { return (some & ~all) == 0; }

/// One operand of the `and` in the condition.
struct Conjunct {
  ExprPtr expr;
  Inputs inputs = 0;
  /// What each side of a comparison reads, if both read something and they share no input.
  Inputs left = 0;
  Inputs right = 0;
  /// Something that reads two inputs is written before it.
  bool follows_pairing = false;

  /// Whether it compares `input` with inputs that are `joined` already.
  bool links(Inputs joined, std::size_t input) const {
    return (left == only(input) && within(right, joined)) ||
           (right == only(input) && within(left, joined));
  }
};

Inputs inputs_read(const cxl::Expr& expr, InputColumns columns, std::size_t driver) {
  Inputs inputs = 0;
  for (const ColumnId id : cxl::columns_read(expr)) {
    // Hidden columns are the driver's.
    std::size_t owner = driver;
    for (std::size_t input = 0; input < columns.size(); ++input) {
      if (std::ranges::contains(columns[input].second.fields, id, &Field::id)) owner = input;
    }
    inputs |= only(owner);
  }
  return inputs;
}

bool is_comparison(const cxl::Expr& expr) {
  if (expr.op != Op::Equal && (expr.op < Op::Less || expr.op > Op::GreaterOrEqual)) return false;
  return std::ranges::none_of(expr.args, [](const ExprPtr& operand) {
    return operand->type.kind == Kind::Array || operand->type.kind == Kind::Map;
  });
}

std::vector<Conjunct> split(const ExprPtr& where, InputColumns columns, std::size_t driver) {
  std::vector<Conjunct> conjuncts;
  bool paired = false;
  for (const ExprPtr& expr : cxl::conjuncts(where)) {
    Conjunct conjunct{.expr = expr, .inputs = inputs_read(*expr, columns, driver)};
    if (is_comparison(*expr)) {
      const Inputs left = inputs_read(*expr->args[0], columns, driver);
      const Inputs right = inputs_read(*expr->args[1], columns, driver);
      if (left != 0 && right != 0 && (left & right) == 0) {
        conjunct.left = left;
        conjunct.right = right;
      }
    }
    conjunct.follows_pairing = paired;
    paired |= std::popcount(conjunct.inputs) > 1;
    conjuncts.push_back(std::move(conjunct));
  }
  return conjuncts;
}

[[noreturn]] void refuse_unlinked(const PlanBuilder& builder, const JoinRequest& request,
                                  InputColumns columns, std::span<const Conjunct> conjuncts,
                                  std::size_t input) {
  const bool is_related = std::ranges::any_of(conjuncts, [&](const Conjunct& conjunct) {
    return (conjunct.inputs & only(input)) != 0 && conjunct.inputs != only(input);
  });
  const std::string& name = columns[input].first;
  const std::string& other = columns[request.driver].first;
  Diagnostic::error(is_related ? "E313" : "E305",
                    formatted("`{}` has no equality or range that ties `{}` to `{}`",
                              builder.name(), name, other))
      .at(request.rules.span, is_related
                                  ? "this would test every pair of rows"
                                  : formatted("this compares `{}` with no other input", name))
      .help(formatted("add a comparison with one input on each side, such as `{}.id == {}.id`, "
                      "joined to the rest by `and`",
                      other, name))
      .raise();
}

/// The inputs as listed, except that each waits until something ties it to those before it.
std::vector<JoinLink> choose_sequence(const PlanBuilder& builder, const JoinRequest& request,
                                      InputColumns columns, std::span<const Conjunct> conjuncts) {
  std::vector<std::size_t> waiting;
  for (std::size_t input = 0; input < columns.size(); ++input) {
    if (input != request.driver) waiting.push_back(input);
  }
  std::vector<JoinLink> links;
  for (Inputs joined = only(request.driver); !waiting.empty();) {
    const auto next = std::ranges::find_if(waiting, [&](std::size_t input) {
      if (request.may_test_all_pairs) return true;
      return std::ranges::any_of(conjuncts,
                                 [&](const Conjunct& each) { return each.links(joined, input); });
    });
    if (next == waiting.end())
      refuse_unlinked(builder, request, columns, conjuncts, waiting.front());
    links.push_back({.input = *next});
    joined |= only(*next);
    waiting.erase(next);
  }
  return links;
}

/// The conjuncts that each link tests, as written.
std::vector<std::vector<Conjunct>> place(const JoinRequest& request,
                                         std::span<const Conjunct> conjuncts,
                                         std::span<const JoinLink> links) {
  // If misses are kept, each link gives its rows or its nulls, whatever the others find.
  const bool keeps_misses = keeps_unpaired_driver(request.kind);
  const bool may_wait = !keeps_misses && !request.collects;
  std::vector<std::vector<Conjunct>> placed(links.size());
  std::vector<bool> has_key(links.size());
  std::size_t furthest = 0;
  for (const Conjunct& conjunct : conjuncts) {
    if (keeps_misses && within(conjunct.inputs, only(request.driver))) {
      for (std::vector<Conjunct>& link : placed) link.push_back(conjunct);
      continue;
    }
    std::size_t link = 0;
    Inputs joined = only(request.driver);
    while (!within(conjunct.inputs, joined | only(links[link].input))) {
      joined |= only(links[link++].input);
    }
    // What can fail waits for all that is written before it, unless its link has no other key.
    const bool is_key = conjunct.links(joined, links[link].input);
    const bool is_needed = is_key && !has_key[link];
    if (is_key) has_key[link] = true;
    furthest = std::max(furthest, link);
    const bool waits = may_wait && !is_needed && cxl::can_fail(*conjunct.expr);
    placed[waits ? furthest : link].push_back(conjunct);
  }
  return placed;
}

/// On one line, or as the planner reads it where it has no place in the text.
std::string written(const cxl::Expr& expr, const ColumnCatalog& columns) {
  if (!expr.span && expr.op == Op::Convert) return written(*expr.args[0], columns);
  const std::string text = cxl::written_text(expr);
  return text.empty() || text.contains('\n') ? cxl::to_text(expr, columns) : text;
}

/// In CXL null equals null and NaN equals nothing. As a key, null matches nothing, and NaN does
/// NaN.
ExprPtr as_key_test(const ExprPtr& comparison) {
  if (comparison->op != Op::Equal) return comparison;
  const ExprPtr& left = comparison->args[0];
  const ExprPtr& right = comparison->args[1];
  const ExprPtr present = cxl::apply(Op::NotEqual, {left, cxl::literal(Value())});
  ExprPtr equal = cxl::apply(Op::And, {comparison, present}, comparison->span);
  if (left->type.kind != Kind::Float || right->type.kind != Kind::Float) return equal;
  const ExprPtr both_nan = cxl::apply(
      Op::And, {cxl::apply(Op::NotEqual, {left, left}), cxl::apply(Op::NotEqual, {right, right})});
  return cxl::apply(Op::Or, {equal, both_nan}, comparison->span);
}

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double float_below(std::int64_t number) {
  const auto nearest = static_cast<double>(number);
  return static_cast<Int128>(nearest) > number ? std::nextafter(nearest, -kInfinity) : nearest;
}

double float_above(std::int64_t number) {
  const auto nearest = static_cast<double>(number);
  return static_cast<Int128>(nearest) < number ? std::nextafter(nearest, kInfinity) : nearest;
}

std::optional<double> equal_float(std::int64_t number) {
  return is_exact_float(number) ? std::optional(static_cast<double>(number)) : std::nullopt;
}

template <auto Function>
ExprPtr float_call(std::string_view name, ExprPtr number) {
  const Type type{Kind::Float, true};
  const Span span = number->span;
  return std::make_shared<const cxl::Expr>(
      cxl::Expr{.op = Op::Call,
                .type = type,
                .args = {std::move(number)},
                .span = span,
                .function = std::make_shared<const cxl::BoundFunction>(
                    name, type, false, cxl::each_row<Function>().kernel)});
}

/// For join keys of which one is an int, `number`, and the other a float. Returns a float for which
/// `key op x` holds exactly where `number op x` does by exact value, for any float x, or null if
/// that is nowhere. `op` is `==` or an inequality.
ExprPtr float_key(ExprPtr number, Op op) {
  if (op == Op::Equal) return float_call<equal_float>("equal_float", std::move(number));
  if (op == Op::Less || op == Op::GreaterOrEqual) {
    return float_call<float_below>("float_below", std::move(number));
  }
  return float_call<float_above>("float_above", std::move(number));
}

/// Gives the operands of `driver op build` one kind, in which they compare as they did.
void set_operands(JoinCondition& key, const ExprPtr& driver, const ExprPtr& build) {
  key.driver = driver;
  key.build = build;
  if (key.driver->type.kind == Kind::Int && key.build->type.kind == Kind::Float) {
    key.driver = float_key(key.driver, key.op);
  } else if (key.driver->type.kind == Kind::Float && key.build->type.kind == Kind::Int) {
    key.build = float_key(key.build, cxl::mirrored(key.op));
  } else {
    const Kind kind = cxl::common_type(driver->type, build->type).kind;
    key.driver = cxl::convert(driver, kind);
    key.build = cxl::convert(build, kind);
  }
}

/// Gives each conjunct of one link its role.
class Classifier {
 public:
  /// With `indexes_all`, every key is computed ahead, as no pair can be tested on its own.
  Classifier(const PlanBuilder& builder, JoinLink& link, Inputs joined, bool indexes_all)
      : builder_(builder), link_(link), joined_(joined), indexes_all_(indexes_all) {}

  void add(const Conjunct& conjunct) {
    JoinCondition condition{.test = conjunct.left != 0 ? as_key_test(conjunct.expr) : conjunct.expr,
                            .text = written(*conjunct.expr, builder_.plan().columns)};
    const bool is_safe = !cxl::can_fail(*conjunct.expr) || !(paired_ || conjunct.follows_pairing);
    if (conjunct.links(joined_, link_.input)) {
      make_key(conjunct, condition);
    } else if (is_safe && within(conjunct.inputs, joined_)) {
      condition.role = Role::DriverOnly;
      driver_guard_ = guard(condition, driver_guard_, link_.driver_statements);
    } else if (is_safe && conjunct.inputs == only(link_.input)) {
      condition.role = Role::BuildOnly;
      build_guard_ = guard(condition, build_guard_, link_.build_statements);
    }
    paired_ |= condition.role != Role::DriverOnly && condition.role != Role::BuildOnly;
    link_.conditions.push_back(std::move(condition));
  }

 private:
  void make_key(const Conjunct& conjunct, JoinCondition& condition) {
    const cxl::Expr& comparison = *conjunct.expr;
    const bool build_first = conjunct.left == only(link_.input);
    condition.role = comparison.op == Op::Equal ? Role::Equality : Role::Bound;
    condition.op = build_first ? cxl::mirrored(comparison.op) : comparison.op;
    set_operands(condition, comparison.args[build_first ? 1 : 0],
                 comparison.args[build_first ? 0 : 1]);
    label(comparison.args[build_first ? 1 : 0]);
    if ((paired_ && !indexes_all_) || !condition.is_guarded_key()) return;
    condition.driver = compute_ahead(condition.driver, driver_guard_, link_.driver_statements);
    condition.build = compute_ahead(condition.build, build_guard_, link_.build_statements);
    condition.test =
        as_key_test(cxl::apply(condition.op, {condition.driver, condition.build}, comparison.span));
  }

  void label(ExprPtr key) {
    std::string text = written(*key, builder_.plan().columns);
    if (std::ranges::contains(link_.keys, text, &DriverLabel::Key::text)) return;
    link_.keys.push_back({std::move(text), std::move(key)});
  }

  /// Returns all the conditions on that side so far.
  ExprPtr guard(JoinCondition& condition, const ExprPtr& earlier, cxl::Statements& statements) {
    condition.test = compute_ahead(condition.test, earlier, statements);
    return earlier ? cxl::apply(Op::And, {earlier, condition.test}) : condition.test;
  }

  /// An expression that cannot fail, and equals `value` in the rows that pass `guard`.
  ExprPtr compute_ahead(ExprPtr value, const ExprPtr& guard, cxl::Statements& statements) const {
    if (!cxl::can_fail(*value)) return value;
    const Field& result =
        builder_.new_column(written(*value, builder_.plan().columns), value->type.or_null());
    if (guard) value = cxl::apply(Op::If, {guard, value, cxl::literal(Value())});
    statements.push_back(assignment(result, std::move(value)));
    return cxl::column(result);
  }

  const PlanBuilder& builder_;
  JoinLink& link_;
  Inputs joined_;
  bool indexes_all_;
  bool paired_ = false;
  ExprPtr driver_guard_;
  ExprPtr build_guard_;
};

/// The index takes two bounds, and narrows most with one from each direction.
void keep_two_bounds(std::span<JoinCondition> conditions) {
  std::vector<JoinCondition*> bounds;
  for (JoinCondition& condition : conditions) {
    if (condition.role == Role::Bound) bounds.push_back(&condition);
  }
  if (bounds.size() <= 2) return;
  const auto is_upper = [](const JoinCondition* bound) { return bound->op <= Op::LessOrEqual; };
  std::stable_partition(bounds.begin() + 1, bounds.end(), [&](const JoinCondition* bound) {
    return is_upper(bound) != is_upper(bounds.front());
  });
  for (JoinCondition* bound : std::span(bounds).subspan(2)) bound->role = Role::Residual;
}

/// A guarded key narrows some searches and not others. That must not decide whether a condition
/// before it fails, so after such a condition it is only tested.
void demote_guarded_keys(std::span<JoinCondition> conditions) {
  bool failed_before = false;
  for (JoinCondition& condition : conditions) {
    if (failed_before && condition.is_guarded_key()) condition.role = Role::Residual;
    const bool fails_by_pair = !condition.is_key() || is_boxed(condition.driver->type.kind);
    failed_before |= fails_by_pair && condition.tests_pairs() && cxl::can_fail(*condition.test);
  }
}

}  // namespace

std::vector<JoinLink> JoinBuilder::link_inputs(const ExprPtr& condition) const {
  if (!condition) {
    std::vector<JoinLink> crossed;
    for (std::size_t input = 0; input < columns_.size(); ++input) {
      if (input != request_.driver) crossed.push_back({.input = input});
    }
    return crossed;
  }
  const std::vector<Conjunct> conjuncts = split(condition, columns_, request_.driver);
  std::vector<JoinLink> links = choose_sequence(builder_, request_, columns_, conjuncts);
  const std::vector<std::vector<Conjunct>> placed = place(request_, conjuncts, links);
  Inputs joined = only(request_.driver);
  for (std::size_t i = 0; i < links.size(); ++i) {
    Classifier classifier(builder_, links[i], joined, as_of_.has_value());
    for (const Conjunct& conjunct : placed[i]) {
      classifier.add(conjunct);
      for (JoinLink& earlier : std::span(links).first(i)) {
        earlier.feeds_later |= (conjunct.inputs & only(earlier.input)) != 0;
      }
    }
    keep_two_bounds(links[i].conditions);
    demote_guarded_keys(links[i].conditions);
    joined |= only(links[i].input);
  }
  return links;
}

}  // namespace headrace
