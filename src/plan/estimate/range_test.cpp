#include "plan/estimate/range_test.h"

#include <algorithm>
#include <cmath>

#include "cxl/function.h"
#include "cxl/operators.h"

namespace headrace {
namespace {

using cxl::Expr;
using cxl::Op;

bool some_value_may_be(Op op, const Value& constant, const ColumnRange& range) {
  if (!range.may_have_values) return false;
  if (constant.is_null()) return op != Op::Equal;
  if (range.least.kind() != constant.kind()) return true;
  const std::weak_ordering least = compare(range.least, constant);
  const std::weak_ordering most = compare(range.most, constant);
  switch (op) {
    case Op::Less: return std::is_lt(least);
    case Op::LessOrEqual: return std::is_lteq(least);
    case Op::Greater: return std::is_gt(most);
    case Op::GreaterOrEqual: return std::is_gteq(most);
    case Op::Equal: return std::is_lteq(least) && std::is_gteq(most);
    default: return std::is_neq(least) || std::is_neq(most);
  }
}

bool some_value_may_equal(const Value& constant, Kind kind, const ColumnRange& range) {
  return some_value_may_be(Op::Equal, constant, range) &&
         (!range.may_hold || constant.kind() != kind || range.may_hold(constant));
}

class RangeTest {
 public:
  RangeTest(std::span<const Field> fields, const ColumnRanges& ranges)
      : fields_(fields), ranges_(ranges) {}

  /// Whether some row may make the condition true, or if `truth` is false, anything but true.
  bool may_be(bool truth, const Expr& condition) const {
    const auto part_may_be = [&](const cxl::ExprPtr& part) { return may_be(truth, *part); };
    if (condition.op == Op::Not) {
      // A null condition may be no truer for being negated.
      return (!truth && condition.args[0]->type.nullable) || may_be(!truth, *condition.args[0]);
    }
    if (condition.op == Op::And || condition.op == Op::Or) {
      return (condition.op == Op::And) == truth ? std::ranges::all_of(condition.args, part_may_be)
                                                : std::ranges::any_of(condition.args, part_may_be);
    }
    if (condition.op == Op::Column) return may_compare(truth, condition, Op::Equal, Value(true));
    if (condition.op == Op::Call) return may_call(truth, condition);
    if (!cxl::is_comparison(condition.op)) return true;
    const Expr& left = *condition.args[0];
    const Expr& right = *condition.args[1];
    if (right.op == Op::Literal) return may_compare(truth, left, condition.op, right.literal);
    return left.op != Op::Literal ||
           may_compare(truth, right, mirrored(condition.op), left.literal);
  }

 private:
  /// Nothing is known of what is not one of the file's columns.
  ColumnRange range_of(const Expr& column) const {
    const auto field = std::ranges::find(fields_, column.column, &Field::id);
    if (column.op != Op::Column || field == fields_.end()) return {};
    return ranges_(field - fields_.begin());
  }

  bool may_call(bool truth, const Expr& call) const {
    const std::string_view name = call.function->name;
    if (name == "is_null") return may_compare(truth, *call.args[0], Op::Equal, Value());
    if (name != "is_in" || !truth || call.args[1]->literal.kind() != Kind::Array) return true;
    const Value::Array& items = call.args[1]->literal.array();
    ColumnRange range = range_of(*call.args[0]);
    // Each look-up may pass over a whole dictionary.
    constexpr std::size_t kMostLookups = 16;
    if (items.size() > kMostLookups) range.may_hold = nullptr;
    return std::ranges::any_of(items, [&](const Value& item) {
      // Here NaN equals NaN, and a time may be read on another's clocks.
      if (item.kind() == Kind::DateTime) return true;
      if (item.kind() == Kind::Float && std::isnan(item.as<double>())) return true;
      return some_value_may_equal(item, call.args[0]->type.kind, range);
    });
  }

  bool may_compare(bool truth, const Expr& column, Op op, const Value& constant) const {
    const ColumnRange range = range_of(column);

    // Null equals only null, and has no order.
    const bool null_passes = cxl::is_equality(op) && (op == Op::Equal) == constant.is_null();
    if (range.may_have_nulls && null_passes == truth) return true;
    // Statistics leave out NaN, which passes only `!=`.
    const bool may_have_nan = column.type.kind == Kind::Float && range.may_have_values;
    if (may_have_nan && (op == Op::NotEqual) == truth) return true;
    if (!truth) op = cxl::opposite(op);
    return op == Op::Equal ? some_value_may_equal(constant, column.type.kind, range)
                           : some_value_may_be(op, constant, range);
  }

  std::span<const Field> fields_;
  const ColumnRanges& ranges_;
};

}  // namespace

bool may_pass_filters(std::span<const Field> fields, std::span<const cxl::ExprPtr> filters,
                      const ColumnRanges& ranges) {
  const RangeTest test(fields, ranges);
  return std::ranges::all_of(
      filters, [&](const cxl::ExprPtr& filter) { return test.may_be(true, *filter); });
}

}  // namespace headrace
