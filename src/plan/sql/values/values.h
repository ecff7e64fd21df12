// From SQL's operators, casts and functions, with DuckDB's rules, to expressions that compute the
// same. They are as plain as the types allow, so that rewrites and fast kernels apply.
//
// All raise E200 for types that do not fit. A string literal takes the type of what it meets.
#pragma once

#include <span>
#include <string_view>

#include "cxl/expr.h"

namespace headrace::sql {

using cxl::ExprPtr;

// operators.cpp

inline ExprPtr integer(std::int64_t number) { return cxl::literal(Value(number)); }
inline ExprPtr text(std::string_view letters) { return cxl::literal(Value(letters)); }
inline ExprPtr truth(bool holds) { return cxl::literal(Value(holds)); }
/// Null unless the expression is a literal of that kind.
const Value* written(const ExprPtr& expr, Kind kind);

/// A literal, if it is a scalar whose operands are constants and it does not fail.
ExprPtr folded(ExprPtr expr);
/// CXL's own operator or function, folded.
ExprPtr operation(cxl::Op op, std::vector<ExprPtr> args, const Span& span = {});
ExprPtr function(std::string_view name, std::vector<ExprPtr> args, const Span& span = {});
/// Joins at least one operand by an `op` whose grouping does not matter, such as And.
ExprPtr chain(cxl::Op op, std::span<const ExprPtr> conditions);

/// A number as the nearest float.
ExprPtr as_float(const ExprPtr& number);
ExprPtr as_condition(const ExprPtr& value, const Span& span);
/// Gives all one kind. With `may_print`, that is text if they have no other in common.
void unify(std::span<ExprPtr> values, const Span& span, bool may_print = false);
/// Also gives them one scale, zone and so on. Returns their type.
Type make_alike(std::span<ExprPtr> values, const Span& span, bool may_print = false);

ExprPtr is_null(const ExprPtr& value);
ExprPtr negated(const ExprPtr& condition);
/// `sign` is `=`, `<>`, `<`, `<=`, `>` or `>=`.
ExprPtr compare(std::string_view sign, ExprPtr a, ExprPtr b, const Span& span);
ExprPtr is_not_distinct(ExprPtr a, ExprPtr b, const Span& span);
/// `sign` is `+`, `-`, `*`, `/`, `//` or `%`.
ExprPtr arithmetic(std::string_view sign, const ExprPtr& a, const ExprPtr& b, const Span& span);
/// Of two rows of one length, in which null is a value above all others.
ExprPtr compare_in_turn(std::string_view sign, std::span<const ExprPtr> a,
                        std::span<const ExprPtr> b, const Span& span);
/// Conditions and results in turn, and then the default.
ExprPtr choice(std::vector<ExprPtr> arms, const Span& span);

// conditions.cpp

/// True where `condition` is, for a place where null counts as false.
ExprPtr when_true(const ExprPtr& condition);
/// The operands of `and` in `when_true`. What all operands of an `or` have is taken out of it.
std::vector<ExprPtr> conjuncts_of(const ExprPtr& condition);
/// The operands of a chain of `or`.
std::vector<ExprPtr> disjuncts_of(const ExprPtr& condition);

// casts.cpp

struct TypeName {
  Name name;
  std::span<const int> sizes = {};
};
/// Unless `is_strict`, what cannot be converted becomes null.
ExprPtr cast(const ExprPtr& value, const TypeName& type, bool is_strict, const Span& span);
ExprPtr cast(const ExprPtr& value, Kind kind, const Span& span, bool is_strict = true);
/// As a cast to TIMESTAMPTZ: a text's offset counts, and a time without one is in UTC.
ExprPtr as_instant(const ExprPtr& value, const Span& span, bool is_strict = true);
ExprPtr as_json(const ExprPtr& value, const Span& span);
/// "BIGINT", "VARCHAR", for messages.
std::string_view type_word(Kind kind);

// intervals.cpp. An interval is a duration, or if it has months a struct of those and a duration.

struct Interval {
  ExprPtr months;  ///< Null for none.
  ExprPtr duration;
};
std::optional<Interval> parts_of_interval(const ExprPtr& value);
/// Of a text such as '1 day 2 hours'. Any but a literal must be a duration's text.
ExprPtr interval_of_text(const ExprPtr& value, bool is_strict, const Span& span);
ExprPtr interval_of(const ExprPtr& amount, std::string_view unit, const Span& span);
/// An interval as a duration, in which a month has 30 days. Anything else stays as it is.
ExprPtr without_months(const ExprPtr& value, const Span& span);
/// Null unless one operand is a date, a time or an interval.
ExprPtr time_arithmetic(std::string_view sign, ExprPtr a, ExprPtr b, const Span& span);
/// As CXL writes a span, such as "1mo2d". Raises unless the interval is a constant.
std::string span_text(const ExprPtr& interval, const Span& span);

// functions.cpp

struct FunctionCall {
  std::vector<ExprPtr> args;
  Span span;

  const ExprPtr& operator[](std::size_t place) const { return args[place]; }
  std::size_t size() const { return args.size(); }
  /// Raises unless that argument is a string literal.
  const std::string& word(std::size_t place) const;
};

struct ScalarFunction {
  static constexpr std::size_t kAny = ~std::size_t{0};

  /// All its names, with commas between them.
  std::string_view names;
  std::size_t fewest_arguments = 1;
  std::size_t most_arguments = 1;
  ExprPtr (*bind)(FunctionCall& x) = nullptr;
  /// Without `bind`: CXL's function that takes the same arguments.
  std::string_view same_as = {};
};

const ScalarFunction* find_scalar_function(std::string_view name);
std::vector<std::string> scalar_function_names();

// The parts of the table, a file each.
std::span<const ScalarFunction> general_functions();
std::span<const ScalarFunction> text_functions();
std::span<const ScalarFunction> time_functions();
std::span<const ScalarFunction> list_functions();

ExprPtr list_of_values(std::vector<ExprPtr> items, const Span& span);
/// Raises if it can be no list.
ExprPtr as_list(const ExprPtr& value, const Span& span);
/// `container[key]`, where a list counts from 1.
ExprPtr subscript(const ExprPtr& container, const ExprPtr& key, const Span& span);
/// The same characters as `substring` takes.
ExprPtr substring(FunctionCall& x);

}  // namespace headrace::sql
