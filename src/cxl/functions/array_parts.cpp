// Functions that pick, arrange and join the elements of arrays.

#include <algorithm>

#include "cxl/checker/constants.h"
#include "cxl/checker/typing.h"
#include "cxl/functions/arrays.h"
#include "cxl/kernels/nested.h"
#include "cxl/types.h"

namespace headrace::cxl {
namespace {

using Places = std::vector<Row>;

/// `arrange(items, args, row, places)` changes the places of a row's elements to those that the
/// result has.
template <class Arrange>
Overload rearranged(const CallSite& call, std::vector<Kind> parameters, Arrange arrange) {
  const Type type = part_of_receiver(call);
  const auto kernel = [type, arrange](std::span<const Column> args, RowFailures&) {
    const ArrayItems items(args[0], type.element());
    Places all;
    Places places;
    std::vector<Row> sizes(args[0].size());
    for (std::size_t row = 0; row < sizes.size(); ++row) {
      places.assign_range(items.of(row));
      arrange(items.column(), args, row, places);
      all.append_range(places);
      sizes[row] = static_cast<Row>(places.size());
    }
    Column result = arrays_from(type, take(items.column(), all), sizes, args[0]);
    for (const Column& arg : args.subspan(1)) result.add_nulls_of(arg);
    return result;
  };
  return {std::move(parameters), type, false, kernel};
}

/// Nulls go last, and equal elements keep their sequence.
void sort_places(const Column& items, Places& places, bool descending) {
  visit_kind(items.kind(), [&]<class T>(std::type_identity<T>) {
    const std::span<const T> values = items.values<T>();
    std::ranges::sort(places, [&](Row a, Row b) {
      if (items.is_null(a) || items.is_null(b))
        return std::pair(items.is_null(a), a) < std::pair(items.is_null(b), b);
      const std::weak_ordering order = headrace::order_of(values[a], values[b]);
      return std::is_eq(order) ? a < b : std::is_gt(order) == descending;
    });
  });
}

BoundFunction bind_sort(const CallSite& call) {
  const auto sort = [](const Column& items, std::span<const Column> args, std::size_t row,
                       Places& places) {
    sort_places(items, places, args.size() > 1 && args[1].values<bool>()[row]);
  };
  return choose(call, {rearranged(call, {Kind::Array}, sort),
                       rearranged(call, {Kind::Array, Kind::Bool}, sort)});
}

BoundFunction bind_unique(const CallSite& call) {
  const auto keep_firsts = [](const Column& items, std::span<const Column>, std::size_t,
                              Places& places) {
    sort_places(items, places, false);
    visit_kind(items.kind(), [&]<class T>(std::type_identity<T>) {
      const std::span<const T> values = items.values<T>();
      const auto repeats = std::ranges::unique(places, [&](Row a, Row b) {
        return items.is_null(a) == items.is_null(b) &&
               (items.is_null(a) || std::is_eq(headrace::order_of(values[a], values[b])));
      });
      places.erase(repeats.begin(), repeats.end());
    });
    std::ranges::sort(places);
  };
  return choose(call, {rearranged(call, {Kind::Array}, keep_firsts)});
}

BoundFunction bind_drop_nulls(const CallSite& call) {
  const auto drop = [](const Column& items, std::span<const Column>, std::size_t, Places& places) {
    std::erase_if(places, [&](Row place) { return items.is_null(place); });
  };
  return choose(call, {rearranged(call, {Kind::Array}, drop)});
}

BoundFunction bind_slice(const CallSite& call) {
  const Type type = part_of_receiver(call);
  const auto kernel = [type](std::span<const Column> args, RowFailures&) {
    ElementPicker picker(args[0]);
    std::vector<Row> sizes(args[0].size());
    for (std::size_t row = 0; row < sizes.size(); ++row) {
      const Int128 length = length_at(args[0], row);
      Int128 start = args[1].values<std::int64_t>()[row];
      if (start < 0) start += length;
      const Int128 end = args.size() > 2 ? start + args[2].values<std::int64_t>()[row] : length;
      const Int128 first = std::clamp<Int128>(start, 0, length);
      sizes[row] = static_cast<Row>(std::clamp(end, first, length) - first);
      picker.add(row, static_cast<Row>(first), sizes[row]);
    }
    Column result = arrays_from(type, picker.finish(type.element()), sizes, args[0]);
    for (const Column& arg : args.subspan(1)) result.add_nulls_of(arg);
    return result;
  };
  BoundFunction bound = choose(call, {{{Kind::Array, Kind::Int}, type, false, kernel},
                                      {{Kind::Array, Kind::Int, Kind::Int}, type, false, kernel}});
  expect_not_negative(call, 2);
  return bound;
}

BoundFunction bind_at(const CallSite& call) {
  const Type type = element_type(*call.args[0]);
  const auto kernel = [type](std::span<const Column> args, RowFailures&) {
    ElementPicker picker(args[0]);
    for (std::size_t row = 0; row < args[0].size(); ++row) {
      const Row length = length_at(args[0], row);
      std::int64_t place = args[1].values<std::int64_t>()[row];
      if (place < 0) place += length;
      if (args[1].is_null(row) || place < 0 || place >= length) {
        picker.add_null();
      } else {
        picker.add(row, static_cast<Row>(place));
      }
    }
    return picker.finish(type);
  };
  return choose(call, {{{Kind::Array, Kind::Int}, type, false, kernel}});
}

BoundFunction bind_append_all(const CallSite& call) {
  expect_arguments(call, 1, 1);
  Type type{Kind::Array};
  if (call.args[0]->type.kind == Kind::Array && call.args[1]->type.kind == Kind::Array) {
    for (ExprPtr& arg : call.args) {
      // An empty literal has no type of element, and must not take away that of the other.
      const ExprPtr& other = &arg == call.args.data() ? call.args[1] : call.args[0];
      if (arg->op == Op::Array && arg->args.empty()) arg = convert(arg, other->type);
    }
    const Type common = common_type(call.args[0]->type, call.args[1]->type);
    type.interned_members = common.interned_members;
    if (type.has_members()) {
      for (ExprPtr& arg : call.args) arg = convert(arg, common);
    }
  }
  const auto kernel = [type](std::span<const Column> args, RowFailures& failures) {
    const ArrayItems first(args[0], type.element());
    const ArrayItems second(args[1], type.element());
    const auto offset = static_cast<Row>(first.column().size());
    Places places;
    std::vector<Row> sizes(args[0].size());
    for (std::size_t row = 0; row < sizes.size(); ++row) {
      places.append_range(first.of(row));
      for (const Row place : second.of(row)) places.push_back(offset + place);
      sizes[row] = static_cast<Row>(first.of(row).size() + second.of(row).size());
    }
    const Column both = concat(std::array{first.column(), second.column()});
    Column result = arrays_from(type, take(both, places), sizes, args[0]);
    result.add_nulls_of(args[1]);
    enforce_size_limits(result, failures);
    return result;
  };
  return choose(call, {{{Kind::Array, Kind::Array}, type, true, kernel}});
}

BoundFunction bind_flatten(const CallSite& call) {
  const Type inner = element_type(*call.args[0]);
  // What is no array adds itself, so there is only null to drop.
  if (inner.kind != Kind::Array && inner.kind != Kind::Any) return bind_drop_nulls(call);
  const Type type{.kind = Kind::Array, .interned_members = inner.interned_members};
  if (inner.kind == Kind::Any) return choose(call, {each_row<flattened>()});
  const auto kernel = [type, inner](std::span<const Column> args, RowFailures&) {
    const ArrayItems lists(args[0], inner);
    ElementPicker picker(lists.column());
    std::vector<Row> sizes(args[0].size());
    for (std::size_t row = 0; row < sizes.size(); ++row) {
      const Row before = picker.size();
      for (const Row list : lists.of(row)) picker.add(list, 0, length_at(lists.column(), list));
      sizes[row] = picker.size() - before;
    }
    return arrays_from(type, picker.finish(type.element()), sizes, args[0]);
  };
  return choose(call, {{{Kind::Array}, type, false, kernel}});
}

constexpr auto kArrayPartFunctions = std::to_array<Function>({
    {"at", kArrayTopic, "array.at(index: int) -> any",
     "The element at `index`, counted from 0, or if that is negative from the end. Null if there "
     "is none.",
     "[4, 9, 2].at(-1)", "2", bind_at},
    {"slice", kArrayTopic, "array.slice(start: int, length?: int) -> array",
     "From `start`, counted in the same way, to the end or for `length` places.",
     "[4, 9, 2].slice(-2, 1)", "[9]", bind_slice},
    {"sort", kArrayTopic, "array.sort(descending?: bool) -> array", "In order, with nulls last.",
     "[4, null, 9].sort(true)", "[9,4,null]", bind_sort},
    {"unique", kArrayTopic, "array.unique() -> array",
     "Each value, and null, only where it first stands.", "[9, 4, 9].unique()", "[9,4]",
     bind_unique},
    {"drop_nulls", kArrayTopic, "array.drop_nulls() -> array", "Without its nulls.",
     "[4, null].drop_nulls()", "[4]", bind_drop_nulls},
    {"append_all", kArrayTopic, "array.append_all(other: array) -> array",
     "Its elements, and then those of `other`.", "[4].append_all([9, 2])", "[4,9,2]",
     bind_append_all},
    {"flatten", kArrayTopic, "array.flatten() -> array",
     "The elements of its elements. Null adds nothing, and any other value adds itself.",
     "[[4, 9], [2]].flatten()", "[4,9,2]", bind_flatten},
});

}  // namespace

ArrayItems::ArrayItems(const Column& arrays, Type element) : starts_(arrays.size() + 1) {
  ElementPicker picker(arrays);
  for (std::size_t row = 0; row < arrays.size(); ++row) {
    picker.add(row, 0, length_at(arrays, row));
    starts_[row + 1] = picker.size();
  }
  items_ = picker.finish(element);
}

void ArrayItems::find_values(std::size_t row, std::vector<Row>& places) const {
  places.assign_range(of(row));
  if (items_.null_mask() != nullptr)
    std::erase_if(places, [&](Row place) { return items_.is_null(place); });
}

Overload array_reverse(const CallSite& call) {
  return rearranged(call, {Kind::Array},
                    [](const Column&, std::span<const Column>, std::size_t, Places& places) {
                      std::ranges::reverse(places);
                    });
}

std::span<const Function> array_part_functions() { return kArrayPartFunctions; }

}  // namespace headrace::cxl
