// From expressions with Polars' rules to trees of CXL that compute the same.
//
// The trees are as plain as the types allow, so that rewrites and fast kernels apply:
// `col("a") == 1` is `a == 1` wherever that gives the same rows.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/describe.h"
#include "api/expr/node.h"
#include "cxl/checker/checker.h"
#include "cxl/types.h"

namespace headrace::api {

/// A lowered expression, and what the rules need to know of it.
struct Lowered {
  Tree tree;
  Type type;
  /// It is known to be neither NaN nor infinite.
  bool is_finite = false;
  bool is_column = false;
  std::optional<Value> literal;

  /// For messages.
  std::string shown() const;
  bool is(Kind kind) const { return type.kind == kind; }
  /// A `uint64` is held as one, but is computed with as an int.
  bool is_decimal() const { return is(Kind::Decimal) && !cxl::is_uint64(type); }
  bool may_be_null() const { return cxl::may_be_null(type); }
  bool may_be_nan() const { return is(Kind::Float) && !is_finite; }
  /// Null unless it is a literal T.
  template <class T>
  const T* written() const {
    return literal ? literal->get<T>() : nullptr;
  }
  bool is_null_literal() const { return literal && literal->is_null(); }
};

using Arguments = std::span<const Lowered>;

/// Lowers the expressions of one node. Each operator is checked once, as it is made.
class Lowering {
 public:
  /// With `keys`, totals are those of an Aggregate's groups. Otherwise they are window functions.
  Lowering(const Description& call, const NodeOutput& input,
           const std::vector<std::string>* keys = nullptr);

  /// Columns are then read as `qualifier.name`.
  void qualify(const std::string& qualifier);

  /// CXL text at the top is only parsed, as it may read what the node emits before it.
  Tree tree_of(const Expr& expr);
  /// For a place where null counts as false.
  Lowered condition(const Expr& expr);
  Lowered lower(const Expr& expr);
  /// Raises if the input has none of that name.
  Lowered column(const std::string& name) const;

  /// The windows that the expressions so far need.
  std::vector<TransformSpec::Window> windows() const;

  // For the rules.

  Lowered literal(const Value& value) const;
  Lowered method(const Lowered& receiver, std::string_view name,
                 const std::vector<Lowered>& arguments = {});
  Lowered prefix(cxl::Op op, const Lowered& operand);
  Lowered infix(const Lowered& a, cxl::Op op, const Lowered& b);
  Lowered choice(const Lowered& condition, const Lowered& then, const Lowered& otherwise);

  bool is_grouped() const { return keys_ != nullptr; }
  /// Whether a total may be over no rows.
  bool may_be_empty() const { return filter_ || (is_grouped() && keys_->empty()); }
  /// A call of the aggregate function, on the group or else over the window, of the rows that pass
  /// `filter`.
  Lowered total(std::string_view name, const std::vector<Lowered>& arguments,
                const Lowered* filter = nullptr);

  /// How a function's window differs from that of the enclosing `over`, in the dialect's keys.
  struct Change {
    Map frame;
    List sort_by;
    /// The order of `over` follows `sort_by`.
    bool breaks_ties;
  };
  /// A call of a function that needs a window. `shown` is what the author called it.
  Lowered windowed(std::string_view shown, std::string_view name,
                   const std::vector<Lowered>& arguments, const Change& change = {});

 private:
  Lowered checked(Tree tree);
  Tree parsed(const std::string& text) const;
  void check_not_mixed(const Tree& tree);
  Lowered over(const ExprNode& node);
  Lowered filtered_total(const ExprNode& node);
  Tree window_call(std::string_view name, const std::vector<Lowered>& arguments,
                   const Change& change);
  List with_null_orders(const List& order_by) const;

  const Description& call_;
  const NodeOutput& input_;
  const std::vector<std::string>* keys_;
  ColumnCatalog columns_;
  cxl::Scope scope_;
  // The checker collects these, but only the binder's are used.
  std::vector<cxl::AggregateCall> aggregates_;
  std::vector<cxl::WindowCall> windows_;
  cxl::Checker checker_;
  bool is_inside_over_ = false;
  /// In the dialect's keys: the window of the enclosing `over`, and those that calls have used.
  Map current_window_ = {{"group_by", List{}}};
  Map used_windows_;
  /// Of the total that is being lowered.
  std::optional<Lowered> filter_;
};

/// Raises if there is none.
const Field& field_named(const std::string& name, const Schema& schema);
Tree operation(const Description& call, cxl::Op op, std::vector<Tree> operands);
/// `qualifier.column`
Tree qualified(const Description& call, const std::string& qualifier, const std::string& column);

/// Whether it names a total or a window function.
bool spans_rows(std::string_view function);

/// Whether it has one value for all the rows that it is over, or depends on single rows.
enum class Level : std::uint8_t { Constant, Total, Row };
Level level_of(const Expr& expr, const Span& place);

/// How one function is lowered.
struct Rule {
  std::string_view name;
  std::size_t arguments;
  Lowered (*lower)(Lowering&, Arguments);
  /// The kinds that its first argument may have, as bits, or 0 for all.
  unsigned receivers = 0;
};

constexpr unsigned bit(Kind kind) { return 1U << static_cast<unsigned>(kind); }
inline constexpr unsigned kNumbers = bit(Kind::Int) | bit(Kind::Float) | bit(Kind::Decimal);

std::span<const Rule> operator_rules();
std::span<const Rule> text_rules();
std::span<const Rule> time_rules();
std::span<const Rule> nested_rules();
std::span<const Rule> total_rules();
std::span<const Rule> window_rules();

/// Its arguments are the value, the name of a type, and whether a misfit fails its row.
Lowered cast(Lowering& to, Arguments x);
/// `!=`, which passes null on.
Lowered inequality(Lowering& to, Arguments operands);
/// `==` or `!=`, where null counts as false.
Lowered equality_condition(Lowering& to, bool equal, Arguments operands);

/// `result`, but null where `value` is.
Lowered unless_null(Lowering& to, const Lowered& value, const Lowered& result);

// What totals and rolling totals share.
Lowered nan_as_null(Lowering& to, const Lowered& number);
/// CXL's name for a spread with that `ddof`.
std::string spread_name(std::string_view of_sample, const Lowered& ddof);
Lowered quantile_method(Lowering& to, const Lowered& interpolation);
/// In Polars a quantile of ints is a float, even where it is one of them.
Lowered as_quantile(Lowering& to, const Lowered& value);

inline Lowered as_number(Lowering& to, const Lowered& value) {
  return value.is(Kind::Bool) ? to.method(value, "to_int") : value;
}

template <std::size_t kSize>
struct MethodName {
  // NOLINTNEXTLINE(google-explicit-constructor): it is written as a string.
  constexpr MethodName(const char (&name)[kSize]) { std::ranges::copy(name, text); }
  char text[kSize]{};
};

/// For a function that CXL has under that name.
template <MethodName kName>
Lowered same(Lowering& to, Arguments x) {
  return to.method(x[0], kName.text, {x.begin() + 1, x.end()});
}

/// A setting of a function, which must be a literal T.
template <class T>
const T& setting(const Lowered& argument) {
  if (const T* value = argument.written<T>()) return *value;
  Diagnostic::error("E200", formatted("`{}` must be a plain {}", argument.shown(),
                                      std::is_same_v<T, std::string> ? "string"
                                      : std::is_same_v<T, bool>      ? "bool"
                                                                     : "int"))
      .raise();
}

Lowered list_holding(Lowering& to, const Lowered& element);

}  // namespace headrace::api
