#include "format/typed/stored_form.h"

#include <algorithm>

#include "column/decimal.h"
#include "column/fit.h"
#include "column/widening.h"

namespace headrace {
namespace {

/// For a decimal whose scale varies by value. It leaves 20 digits before the point.
constexpr std::int8_t kOpenScale = 18;

Type completed_members(Type declared, Type found) {
  if (!declared.has_members()) return found;
  if (declared.is_struct != found.is_struct) return declared;
  std::vector<Member> members(declared.members().begin(), declared.members().end());
  for (Member& member : members) {
    const auto same = std::ranges::find(found.members(), member.name, &Member::name);
    if (same != found.members().end()) member.type = completed(member.type, same->type);
  }
  if (declared.length == 0) declared.length = found.length;
  return with_members(declared, std::move(members));
}

Type completed_values(Type declared, Type found) {
  switch (declared.kind) {
    case Kind::Decimal:
      if (declared.scale == Type::kUnknownScale && declared.precision == 0) return found;
      if (declared.scale == Type::kUnknownScale) declared.scale = found.scale;
      if (declared.precision == 0 && declared.scale == found.scale)
        declared.precision = found.precision;
      return declared;
    case Kind::DateTime:
    case Kind::Time:
    case Kind::Duration:
      if (declared.unit != TimeUnit::Unknown) return declared;
      if (declared.zone != Zone::None) found.zone = declared.zone;
      return found;
    case Kind::Array:
    case Kind::Map: return completed_members(declared, found);
    default: return declared.bits > 0 || declared.length > 0 ? declared : found;
  }
}

Type with_open_scales(Type type) {
  if (type.has_members()) return with_member_types(type, with_open_scales);
  if (may_need_rounding(type)) type.scale = Type::kUnknownScale;
  return type;
}

}  // namespace

Type stored_form(Type type) {
  type.nullable = true;
  type.is_utc = type.is_lenient = false;
  if (is_boxed(type.kind)) {
    type.annotation = Annotation::None;
    return type.members().empty() ? Type{Kind::String, true} : with_member_types(type, stored_form);
  }
  if (type.kind == Kind::Decimal) {
    if (is_uint64_sum(type)) type.is_unsigned = false;
    if (type.scale == Type::kUnknownScale || type.precision == 0)
      type.precision = Decimal::kMaxDigits;
    if (type.scale == Type::kUnknownScale) type.scale = kOpenScale;
    type.precision = std::max(type.precision, static_cast<std::uint8_t>(type.scale));
  }
  if (is_time_or_span(type.kind) && type.unit == TimeUnit::Unknown) type.unit = TimeUnit::Micros;
  return type;
}

Type completed(Type declared, Type found) {
  if (declared.kind != found.kind) return declared;
  return completed_values(declared, found).with_nulls(declared.nullable);
}

Type with_room_for_default(Type type) {
  type = with_full_widths(type);
  type.length = 0;
  if (type.unit != TimeUnit::Nanos) type.unit = TimeUnit::Unknown;
  type.is_unsigned = false;
  if (type.annotation != Annotation::Dictionary) type.annotation = Annotation::None;
  if (type.precision > 0) type.precision = Decimal::kMaxDigits;
  return type;
}

bool may_need_rounding(Type type) {
  // A product's scale is lowered only from 27 on, and not below that of an operand.
  constexpr int kLeastLoweredScale = 14;
  if (type.kind == Kind::Decimal)
    return type.precision == 0 &&
           (type.scale == Type::kUnknownScale || type.scale >= kLeastLoweredScale);
  return std::ranges::any_of(type.members(), may_need_rounding, &Member::type);
}

Column rounded_to_store(const Column& column, Type type, Type stored) {
  if (!may_need_rounding(type) || column.kind() != type.kind || stored.kind != type.kind)
    return column;
  if (type.kind == Kind::Decimal) {
    return convert_each<Decimal, Decimal>(
        column, Kind::Decimal, [&](Decimal value) { return decimal::round(value, stored.scale); });
  }
  RowFailures misfits;
  const Column whole = fitted(column, with_open_scales(type), misfits);
  // The caller finds them again.
  if (!misfits.empty()) return column;
  std::vector<Column> children;
  for (const Member& member : type.members()) {
    const Column& child = whole.children()[children.size()];
    const auto same = std::ranges::find(stored.members(), member.name, &Member::name);
    children.push_back(
        same == stored.members().end() ? child : rounded_to_store(child, member.type, same->type));
  }
  Column rounded = Column::nested(type, column.size(), std::move(children));
  std::ranges::copy(whole.ranges(), rounded.mutable_values<ChildRows>().begin());
  rounded.add_nulls_of(whole);
  return rounded;
}

}  // namespace headrace
