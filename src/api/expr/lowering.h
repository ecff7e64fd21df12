// From expressions with Polars' rules to CXL that computes the same.
//
// The CXL is as plain as the types allow, so that it reads well in a plan and rewrites apply:
// `col("a") == 1` is `a == 1` wherever that gives the same rows.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/describe.h"
#include "api/expr/node.h"
#include "cxl/check.h"
#include "cxl/operators.h"

namespace headrace::api {

using cxl::Precedence;

/// A checked piece of CXL.
struct Cxl {
  std::string text;
  Precedence precedence = Precedence::Suffix;
  Type type;
  /// It is known to be neither NaN nor infinite.
  bool is_finite = false;
  bool is_column = false;
  std::optional<Value> literal;

  /// In parentheses if it binds less tightly than `loosest`.
  std::string within(Precedence loosest) const;
  bool is(Kind kind) const { return type.kind == kind; }
  bool may_be_null() const { return type.nullable || is(Kind::Null) || is(Kind::Any); }
  bool may_be_nan() const { return is(Kind::Float) && !is_finite; }
  /// Null unless it is a literal T.
  template <class T>
  const T* written() const {
    return literal ? literal->get<T>() : nullptr;
  }
  bool is_null_literal() const { return literal && literal->is_null(); }
};

using Arguments = std::span<const Cxl>;

/// For the expressions of one node.
class Lowering {
 public:
  Lowering(const Description& call, const Outflow& input);

  /// Totals are then those of an Aggregate's groups. Otherwise they are window functions.
  void group_by(std::span<const std::string> keys);
  /// Columns are then read as `qualifier.name`.
  void qualify(const std::string& qualifier);

  /// The text alone. CXL at the top is only parsed, as it may read what the node emits before it.
  std::string text_of(const Expr& expr);
  /// For a place where null counts as false.
  Cxl condition(const Expr& expr);
  Cxl lower(const Expr& expr);
  /// Raises if the input has none of that name.
  Cxl column(const std::string& name) const;

  /// The `analytic_window` that the expressions so far need, or null.
  const Value& window() const { return window_; }

  // For the rules.

  Cxl checked(std::string text, Precedence precedence = Precedence::Suffix);
  Cxl literal(const Value& value);
  Cxl method(const Cxl& receiver, std::string_view name, const std::vector<Cxl>& arguments = {});
  Cxl infix(const Cxl& a, cxl::Op op, const Cxl& b);
  Cxl negation(const Cxl& condition);
  Cxl choice(const Cxl& condition, const Cxl& then, const Cxl& otherwise);

  bool is_grouped() const { return keys_.has_value(); }
  /// Whether a total may be over no rows.
  bool may_be_empty() const { return keys_ && keys_->empty(); }
  /// A call of an aggregate function, or of the window function if there are no groups. Raises if
  /// the name for this place is empty. `shown` is what the author called it.
  Cxl total(std::string_view shown, std::string_view of_group, std::string_view of_window,
            std::string_view argument, std::string_view field = {});

 private:
  Cxl apply(const ExprNode& node);
  Cxl embedded(const std::string& text);
  /// Without the blanks and comments around it.
  std::string embedded_text(const std::string& text) const;
  Cxl over(const ExprNode& node);
  List with_null_orders(const List& order_by) const;
  Span span_of(std::string text) const { return Span::embedded(std::move(text), place_); }

  Span place_;
  Plan plan_;  // For its columns.
  cxl::Scope scope_;
  std::string prefix_;
  std::optional<std::vector<Field>> keys_;
  /// Whether the expression in hand holds a total.
  bool has_total_ = false;
  bool is_inside_over_ = false;
  Value current_window_;
  Value window_;
};

/// In backticks if need be.
std::string cxl_name(std::string_view name);

/// Whether it has one value for all the rows that it is over, or depends on single rows.
enum class Level : std::uint8_t { Constant, Total, Row };
Level level_of(const Expr& expr, const Span& place);

/// How one function is lowered.
struct Rule {
  std::string_view name;
  std::size_t arguments;
  Cxl (*lower)(Lowering&, Arguments);
  /// The kinds that its first argument may have, as bits, or 0 for all.
  unsigned receivers = 0;
};

constexpr unsigned bit(Kind kind) { return 1U << static_cast<unsigned>(kind); }
inline constexpr unsigned kNumbers = bit(Kind::Int) | bit(Kind::Float) | bit(Kind::Decimal);

std::span<const Rule> operator_rules();
std::span<const Rule> text_rules();
std::span<const Rule> time_rules();
std::span<const Rule> total_rules();

/// The value, the name of a type, and whether a misfit fails its row.
Cxl cast(Lowering& to, Arguments x);
/// `!=`, which passes null on.
Cxl inequality(Lowering& to, Arguments operands);
/// `==` or `!=`, where null counts as false.
Cxl equality_condition(Lowering& to, bool equal, Arguments operands);
/// A total of the rows that pass a condition takes this in place of its argument.
bool skips_nulls(std::string_view total);

inline Cxl as_number(Lowering& to, const Cxl& value) {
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
Cxl same(Lowering& to, Arguments x) {
  return to.method(x[0], kName.text, {x.begin() + 1, x.end()});
}

/// A setting of a function, which must be a literal T.
template <class T>
const T& setting(const Cxl& argument) {
  if (const T* value = argument.written<T>()) return *value;
  Diagnostic::error("E200", formatted("`{}` must be a plain {}", printable(argument.text),
                                      std::is_same_v<T, std::string> ? "string"
                                      : std::is_same_v<T, bool>      ? "bool"
                                                                     : "int"))
      .raise();
}

}  // namespace headrace::api
