#include "api/result/open_types.h"

#include <algorithm>
#include <map>
#include <optional>

#include "column/decimal.h"
#include "column/fit.h"
#include "column/inferred_type.h"
#include "format/typed/stored_form.h"

namespace headrace::api {
namespace {

/// Maps that are keyed by their data could have any number of keys. Past this, they become text.
constexpr std::size_t kMaxStructFields = 1000;

using Boxed = headrace::Value;
/// None is null.
using BoxedValues = std::vector<const Boxed*>;

template <class T>
constexpr bool kMayBeOpen =
    std::is_same_v<T, headrace::Decimal> || std::is_same_v<T, headrace::DateTime> ||
    std::is_same_v<T, std::int64_t>;

/// The digits and the unit that some scalars of one kind need.
class ScalarNeeds {
 public:
  void add(headrace::Decimal number) {
    const Int128 size = number.coefficient() < 0 ? -number.coefficient() : number.coefficient();
    scale_ = std::max(scale_, number.scale());
    while (whole_digits_ + number.scale() < kDigits &&
           size >= decimal::power_of_ten(whole_digits_ + number.scale())) {
      ++whole_digits_;
    }
  }
  void add(headrace::DateTime time) {
    add(std::int64_t{time.nanos});
    zone_ = zone_.value_or(time.zone) == time.zone ? time.zone : Zone::Utc;
  }
  void add(std::int64_t nanos) { has_nanos_ |= nanos % 1000 != 0; }

  /// A decimal gets the most places of any value, as far as the largest leaves room.
  Type type(Type planned) const {
    if (planned.kind == Kind::Decimal) {
      planned.scale = static_cast<std::int8_t>(std::min(scale_, kDigits - whole_digits_));
      planned.precision = kDigits;
    } else if (has_nanos_) {
      planned.unit = TimeUnit::Nanos;
    }
    planned.zone = zone_.value_or(planned.zone);
    return stored_form(planned);
  }

 private:
  static constexpr int kDigits = headrace::Decimal::kMaxDigits;

  int scale_ = 0;
  int whole_digits_ = 0;
  bool has_nanos_ = false;
  std::optional<Zone> zone_;
};

/// Ints may stand among floats.
std::optional<Kind> common_kind(const BoxedValues& values) {
  const auto is_float = [](const Boxed* value) {
    return value->kind() == Kind::Float ||
           (value->kind() == Kind::Int && is_exact_float(value->as<std::int64_t>()));
  };
  const Kind first = values.empty() ? Kind::Null : values.front()->kind();
  if (std::ranges::all_of(values, [&](const Boxed* value) { return value->kind() == first; }))
    return first;
  return std::ranges::all_of(values, is_float) ? std::optional(Kind::Float) : std::nullopt;
}

void add_value(const Boxed& value, BoxedValues& values) {
  if (!value.is_null()) values.push_back(&value);
}

std::optional<Type> type_for(Type planned, const BoxedValues& values);

std::optional<Type> struct_for(Type planned, const BoxedValues& maps) {
  std::vector<Member> fields(planned.members().begin(), planned.members().end());
  std::map<std::string_view, BoxedValues> values;
  for (const Member& field : planned.members()) values.try_emplace(field.name);
  for (const Boxed* map : maps) {
    for (const auto& [key, item] : map->map()) {
      const auto [entry, is_new] = values.try_emplace(key);
      if (is_new && fields.size() >= kMaxStructFields) return std::nullopt;
      if (is_new) fields.push_back({key, {Kind::Any}});
      add_value(item, entry->second);
    }
  }
  for (Member& field : fields) {
    const std::optional<Type> type = type_for(field.type, values[field.name]);
    if (!type) return std::nullopt;
    field.type = *type;
  }
  return struct_of(std::move(fields));
}

/// For lists, or for maps whose keys have a type.
std::optional<Type> container_for(Type planned, const BoxedValues& containers) {
  BoxedValues items;
  for (const Boxed* container : containers) {
    if (planned.kind == Kind::Array) {
      for (const Boxed& item : container->array()) add_value(item, items);
    } else {
      for (const auto& [key, item] : container->map()) add_value(item, items);
    }
  }
  return type_for(planned.element(), items).transform([&](Type element) {
    return planned.kind == Kind::Array ? list_of(element)
                                       : map_of(stored_form(planned.members()[0].type), element);
  });
}

std::optional<Type> type_for(Type planned, const BoxedValues& values) {
  if (planned.kind == Kind::Any) {
    const std::optional<Kind> kind = common_kind(values);
    if (!kind) return std::nullopt;
    planned = {*kind};
  }
  if (!is_open(planned)) return stored_form(planned);
  if (planned.kind == Kind::Map && (planned.is_struct || !planned.has_members()))
    return struct_for(planned, values);
  if (is_boxed(planned.kind)) return container_for(planned, values);
  ScalarNeeds needs;
  visit_kind(planned.kind, [&]<class T>(std::type_identity<T>) {
    if constexpr (kMayBeOpen<T>) {
      for (const Boxed* value : values) needs.add(value->as<T>());
    }
  });
  return needs.type(planned);
}

}  // namespace

bool is_open(Type type) {
  if (has_inferred_members(type)) return true;
  if (type.kind == Kind::Decimal) return type.scale == Type::kUnknownScale;
  if (is_time_or_span(type.kind)) return type.unit == TimeUnit::Unknown;
  return is_boxed(type.kind) &&
         (type.members().empty() || std::ranges::any_of(type.members(), is_open, &Member::type));
}

Type type_for_values(Type planned, std::span<const Column> parts) {
  if (has_inferred_members(planned)) {
    RowFailures misfits;
    for (const Column& part : parts) fitted(part, planned, misfits);
    planned.annotation = Annotation::None;
    if (!misfits.empty() || has_inferred_members(planned)) planned = without_members(planned);
  }
  if (!is_open(planned)) return stored_form(planned);
  ScalarNeeds needs;
  BoxedValues boxed;
  std::vector<Column> wholes(parts.begin(), parts.end());
  for (Column& part : wholes) {
    // An undeclared column holds strings until another kind turns up.
    RowFailures none;
    if (part.kind() != planned.kind) part = fitted(part, {planned.kind}, none);
    visit_kind(part.kind(), [&]<class T>(std::type_identity<T>) {
      const std::span<const T> values = part.values<T>();
      for (std::size_t row = 0; row < values.size(); ++row) {
        if (part.is_null(row)) continue;
        if constexpr (kMayBeOpen<T>) needs.add(values[row]);
        if constexpr (std::is_same_v<T, Boxed>) add_value(values[row], boxed);
      }
    });
  }
  if (!is_boxed(planned.kind)) return needs.type(planned);
  return type_for(planned, boxed).value_or(Type{Kind::String, true});
}

}  // namespace headrace::api
