// Expressions over columns, with Polars' rules: `/` is true division, comparisons pass null on, and
// NaN equals itself and is above all numbers. They are checked when a frame is given them.
#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "headrace/export.h"
#include "headrace/value.h"

namespace headrace::api {

struct ExprNode;

class HEADRACE_API Expr {
 public:
  /// A literal. A string is a value here, never a name or CXL.
  template <class T>
    requires(!std::same_as<T, Expr> && std::convertible_to<T, Value>)
  Expr(T value)
      : Expr("lit", {}, Value(std::move(value))) {}  // NOLINT(google-explicit-constructor)

  /// What the other members are made of: a function by its name, with the receiver first.
  Expr(std::string function, std::vector<Expr> arguments, Value detail = {});

  Expr alias(std::string name) const { return {"alias", {*this}, std::move(name)}; }
  /// `type` is a word of the dialect, or one with a size: `int8` to `uint64`, `decimal(10, 2)` or
  /// `date_time(ms)`. Unless `strict`, what cannot be converted becomes null.
  Expr cast(std::string type, bool strict = true) const {
    return call("cast", std::move(type), strict);
  }

  Expr is_null() const { return call("is_null"); }
  Expr is_not_null() const { return call("is_not_null"); }
  Expr is_nan() const { return call("is_nan"); }
  Expr is_in(List values) const { return call("is_in", std::move(values)); }
  Expr is_between(const Expr& low, const Expr& high) const { return *this >= low && *this <= high; }
  /// As `==`, but null equals null.
  Expr eq_missing(const Expr& other) const { return call("eq_missing", other); }
  Expr fill_null(const Expr& value) const { return call("fill_null", value); }
  Expr fill_nan(const Expr& value) const { return call("fill_nan", value); }

  Expr floor_div(const Expr& other) const { return call("floor_div", other); }
  Expr pow(const Expr& exponent) const { return call("pow", exponent); }
  Expr abs() const { return call("abs"); }
  Expr floor() const { return call("floor"); }
  Expr ceil() const { return call("ceil"); }
  /// Half to even.
  Expr round(int places = 0) const { return call("round", places); }
  Expr sqrt() const { return call("sqrt"); }
  Expr exp() const { return call("exp"); }
  Expr log() const { return call("log"); }
  /// A null bound is open.
  Expr clip(const Expr& low, const Expr& high) const { return call("clip", low, high); }

  // Strings. A pattern is a regular expression, in RE2's syntax with Unicode's classes.

  Expr to_uppercase() const { return call("to_uppercase"); }
  Expr to_lowercase() const { return call("to_lowercase"); }
  /// Without white space at either end.
  Expr strip_chars() const { return call("strip_chars", nullptr, true, true); }
  Expr len_chars() const { return call("len_chars"); }
  Expr starts_with(const Expr& part) const { return call("starts_with", part); }
  Expr ends_with(const Expr& part) const { return call("ends_with", part); }
  Expr contains(const Expr& pattern) const { return call("contains", pattern); }
  Expr contains_literal(const Expr& part) const { return call("contains_literal", part); }
  Expr extract(const Expr& pattern, int group = 1) const { return call("extract", pattern, group); }
  /// `$1` or `${name}` in a literal `value` stands for a group.
  Expr replace_all(std::string pattern, const Expr& value) const {
    return call("replace", std::move(pattern), value, false, true);
  }
  /// A negative offset counts from the end. A null length takes the rest.
  Expr slice(int offset, const Expr& length = nullptr) const {
    return call("slice", offset, length);
  }
  Expr split(const Expr& separator) const { return call("split", separator); }
  Expr to_date(const Expr& format = nullptr, bool strict = true) const {
    return call("to_date", format, strict);
  }
  Expr to_datetime(const Expr& format = nullptr, bool strict = true) const {
    return call("to_datetime", format, strict);
  }

  // Dates and times.

  Expr year() const { return call("year"); }
  Expr month() const { return call("month"); }
  Expr day() const { return call("day"); }
  /// From 1 for Monday.
  Expr weekday() const { return call("weekday"); }
  Expr hour() const { return call("hour"); }
  Expr minute() const { return call("minute"); }
  Expr second() const { return call("second"); }
  /// The same instant in an IANA zone. A time without a zone is taken to be in UTC.
  Expr convert_time_zone(std::string zone) const {
    return call("convert_time_zone", std::move(zone));
  }
  /// Of a duration.
  Expr total_seconds() const { return call("total_seconds"); }
  /// `every` is `1y`, `1q`, `1mo`, `1w`, `1d`, `1h`, `1m` or `1s`.
  Expr truncate(std::string every) const { return call("truncate", std::move(every)); }
  /// `by` is such as `3d` or `-1y6mo`.
  Expr offset_by(std::string by) const { return call("offset_by", std::move(by)); }
  Expr strftime(const Expr& format) const { return call("strftime", format); }

  // Totals: of a group in `agg`, and elsewhere of all rows, or of those that `over` names.

  Expr sum() const { return call("sum"); }
  Expr mean() const { return call("mean"); }
  Expr median() const { return call("median"); }
  Expr stddev() const { return call("std"); }
  Expr min() const { return call("min"); }
  Expr max() const { return call("max"); }
  Expr first() const { return call("first"); }
  Expr last() const { return call("last"); }
  /// Of the values that are not null.
  Expr count() const { return call("count"); }
  Expr n_unique() const { return call("n_unique"); }
  Expr any() const { return call("any"); }
  Expr all() const { return call("all"); }
  /// Directly before a total: leaves out the rows for which `condition` is not true.
  Expr filter(const Expr& condition) const { return call("filter", condition); }

  /// In a `select` of this alone: each value once, in the sequence in which they first appear.
  Expr unique() const { return call("unique"); }
  Expr cum_sum() const { return call("cum_sum"); }
  /// The value so many rows before.
  Expr shift(int rows = 1) const { return call("shift", rows); }
  /// `order_by` is as a `sort_order` of the dialect, but nulls go where Polars puts them unless a
  /// key says otherwise: first, or last if it descends and is one of several.
  Expr over(List keys, List order_by = {}) const {
    return {"over", {*this}, List{std::move(keys), std::move(order_by)}};
  }

  friend Expr operator+(const Expr& a, const Expr& b) { return a.call("add", b); }
  friend Expr operator-(const Expr& a, const Expr& b) { return a.call("subtract", b); }
  friend Expr operator*(const Expr& a, const Expr& b) { return a.call("multiply", b); }
  friend Expr operator/(const Expr& a, const Expr& b) { return a.call("divide", b); }
  /// It has the sign of `b`.
  friend Expr operator%(const Expr& a, const Expr& b) { return a.call("modulo", b); }
  friend Expr operator-(const Expr& a) { return a.call("negate"); }
  friend Expr operator==(const Expr& a, const Expr& b) { return a.call("eq", b); }
  friend Expr operator!=(const Expr& a, const Expr& b) { return a.call("ne", b); }
  friend Expr operator<(const Expr& a, const Expr& b) { return a.call("lt", b); }
  friend Expr operator<=(const Expr& a, const Expr& b) { return a.call("le", b); }
  friend Expr operator>(const Expr& a, const Expr& b) { return a.call("gt", b); }
  friend Expr operator>=(const Expr& a, const Expr& b) { return a.call("ge", b); }
  friend Expr operator&&(const Expr& a, const Expr& b) { return a.call("and", b); }
  friend Expr operator||(const Expr& a, const Expr& b) { return a.call("or", b); }
  friend Expr operator!(const Expr& a) { return a.call("not"); }

  const ExprNode& node() const { return *node_; }

 private:
  template <class... Arguments>
  Expr call(const char* function, Arguments... arguments) const {
    return {function, {*this, Expr(std::move(arguments))...}};
  }

  std::shared_ptr<const ExprNode> node_;
};

inline Expr col(std::string name) { return {"col", {}, std::move(name)}; }
inline Expr lit(Value value) { return {"lit", {}, std::move(value)}; }
/// An expression in CXL, with CXL's rules.
inline Expr code(std::string text) { return {"cxl", {}, std::move(text)}; }
/// The number of rows.
inline Expr len() { return {"len", {}}; }
/// Stands for each column but those named, in turn.
inline Expr all_columns(List except = {}) { return {"exclude", {}, std::move(except)}; }
/// `then` where the condition is true, and `otherwise` where it is false or null.
inline Expr when(const Expr& condition, const Expr& then, const Expr& otherwise = nullptr) {
  return {"when", {condition, then, otherwise}};
}

/// What a describing call takes: an expression, a column's name, or a name and its CXL.
// NOLINTBEGIN(google-explicit-constructor): each is written as itself.
struct Term {
  Term(Expr expression) : expr(std::move(expression)) {}
  Term(std::string text) : expr("text", {}, std::move(text)) {}
  Term(const char* text) : Term(std::string(text)) {}
  Term(std::string name, const Term& value) : expr(value.expr.alias(std::move(name))) {}

  Expr expr;
};
// NOLINTEND(google-explicit-constructor)

}  // namespace headrace::api
