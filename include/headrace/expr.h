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
  Expr is_finite() const { return call("is_finite"); }
  Expr is_infinite() const { return call("is_infinite"); }
  Expr is_in(List values) const { return call("is_in", std::move(values)); }
  Expr is_between(const Expr& low, const Expr& high) const { return *this >= low && *this <= high; }
  /// As `==`, but null equals null.
  Expr eq_missing(const Expr& other) const { return call("eq_missing", other); }
  Expr fill_null(const Expr& value) const { return call("fill_null", value); }
  Expr fill_nan(const Expr& value) const { return call("fill_nan", value); }
  /// Each of `from` becomes the value at its place in `to`, in this expression's type.
  Expr replace(List from, List to) const {
    return call("replace_values", std::move(from), std::move(to));
  }
  /// The same in the type of `to`. Any other value but null fails its row, or becomes `otherwise`.
  Expr replace_strict(List from, List to) const {
    return call("replace_strict", std::move(from), std::move(to));
  }
  Expr replace_strict(List from, List to, const Expr& otherwise) const {
    return call("replace_or", std::move(from), std::move(to), otherwise);
  }

  Expr floor_div(const Expr& other) const { return call("floor_div", other); }
  Expr pow(const Expr& exponent) const { return call("pow", exponent); }
  Expr abs() const { return call("abs"); }
  Expr floor() const { return call("floor"); }
  Expr ceil() const { return call("ceil"); }
  /// Half to even.
  Expr round(int places = 0) const { return call("round", places); }
  /// Half away from zero.
  Expr round_half_up(int places = 0) const { return call("round_half_up", places); }
  /// An int or a decimal as a decimal with at least so many places.
  Expr pad_scale(int places) const { return call("pad_scale", places); }
  Expr sign() const { return call("sign"); }
  Expr cbrt() const { return call("cbrt"); }
  Expr sqrt() const { return call("sqrt"); }
  Expr exp() const { return call("exp"); }
  Expr log() const { return call("log"); }
  Expr log(const Expr& base) const { return log() / base.log(); }
  Expr log10() const { return call("log10"); }
  Expr sin() const { return call("sin"); }
  Expr cos() const { return call("cos"); }
  Expr tan() const { return call("tan"); }
  Expr arcsin() const { return call("arcsin"); }
  Expr arccos() const { return call("arccos"); }
  Expr arctan() const { return call("arctan"); }
  /// The angle of the point whose y this is.
  Expr arctan2(const Expr& x) const { return call("arctan2", x); }
  /// A null bound is open.
  Expr clip(const Expr& low, const Expr& high) const { return call("clip", low, high); }

  // Strings. A pattern is a regular expression, in RE2's syntax with Unicode's classes.

  Expr to_uppercase() const { return call("to_uppercase"); }
  Expr to_lowercase() const { return call("to_lowercase"); }
  Expr to_titlecase() const { return call("to_titlecase"); }
  /// Without white space at either end.
  Expr strip_chars() const { return call("strip_chars", nullptr, true, true); }
  Expr len_chars() const { return call("len_chars"); }
  Expr len_bytes() const { return call("len_bytes"); }
  Expr starts_with(const Expr& part) const { return call("starts_with", part); }
  Expr ends_with(const Expr& part) const { return call("ends_with", part); }
  Expr contains(const Expr& pattern) const { return call("contains", pattern); }
  Expr contains_literal(const Expr& part) const { return call("contains_literal", part); }
  Expr extract(const Expr& pattern, int group = 1) const { return call("extract", pattern, group); }
  Expr extract_all(const Expr& pattern) const { return call("extract_all", pattern); }
  /// The bytes before the first match, or null.
  Expr find(const Expr& pattern, bool literal = false) const {
    return call("find", pattern, literal);
  }
  Expr count_matches(const Expr& pattern, bool literal = false) const {
    return call("count_matches", pattern, literal);
  }
  /// `$1` or `${name}` in a literal `value` stands for a group.
  Expr replace_all(std::string pattern, const Expr& value) const {
    return call("replace", std::move(pattern), value, false, true);
  }
  /// A negative offset counts from the end. A null length takes the rest.
  Expr slice(int offset, const Expr& length = nullptr) const {
    return call("slice", offset, length);
  }
  /// A negative count is that of the characters to leave out.
  Expr str_head(const Expr& count) const { return call("str.head", count); }
  Expr str_tail(const Expr& count) const { return call("str.tail", count); }
  /// `encoding` is `hex` or `base64`.
  Expr encode(std::string encoding) const { return call("encode", std::move(encoding)); }
  Expr decode(std::string encoding, bool strict = true) const {
    return call("decode", std::move(encoding), strict);
  }
  /// The text at a path such as `$.a[0]`. Null if there is none, or if this is not JSON.
  Expr json_path_match(const Expr& path) const { return call("json_path_match", path); }
  Expr split(const Expr& separator) const { return call("split", separator); }
  Expr to_date(const Expr& format = nullptr, bool strict = true) const {
    return call("to_date", format, strict);
  }
  Expr to_datetime(const Expr& format = nullptr, bool strict = true) const {
    return call("to_datetime", format, strict);
  }

  // Hashes of a string or a binary. All but `xxhash64` give hex.

  Expr sha256() const { return call("sha256"); }
  Expr sha1() const { return call("sha1"); }
  Expr md5() const { return call("md5"); }
  Expr hmac_sha256(const Expr& key) const { return call("hmac_sha256", key); }
  Expr xxhash64(const Expr& seed = 0) const { return call("xxhash64", seed); }

  // Lists. A negative index or offset counts from the end.

  Expr list_len() const { return call("list.len"); }
  /// An index outside the list fails its row, or gives null.
  Expr list_get(const Expr& index, bool null_on_oob = false) const {
    return call("list.get", index, null_on_oob);
  }
  Expr list_first() const { return list_get(0, true); }
  Expr list_last() const { return list_get(-1, true); }
  Expr list_contains(const Expr& item) const { return call("list.contains", item); }
  Expr list_join(const Expr& separator, bool ignore_nulls = true) const {
    return call("list.join", separator, ignore_nulls);
  }
  Expr list_sum() const { return call("list.sum"); }
  Expr list_mean() const { return call("list.mean"); }
  Expr list_min() const { return call("list.min"); }
  Expr list_max() const { return call("list.max"); }
  Expr list_reverse() const { return call("list.reverse"); }
  Expr list_unique() const { return call("list.unique"); }
  Expr list_drop_nulls() const { return call("list.drop_nulls"); }
  Expr list_sort(bool descending = false, bool nulls_last = false) const {
    return call("list.sort", descending, nulls_last);
  }
  /// A null length takes the rest.
  Expr list_slice(const Expr& offset, const Expr& length = nullptr) const {
    return call("list.slice", offset, length);
  }
  Expr list_head(const Expr& count) const { return list_slice(0, count); }
  Expr list_tail(const Expr& count) const { return list_slice(-count, count); }
  /// `other` may be a single value.
  Expr list_concat(const Expr& other) const { return call("list.concat", other); }

  // Structs.

  Expr field(const std::string& name) const { return call("struct.field", name).alias(name); }
  Expr json_encode() const { return call("struct.json_encode"); }

  // Dates and times.

  Expr year() const { return call("year"); }
  Expr iso_year() const { return call("iso_year"); }
  Expr month() const { return call("month"); }
  Expr day() const { return call("day"); }
  /// From 1 for Monday.
  Expr weekday() const { return call("weekday"); }
  Expr hour() const { return call("hour"); }
  Expr minute() const { return call("minute"); }
  Expr second() const { return call("second"); }
  Expr millisecond() const { return call("millisecond"); }
  Expr microsecond() const { return call("microsecond"); }
  Expr nanosecond() const { return call("nanosecond"); }
  Expr month_start() const { return call("month_start"); }
  Expr month_end() const { return call("month_end"); }
  /// Since 1970, in `d`, `s`, `ms`, `us` or `ns`.
  Expr epoch(std::string unit = "us") const { return call("epoch", std::move(unit)); }
  /// The same instant in an IANA zone. A time without a zone is taken to be in UTC.
  Expr convert_time_zone(std::string zone) const {
    return call("convert_time_zone", std::move(zone));
  }
  /// Of a duration.
  Expr total_seconds() const { return call("total_seconds"); }
  Expr total_days() const { return call("total_days"); }
  Expr total_hours() const { return call("total_hours"); }
  Expr total_minutes() const { return call("total_minutes"); }
  Expr total_milliseconds() const { return call("total_milliseconds"); }
  Expr total_microseconds() const { return call("total_microseconds"); }
  Expr total_nanoseconds() const { return call("total_nanoseconds"); }
  /// `every` is such as `15m`, `2w` or `3mo`.
  Expr truncate(std::string every) const { return call("truncate", std::move(every)); }
  /// `by` is such as `3d` or `-1y6mo`.
  Expr offset_by(std::string by) const { return call("offset_by", std::move(by)); }
  Expr strftime(const Expr& format) const { return call("strftime", format); }

  // Totals: of a group in `agg`, and elsewhere of all rows, or of those that `over` names.

  Expr sum() const { return call("sum"); }
  Expr mean() const { return call("mean"); }
  Expr median() const { return call("median"); }
  /// `interpolation` is `nearest`, `lower`, `higher`, `midpoint`, `linear` or `equiprobable`.
  Expr quantile(double fraction, std::string interpolation = "nearest") const {
    return call("quantile", fraction, std::move(interpolation));
  }
  /// `ddof` is 1 for a sample, and 0 for a population.
  Expr stddev(int ddof = 1) const { return call("std", ddof); }
  Expr var(int ddof = 1) const { return call("var", ddof); }
  Expr cov(const Expr& other, int ddof = 1) const { return call("cov", other, ddof); }
  Expr corr(const Expr& other) const { return call("corr", other); }
  /// The value in the first row that has the least, or the greatest, of `by`.
  Expr min_by(const Expr& by) const { return call("min_by", by); }
  Expr max_by(const Expr& by) const { return call("max_by", by); }
  /// The commonest value. Among several, the one that appears first.
  Expr mode() const { return call("first_mode"); }
  /// The strings that are not null, with `delimiter` between them.
  Expr str_join(std::string delimiter = "") const { return call("str_join", std::move(delimiter)); }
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

  // Values from the rows around each row, among all or those that `over` names.

  /// With `reverse`, each runs from the last row.
  Expr cum_sum(bool reverse = false) const { return call("cum_sum", reverse); }
  Expr cum_min(bool reverse = false) const { return call("cum_min", reverse); }
  Expr cum_max(bool reverse = false) const { return call("cum_max", reverse); }
  Expr cum_count(bool reverse = false) const { return call("cum_count", reverse); }
  /// The value so many rows before, or `fill` where there is no such row.
  Expr shift(int rows = 1, const Expr& fill = nullptr) const { return call("shift", rows, fill); }
  /// The last, or the next, value that is not null, at most `limit` rows away.
  Expr forward_fill(const Expr& limit = nullptr) const { return call("forward_fill", limit); }
  Expr backward_fill(const Expr& limit = nullptr) const { return call("backward_fill", limit); }
  /// Of a column. `method` is `average`, `min`, `max`, `dense` or `ordinal`.
  Expr rank(std::string method = "average", bool descending = false) const {
    return call("rank", descending, std::move(method));
  }
  Expr percent_rank(bool descending = false) const { return call("percent_rank", descending); }
  Expr ntile(int tiles, bool descending = false) const { return call("ntile", descending, tiles); }
  /// `total` is `sum`, `mean`, `min`, `max`, `median`, `std` or `var`, and `frame` has the keys of
  /// the dialect's. A range is one of the column `by`. Fewer than `min_samples` values give null.
  Expr rolling(std::string total, Map frame, int min_samples = 1, const Expr& by = nullptr) const {
    return call("rolling", std::move(total), min_samples, std::move(frame), by, 1, nullptr);
  }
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

inline Expr make_date(const Expr& year, const Expr& month, const Expr& day) {
  return Expr("make_date", {year, month, day}).alias("date");
}
/// The elapsed time of `count` times a span such as `1d` or `15m`.
inline Expr duration(const Expr& count, std::string span) {
  return Expr("duration", {count, std::move(span)}).alias("duration");
}
/// `unit` is as for `epoch`.
inline Expr from_epoch(const Expr& count, std::string unit = "s") {
  return {"from_epoch", {count, std::move(unit)}};
}

// Each gives a list for each row. `closed` is `both`, `left`, `right` or `none`.

/// Without `end`.
inline Expr int_ranges(const Expr& start, const Expr& end, const Expr& step = 1) {
  return {"int_ranges", {start, end, step}};
}
inline Expr date_ranges(const Expr& start, const Expr& end, std::string interval = "1d",
                        std::string closed = "both") {
  return {"date_ranges", {start, end, std::move(interval), std::move(closed)}};
}
inline Expr datetime_ranges(const Expr& start, const Expr& end, std::string interval = "1d",
                            std::string closed = "both") {
  return {"datetime_ranges", {start, end, std::move(interval), std::move(closed)}};
}

// Each takes several values of one row.

/// The elements of those that are lists, and the others themselves.
template <std::convertible_to<Expr>... More>
Expr concat_list(const Expr& first, const More&... more) {
  Expr list("as_list", {first});
  ((list = list.list_concat(more)), ...);
  return list;
}
/// Each field has the name that its column would have.
template <std::convertible_to<Expr>... More>
Expr make_struct(const Expr& first, const More&... more) {
  Expr fields("struct", {first, Expr("name_of", {first})});
  ((fields = Expr("struct_with", {fields, more, Expr("name_of", {more})})), ...);
  return fields;
}
/// These three skip nulls, and take no lists.
template <std::convertible_to<Expr>... More>
Expr min_horizontal(const Expr& first, const More&... more) {
  return concat_list(first, more...).list_min();
}
template <std::convertible_to<Expr>... More>
Expr max_horizontal(const Expr& first, const More&... more) {
  return concat_list(first, more...).list_max();
}
template <std::convertible_to<Expr>... More>
Expr sum_horizontal(const Expr& first, const More&... more) {
  return (Expr("null_as_zero", {first}) + ... + Expr("null_as_zero", {more}));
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
